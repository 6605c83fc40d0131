// Every command, as data: the parser and the help are made from this.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/client.hpp"
#include "config/options.hpp"

namespace rota::cli {

/// A command as it was typed.
struct Invocation {
  std::string command;  ///< Such as `jobs` or `preset show`.
  config::Options options;
  std::vector<std::string> operands;
  std::vector<std::string> arguments;  ///< All that followed the program's name.

  bool json() const { return options.has("json"); }
  client::Destination destination() const;
};

struct CommandSpec {
  std::string name;
  std::string group;  ///< Empty for one that only Rota itself calls.
  std::string summary;
  std::string example;
  config::OptionSpecs options = {};
  std::string operands = {};   ///< As the usage line has them: `ID...`, `[ID...]`, `ID` or none.
  bool takes_command = false;  ///< The operands are a command, whose own options are not Rota's.

  bool is_hidden() const { return group.empty(); }
  bool needs_operand() const { return !operands.empty() && !operands.starts_with('['); }
  /// Returns the command's own options, followed by those that every command takes.
  config::OptionSpecs all_options() const;
};

const std::vector<CommandSpec>& command_specs();
/// Returns null if no command has that name.
const CommandSpec* find_command(std::string_view name);
/// Those that every command takes, before or after its name.
const config::OptionSpecs& global_option_specs();

/// Undoes what a launcher may have left in a bad state: closed standard descriptors, and SIGCHLD.
void prepare_process();
/// Parses the arguments, calls `run`, and turns what it throws into a message and an exit status.
int run_program(int argc, char** argv, const std::function<int(const Invocation&)>& run);

}  // namespace rota::cli
