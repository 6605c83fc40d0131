#pragma once

#include "cli/commands.hpp"

namespace rota {

/// From the options of `rota nest`. Throws `InputError`.
NewJob make_child_job(Options options, const Choice& choice,
                      const std::vector<std::string>& command);

int nest_command(const Invocation& call);
int deploy_command(const Invocation& call);
/// What a worker runs for each rank of that job.
int supervise_command(const Invocation& call);

}  // namespace rota
