#pragma once

#include "cli/commands.hpp"

namespace rota {

int sim_command(const Invocation& call);

}  // namespace rota
