// The manual page and the shell's completion, both made from the commands' own descriptions.
#pragma once

#include "cli/command_specs.hpp"

namespace rota::cli {

/// Prints roff.
int manual_command(const Invocation& call);
/// Prints what the last of the words could be, a line each. Nothing leaves it to the shell.
int complete_command(const Invocation& call);

}  // namespace rota::cli
