#pragma once

#include "cli/command_specs.hpp"

namespace rota::daemon {

int salvage_command(const cli::Invocation& call);

}  // namespace rota::daemon
