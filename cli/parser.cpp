// The only file that includes CLI11.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>

#include "cli/command_specs.hpp"
#include "cli/output/terminal.hpp"
#include "config/spelling.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

using Arguments = std::vector<std::string>;

/// Thrown to end the program with this text on stdout.
struct Help {
  std::string text;
};

bool is_option(const std::string& word) { return word.size() > 1 && word[0] == '-'; }

std::string overview(std::string_view prefix = "") {
  std::string text =
      prefix.empty() ? "Rota: a job scheduler that one person starts without root.\n\n" : "";
  text += "Usage: rota [--dir DIR | --access FILE] [--at PATH] COMMAND [OPTIONS]\n";
  std::string group;
  std::string example;
  for (const auto& spec : command_specs()) {
    if (spec.group.empty() || !spec.name.starts_with(prefix)) continue;
    if (std::exchange(group, spec.group) != spec.group) text += "\n" + spec.group + ":\n";
    example = spec.example;
    text += fmt::format("  {:<19}{}\n", spec.name, spec.summary);
  }
  return text +
         fmt::format("\nExample:\n  {}\n\n`rota COMMAND --help` gives a command's options.\n",
                     prefix.empty() ? "rota run --array 1-3 -- echo task {index}" : example);
}

/// Removes the command's name, which only options of every command may precede.
const CommandSpec& take_command(Arguments& arguments) {
  auto word = arguments.begin();
  const auto skip_options = [&] {
    while (word != arguments.end() && is_option(*word) && *word != "--") {
      word += (*word == "--dir" || *word == "--access" || *word == "--at") &&
                      word + 1 != arguments.end()
                  ? 2
                  : 1;
    }
  };
  const auto has = [&](const char* flag) { return std::ranges::count(arguments, flag) > 0; };
  skip_options();
  if (word != arguments.end() && *word == "help") {
    arguments.erase(word);
    arguments.emplace_back("--help");
    return take_command(arguments);
  }
  if (word == arguments.end()) {
    if (has("--version")) throw Help{"rota " ROTA_VERSION "\n"};
    if (has("--help") || has("-h")) throw Help{overview()};
    throw InputError("no command was given: `rota --help` lists them");
  }
  std::string name = *word;
  word = arguments.erase(word);
  std::vector<std::string> forms;  // Of a command whose name has two words.
  for (const auto& spec : command_specs()) {
    if (spec.name.starts_with(name + " "))
      forms.push_back(
          "`rota " + spec.name +
          (spec.operands.empty() || spec.operands[0] == '[' ? "" : " " + spec.operands) + "`");
  }
  if (!forms.empty()) {
    skip_options();
    if (word == arguments.end() && (has("--help") || has("-h"))) throw Help{overview(name)};
    if (word == arguments.end() || *word == "--")
      throw InputError("write " + config::join(forms, " or "));
    name += " " + *word;
    arguments.erase(word);
  }
  std::vector<std::string> known{"preset", "provision", "snakemake"};
  for (const auto& spec : command_specs()) {
    if (spec.name == name) return spec;
    if (!spec.group.empty()) known.push_back(spec.name);
  }
  if (name.starts_with("preset ")) known.erase(known.begin());
  throw InputError(config::unknown_name("command", name, known) +
                   (config::closest(name, known) ? "" : ": `rota --help` lists them"));
}

/// Separates the operands, and writes each option as `--name` or `--name` and its value. It is done
/// here so that a user's command is never taken for options, and a slip gets a suggestion.
Arguments take_options(const CommandSpec& command, const config::OptionSpecs& specs,
                       const Arguments& arguments, Invocation& invocation) {
  Arguments options;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    if (*word == "--" || (command.takes_command && !is_option(*word))) {
      invocation.operands.insert(invocation.operands.end(), word + (*word == "--" ? 1 : 0),
                                 arguments.end());
      break;
    }
    (is_option(*word) ? options : invocation.operands).push_back(*word);
    if (!is_option(*word) || *word == "--help" || *word == "-h") continue;
    const bool is_long = word->starts_with("--");
    const auto name = is_long ? word->substr(0, word->find('=')) : word->substr(0, 2);
    const auto spec = std::ranges::find_if(specs, [&](const auto& one) {
      return is_long ? "--" + one.name == name : one.letter == name[1];
    });
    if (spec == specs.end() || (!is_long && spec->is_flag() && name != *word)) {
      std::vector<std::string> known;
      for (const auto& one : specs) {
        if (!one.group.empty()) known.push_back(one.name);
      }
      const auto typed = is_long ? name : *word;
      const auto near = config::closest(typed.substr(is_long ? 2 : 1), known);
      throw InputError(
          fmt::format("unknown option {} for `rota {}`: {}", in_quotes(typed), command.name,
                      near ? "did you mean '--" + *near + "'?" : "--help lists the options"));
    }
    if (spec->is_flag() && name != *word) throw InputError(name + " takes no value");
    if (!spec->is_flag() && name == *word) {
      if (++word == arguments.end() || word->starts_with("--")) {
        throw InputError(fmt::format("{0} needs a value: write {0} {1}", name, spec->value));
      }
      options.push_back(*word);
    } else if (word->size() == name.size() + 1 && word->back() == '=') {
      throw InputError(fmt::format("{0} needs a value: write {0} {1}", name, spec->value));
    }
  }
  return options;
}

