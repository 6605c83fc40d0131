// `rota manual` prints the source of the manual page, which it makes from the commands' specs.
#include <fmt/core.h>

#include <algorithm>

#include "cli/command_specs.hpp"
#include "cli/commands/commands.hpp"
#include "config/job/job_options.hpp"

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

bool is_job_option(const config::OptionSpec& option) {
  return std::ranges::count(config::job_option_specs(), option.name, &config::OptionSpec::name) > 0;
}

void print_commands() {
  std::string group;
  for (const auto& command : command_specs()) {
    if (command.is_hidden()) continue;
    if (std::exchange(group, command.group) != command.group)
      print(".SH \"COMMANDS: " + command.group + "\"\n");
    print(fmt::format(".SS \"{}\"\n{}.\n.PP\n.EX\n{}\n.EE\n",
                      as_roff("rota " + command.name + " " + command.operands),
                      as_roff(command.summary), as_roff(command.example)));
    const bool takes_job_options = command.name == "submit" || command.name == "run";
    if (takes_job_options) print(".PP\nIt takes the JOB OPTIONS, and:\n");
    for (const auto& option : command.options) {
      if (option.is_hidden() || (takes_job_options && is_job_option(option))) continue;
      print_option(option);
    }
  }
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

}  // namespace rota::cli
