// Turns a command line into an `Invocation`, by the commands' specs.
//
// No parsing library is used, because three things need a pass over the words in any case. A job's
// own command must never be taken for Rota's options, a slip should get a suggestion, and every
// error should say what to write.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "cli/command_specs.hpp"
#include "cli/help.hpp"
#include "cli/output/terminal.hpp"
#include "cli/suggestions.hpp"
#include "config/strings.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

using Arguments = std::vector<std::string>;

/// The parser throws this to end the program successfully, with the text on stdout.
struct HelpRequest {
  std::string text;
};

bool is_option(const std::string& word) { return word.size() > 1 && word[0] == '-'; }
bool is_help_option(const std::string& word) { return word == "--help" || word == "-h"; }

/// Returns the first word, from `word` on, that is neither an option nor a global option's value.
Arguments::iterator skip_options(Arguments::iterator word, Arguments::iterator end) {
  while (word != end && is_option(*word) && *word != "--") {
    const bool takes_value = std::ranges::any_of(global_option_specs(), [&](const auto& option) {
      return !option.is_flag() && *word == "--" + option.name;
    });
    ++word;
    if (takes_value && word != end) ++word;
  }
  return word;
}

/// Returns how to write each command whose name has two words and begins with this one.
std::vector<std::string> subcommand_usages(const std::string& first_word) {
  std::vector<std::string> usages;
  for (const auto& command : command_specs()) {
    if (command.name.starts_with(first_word + " "))
      usages.push_back(fmt::format("`rota {}{}`", command.name,
                                   command.needs_operand() ? " " + command.operands : ""));
  }
  return usages;
}

/// Removes the command's name from the arguments, and returns its spec. Options may stand before
/// the name, and between its two words.
const CommandSpec& take_command(Arguments& arguments) {
  auto word = skip_options(arguments.begin(), arguments.end());
  if (word != arguments.end() && *word == "help") {
    arguments.erase(word);
    arguments.emplace_back("--help");
    return take_command(arguments);
  }
  const bool wants_help = std::ranges::any_of(arguments, is_help_option);
  if (word == arguments.end()) {
    if (std::ranges::count(arguments, "--version") > 0)
      throw HelpRequest{"rota " ROTA_VERSION "\n"};
    if (wants_help) throw HelpRequest{overview_help()};
    throw InputError("no command was given: `rota --help` lists them");
  }
  std::string name = *word;
  word = arguments.erase(word);
  if (const auto usages = subcommand_usages(name); !usages.empty()) {
    word = skip_options(word, arguments.end());
    if (word == arguments.end() && wants_help) throw HelpRequest{overview_help(name)};
    if (word == arguments.end() || *word == "--")
      throw InputError("write " + config::join(usages, " or "));
    name += " " + *word;
    arguments.erase(word);
  }
  const auto* command = find_command(name);
  if (command == nullptr) refuse_command(name);
  return *command;
}

/// Reads the option at `word`, and moves `word` on if the option's value is the next word. An
/// option is written as `--name`, `--name VALUE`, `--name=VALUE`, `-n`, `-n VALUE` or `-nVALUE`.
config::Options::Entry take_option(const CommandSpec& command, const config::OptionSpecs& specs,
                                   Arguments::const_iterator& word, Arguments::const_iterator end) {
  const bool is_long = word->starts_with("--");
  const auto name = word->substr(0, is_long ? word->find('=') : 2);
  const auto rest = word->substr(name.size());
  const auto spec = std::ranges::find_if(specs, [&](const config::OptionSpec& option) {
    return is_long ? option.name == name.substr(2) : option.letter == name[1];
  });
  if (spec == specs.end() || (!is_long && spec->is_flag() && !rest.empty()))
    refuse_option(command, is_long ? name : *word);
  if (spec->is_flag()) {
    if (!rest.empty()) throw InputError(name + " takes no value");
    return {spec->name, ""};
  }
  if (rest.empty()) {
    ++word;
    if (word != end && !word->starts_with("--")) return {spec->name, *word};
  } else if (rest != "=") {
    return {spec->name, is_long ? rest.substr(1) : rest};
  }
  throw InputError(fmt::format("{0} needs a value: write {0} {1}", name, spec->value));
}

/// Returns the options in the order of their specs, so that what a command does and says never
/// depends on the order in which they were typed. Refuses a repeated option that takes one value.
config::Options in_order_of_specs(const config::Options& typed, const config::OptionSpecs& specs) {
  config::Options options;
  for (const auto& spec : specs) {
    auto values = typed.all(spec.name);
    if (values.size() > 1 && !spec.is_flag() && !spec.repeatable) {
      throw InputError(
          fmt::format("--{} takes one value, but is given twice ({} and {}): remove one", spec.name,
                      in_quotes(values[0]), in_quotes(values[1])));
    }
    for (auto& value : values) options.add(spec.name, std::move(value));
  }
  return options;
}

void check_operands(const CommandSpec& command, const std::vector<std::string>& given) {
  if (command.takes_command) return;
  const auto& form = command.operands;
  const auto usage =
      fmt::format("write `rota {} {}`", command.name, form.empty() ? "[OPTIONS]" : form);
  if (given.empty() && command.needs_operand()) {
    throw InputError(
        fmt::format("{} is missing: {}", form.substr(0, form.find_first_of(". ")), usage));
  }
  const std::size_t most = form.empty() ? 0 : 1;
  if (given.size() > most && form.find("...") == std::string::npos) {
    throw InputError(fmt::format("unexpected {}: {}", in_quotes(given[most]), usage));
  }
}

}  // namespace

Invocation parse_command_line(std::vector<std::string> arguments) {
  Invocation call{.arguments = arguments};
  const auto& command = take_command(arguments);
  call.command = command.name;
  const auto specs = command.all_options();
  config::Options typed;
  bool wants_help = false;
  auto word = arguments.cbegin();
  for (; word != arguments.cend() && *word != "--"; ++word) {
    if (is_help_option(*word)) {
      wants_help = true;
    } else if (is_option(*word)) {
      auto [name, value] = take_option(command, specs, word, arguments.cend());
      typed.add(std::move(name), std::move(value));
    } else if (command.takes_command) {
      break;
    } else {
      call.operands.push_back(*word);
    }
  }
  if (word != arguments.cend() && *word == "--") ++word;
  call.operands.insert(call.operands.end(), word, arguments.cend());
  if (wants_help) throw HelpRequest{command_help(command)};
  call.options = in_order_of_specs(typed, specs);
  check_operands(command, call.operands);
  return call;
}

void prepare_process() {
  os::fill_standard_descriptors();
  // Some launchers leave SIGCHLD ignored, which would hide the exit status of every child.
  std::ignore = std::signal(SIGCHLD, SIG_DFL);
}

int run_program(int argc, char** argv, const std::function<CommandHandler>& run) {
  prepare_process();
  try {
    int status = 0;
    try {
      status = run(parse_command_line({argv + 1, argv + argc}));
    } catch (const HelpRequest& help) {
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
