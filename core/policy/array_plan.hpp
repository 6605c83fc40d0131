// Applies the backfill rule to the tasks of an array that wait behind its next one.
#pragma once

#include "core/policy/planner.hpp"

namespace rota::policy {

/// Treats each of those tasks as a job of its own. One without a reservation gets one while fewer
/// than `most` hold one. Does nothing unless the job's next task holds one. Returns how many of
/// them hold one afterwards, or `most` if it had to stop short, so that no later job gets a
/// reservation in their place.
std::int64_t plan_later_tasks(Planner& planner, WaitingJob& job, std::int64_t most);

}  // namespace rota::policy
