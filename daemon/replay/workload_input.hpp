#pragma once

#include "cli/invocation.hpp"
#include "config/workloads/workloads.hpp"

namespace rota::daemon {

/// Reads the workload that the command names, or else the instance's history, and reports what was
/// left out of it. It applies `--procs`, `--cluster` and `--load`. `tree` may be null.
config::ReadWorkload read_workload_of(const cli::Invocation& call, const sim::Tree* tree);

}  // namespace rota::daemon
