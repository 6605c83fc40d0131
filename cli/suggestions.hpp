// Words the errors for a command or an option that Rota does not have.
#pragma once

#include "cli/command_specs.hpp"

namespace rota::cli {

/// Throws an `InputError`, with the command that was probably meant. A slip of the fingers never
/// gets one that destroys work.
[[noreturn]] void refuse_command(const std::string& name);

/// Does the same for an option. `typed` has its dashes.
[[noreturn]] void refuse_option(const CommandSpec& command, const std::string& typed);

}  // namespace rota::cli
