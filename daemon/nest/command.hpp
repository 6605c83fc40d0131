#pragma once

#include "cli/command_specs.hpp"

namespace rota::daemon {

/// From the options of `rota nest`. Throws `InputError`.
NewJob make_child_job(config::Options options, const Choice& choice,
                      const std::vector<std::string>& command);

int nest_command(const cli::Invocation& call);
int deploy_command(const cli::Invocation& call);
/// What a worker runs for each rank of that job.
int supervise_command(const cli::Invocation& call);

}  // namespace rota::daemon
