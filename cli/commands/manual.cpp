#include "cli/commands/manual.hpp"

#include <fmt/core.h>

#include <set>

#include "cli/output/terminal.hpp"
#include "config/job/job_options.hpp"
#include "config/spelling.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

std::string as_roff(std::string_view text) {
  std::string roff = "\\&";
  for (const char letter : text) {
    switch (letter) {
      case '-': roff += "\\-"; break;
      case '\\': roff += "\\e"; break;
      case '\'': roff += "\\(aq"; break;
      case '`': break;
      default: roff += letter;
    }
  }
  return roff;
}

void print_option(const config::OptionSpec& option) {
  print(fmt::format(
      ".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n",
      as_roff(fmt::format("{}--{}", option.letter != 0 ? fmt::format("-{}, ", option.letter) : "",
                          option.name)),
      as_roff(option.value), as_roff(option.help)));
}

void print_commands() {
  std::string group;
  for (const auto& command : command_specs()) {
    if (command.group.empty()) continue;
    if (std::exchange(group, command.group) != command.group)
      print(".SH \"COMMANDS: " + command.group + "\"\n");
    print(fmt::format(".SS \"{}\"\n{}.\n.PP\n.EX\n{}\n.EE\n",
                      as_roff("rota " + command.name + " " + command.operands),
                      as_roff(command.summary), as_roff(command.example)));
    const bool takes_job_options = command.name == "submit" || command.name == "run";
    if (takes_job_options) print(".PP\nIt takes the JOB OPTIONS, and:\n");
    for (const auto& option : command.options) {
      if (!option.group.empty() &&
          (!takes_job_options || std::ranges::count(config::job_option_specs(), option.name,
                                                    &config::OptionSpec::name) == 0))
        print_option(option);
    }
  }
}

std::set<std::string> preset_names() {
  constexpr std::string_view opening = "[presets.";
  const auto text = os::try_read_file(os::library_folder() / "presets.toml").value_or("");
  std::set<std::string> names;
  for (const auto line : config::split(text, '\n')) {
    if (line.starts_with(opening))
      names.emplace(line.substr(opening.size(), line.find(']') - opening.size()));
  }
  return names;
}

std::set<std::string> values_of(const config::OptionSpec& option) {
  if (option.name == "preset") return preset_names();
  std::set<std::string> values;
  if (option.name == "state") {
    for (const auto state : all_states) values.emplace(name_of(state));
  } else if (option.value.find('|') != std::string::npos) {
    for (const auto choice : config::split(option.value, '|')) {
      if (choice == lower_case(choice)) values.emplace(choice);
    }
  }
  return values;
}

/// `words` are those before the one that is being typed.
std::set<std::string> completions_after(const std::vector<std::string>& words, bool wants_option) {
  auto options = global_option_specs();
  const CommandSpec* command = nullptr;
  std::string name;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const auto option = std::ranges::find(
        options, *word, [](const config::OptionSpec& one) { return "--" + one.name; });
    if (option != options.end() && !option->is_flag() && ++word == words.end())
      return values_of(*option);
    if (option != options.end() || (word->starts_with('-') && *word != "--")) continue;
    if (*word == "--" || (command != nullptr && command->takes_command)) return {};
    if (command != nullptr) continue;
    name += *word;
    const auto found = std::ranges::find(command_specs(), name, &CommandSpec::name);
    name += ' ';
    if (found == command_specs().end()) continue;
    command = &*found;
    options.insert(options.end(), command->options.begin(), command->options.end());
  }
  std::set<std::string> choices;
  if (wants_option) {
    choices.emplace("--help");
    for (const auto& option : options) {
      if (!option.group.empty()) choices.insert("--" + option.name);
    }
  } else if (command == nullptr) {
    for (const auto& spec : command_specs()) {
      if (!spec.group.empty() && spec.name.starts_with(name))
        choices.emplace(
            config::split(std::string_view{spec.name}.substr(name.size()), ' ').front());
    }
  } else if (command->operands == "PRESET") {
    choices = preset_names();
  }
  return choices;
}

}  // namespace

int manual_command(const Invocation& /*call*/) {
  print(".TH ROTA 1 \"\" \"Rota " ROTA_VERSION R"(" "User Commands"
.SH NAME
rota \- a job scheduler that one person starts without root
.SH SYNOPSIS
.B rota
.I COMMAND
.RI [ OPTIONS ]
.SH DESCRIPTION
Rota runs sweeps, ensembles and GPU work on a laptop, on a few machines, or inside a Slurm allocation.
An \fIinstance\fR is one scheduler with its queue and its workers.
\fBrota start\fR starts one, \fBrota submit\fR queues a job, and \fBrota why\fR says why a job waits.
\fBrota run\fR needs no instance.
.PP
Durations are such as 90s, 1h30m or HH:MM:SS, and sizes such as 512M or 4G. Task 7 of job 12 is 12_7.
.SH OPTIONS
Every command takes these.
)");
  std::ranges::for_each(global_option_specs(), print_option);
  print_commands();
  print(".SH \"JOB OPTIONS\"\n");
  std::string group;
  for (const auto& option : config::job_option_specs()) {
    if (std::exchange(group, option.group) != option.group) print(".SS " + group + "\n");
    print_option(option);
  }
  print(R"(.SH ENVIRONMENT
.TP
.B ROTA_DIR
The instance's folder. The default is \fI$XDG_STATE_HOME/rota/HOST\fR.
.TP
.B ROTA_PRESETS
Your own presets. The default is \fI\(ti/.config/rota/presets.toml\fR.
.SH "EXIT STATUS"
0 is success, 1 a failed job or operation, and 2 bad usage or input.
\fBrota run\fR of a single job returns that job's status, and 125 if Rota itself failed.
.SH "SEE ALSO"
The full manual is in \fIshare/doc/rota\fR under the prefix of the installation, such as \fI/usr\fR.
)");
  return 0;
}

int complete_command(const Invocation& call) {
  auto words = call.operands;
  std::erase(words, "=");  // Bash makes a word of it.
  const bool is_after_equals = !call.operands.empty() && call.operands.back() == "=";
  const auto typed = words.empty() || is_after_equals ? "" : words.back();
  if (!words.empty() && !is_after_equals) words.pop_back();
  for (const auto& choice : completions_after(words, typed.starts_with('-'))) {
    if (choice.starts_with(typed)) print(choice + "\n");
  }
  return 0;
}

}  // namespace rota::cli
