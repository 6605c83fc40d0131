// Runs another program to its end, as a script would.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/time.hpp"

namespace rota::os {

struct Command {
  std::vector<std::string> words;  ///< The first word is looked up on the PATH.
  std::string input;
  /// If this is unset, the program gets this process's own environment.
  std::optional<std::vector<std::string>> environment;
  Duration patience = endless;
};

/// Says whether a search finds Rota's stand-ins for Slurm's commands.
enum class OwnCommands : bool { count, do_not_count };
/// Returns the first file of that name on the PATH that can be run.
std::optional<std::string> find_program(const std::string& name,
                                        OwnCommands stand_ins = OwnCommands::count);
/// Runs the command, and returns what it printed. If the program is missing, fails or takes too
/// long, this throws an `Error` that quotes the program's stderr. It never runs a stand-in.
std::string output_of(Command command);

}  // namespace rota::os