class Formatter : public CLI::Formatter {
 public:
  explicit Formatter(const CommandSpec& command) : command_(command) { column_width(26); }

  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return fmt::format("\nUsage: rota {} [OPTIONS]{}{}\n", command_.name,
                       command_.operands.empty() ? "" : " ", command_.operands);
  }
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_option_text().empty() ? "" : " " + option->get_option_text();
  }

 private:
  const CommandSpec& command_;
};

void check_operands(const CommandSpec& command, const Invocation& invocation) {
  if (command.takes_command) return;
  const auto& form = command.operands;
  const auto& given = invocation.operands;
  const auto usage =
      fmt::format("write `rota {} {}`", command.name, form.empty() ? "[OPTIONS]" : form);
  if (given.empty() && !form.empty() && !form.starts_with('[')) {
    throw InputError(fmt::format("{} is missing: {}", form.substr(0, form.find('.')), usage));
  }
  const std::size_t most = form.empty() ? 0 : 1;
  if (given.size() > most && form.find("...") == std::string::npos) {
    throw InputError(fmt::format("unexpected {}: {}", in_quotes(given[most]), usage));
  }
}

Invocation parse(Arguments arguments) {
  Invocation invocation{.arguments = arguments};
  const auto& command = take_command(arguments);
  invocation.command = command.name;
  auto specs = command.options;
  specs.insert(specs.end(), global_option_specs().begin(), global_option_specs().end());

  CLI::App app{command.summary, "rota " + command.name};
  app.formatter(std::make_shared<Formatter>(command));
  app.footer("Example:\n  " + command.example);
  for (const auto& spec : specs) {
    const auto names =
        (spec.letter != 0 ? std::string{'-', spec.letter, ','} : "") + "--" + spec.name;
    auto* option =
        spec.is_flag()
            ? app.add_flag(names, spec.help)
            : app.add_option(names, spec.help)->option_text(spec.value)->allow_extra_args(false);
    option->group(spec.group)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
  try {
    auto options = take_options(command, specs, arguments, invocation);
    std::ranges::reverse(options);
    app.parse(options);
  } catch (const CLI::CallForHelp&) {
    throw Help{app.help()};
  } catch (const CLI::ParseError& error) {
    throw InputError(printable(error.what()));
  }
  for (const auto& spec : specs) {
    const auto& values = app.get_option("--" + spec.name)->results();
    if (values.size() > 1 && !spec.is_flag() && !spec.repeatable) {
      throw InputError(
          fmt::format("--{} takes one value, but is given twice ({} and {}): remove one", spec.name,
                      in_quotes(values[0]), in_quotes(values[1])));
    }
    for (const auto& value : values) {
      invocation.options.add(spec.name, spec.is_flag() ? "" : value);
    }
  }
  check_operands(command, invocation);
  return invocation;
}

}  // namespace

int run_program(int argc, char** argv, const std::function<int(const Invocation&)>& run) {
  os::fill_standard_descriptors();
  // Ignored, as some launchers leave it, it would hide the exit status of every child.
  std::ignore = std::signal(SIGCHLD, SIG_DFL);
  try {
    int status = 0;
    try {
      status = run(parse({argv + 1, argv + argc}));
    } catch (const Help& help) {
      print(help.text);
    }
    flush_output();
    return status;
  } catch (const InputError& error) {
    complain(error.what());
    return bad_input_status;
  } catch (const std::exception& error) {
    complain(error.what());
    return 1;
  }
}

}  // namespace rota::cli
