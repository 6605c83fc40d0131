// Estimates starts for `rota why`.
#pragma once

#include "core/policy/backlog.hpp"

namespace rota::policy {

/// Returns when a task without a reservation may be expected to start, if every task runs to its
/// limit and nothing new goes ahead. Each task before it is planned in turn, on a copy of the
/// workers' plans. With `in_order`, no task starts before the one ahead of it. Returns nothing if
/// tasks without a limit are in the way.
std::optional<TimePoint> estimate_start(const WorkerTable& workers, const Backlog& backlog,
                                        const WaitingJob& job, Position position, TimePoint now,
                                        bool in_order);

}  // namespace rota::policy
