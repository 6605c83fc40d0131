#pragma once

#include "cli/commands.hpp"

namespace rota {

int salvage_command(const Invocation& call);

}  // namespace rota
