#pragma once

#include "cli/commands.hpp"

namespace rota {

int nest_command(const Invocation& call);
/// What a worker runs for each rank of that job.
int supervise_command(const Invocation& call);

}  // namespace rota
