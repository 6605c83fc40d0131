// Runs another program to its end, as a script would.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/time.hpp"

namespace rota::os {

struct Command {
  std::vector<std::string> words;  ///< The first is looked up on the PATH.
  std::string input;
  std::optional<std::vector<std::string>> environment;  ///< This process's own, if unset.
  Duration patience = endless;
};

/// Rota's own stand-ins for Slurm's commands, which are links to `rota`.
enum class OwnCommands : bool { count, do_not_count };
/// The first file of that name on the PATH that can be run.
std::optional<std::string> find_program(const std::string& name,
                                        OwnCommands stand_ins = OwnCommands::count);
/// What it printed. If it is missing, fails or takes too long, throws an `Error` with its own
/// words. It never runs a stand-in.
std::string output_of(Command command);

}  // namespace rota::os
