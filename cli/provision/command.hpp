#pragma once

#include "cli/commands.hpp"

namespace rota {

int provision_command(const Invocation& call);

}  // namespace rota
