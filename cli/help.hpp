// The texts of `--help`, which are made from the commands' specs.
#pragma once

#include "cli/command_specs.hpp"

namespace rota::cli {

/// Lists the commands whose names begin with `prefix`, such as `preset`, or else all commands.
std::string overview_help(std::string_view prefix = "");
/// Describes one command, with its options in their groups.
std::string command_help(const CommandSpec& command);

}  // namespace rota::cli
