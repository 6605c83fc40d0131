// Every command of `rota`, as data. The parser, the help, the manual page, the shell's completion
// and the choice of a handler are all made from this table.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/invocation.hpp"
#include "config/options.hpp"

namespace rota::cli {

/// A handler runs a command, and returns the exit status.
using CommandHandler = int(const Invocation& call);

struct CommandSpec {
  std::string name;
  /// It is a reference, so that a spec without a handler does not compile. A command that needs
  /// actors or plugins has `run_in_rotad`.
  CommandHandler& handler;
  std::string group;  ///< The help lists the command here. An empty group hides it.
  std::string summary;
  std::string example;
  config::OptionSpecs options;
  std::string operands;  ///< The parser checks this form: `ID...`, `[ID...]`, `ID`, `[ID]` or none.
  bool takes_command = false;  ///< The operands are a command, whose own options are not Rota's.
  bool reads_history = false;  ///< The command also works on the folder of a stopped instance.
  bool destroys_work = false;  ///< The command is never suggested for a mistyped name.

  bool is_hidden() const { return group.empty(); }
  bool needs_operand() const { return !operands.empty() && !operands.starts_with('['); }
  /// Returns the command's own options, followed by those that every command takes.
  config::OptionSpecs all_options() const;
};

const std::vector<CommandSpec>& command_specs();
/// Returns null if no command has that name.
const CommandSpec* find_command(std::string_view name);
/// Returns the options that every command takes, before or after its name.
const config::OptionSpecs& global_option_specs();

/// Parses the words after the program's name. Throws `InputError`.
Invocation parse_command_line(std::vector<std::string> arguments);
/// Opens any standard descriptor that is closed, and restores the default handling of SIGCHLD.
void prepare_process();
/// Parses the arguments, calls `run`, and turns what it throws into a message and an exit status.
int run_program(int argc, char** argv, const std::function<CommandHandler>& run);

}  // namespace rota::cli
