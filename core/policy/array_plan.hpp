// The backfill rule for the tasks of an array that wait behind its next one.
#pragma once

#include "core/policy/planner.hpp"

namespace rota::policy {

/// Treats each of those tasks as a job of its own, and gives a reservation to at most `most` that
/// have none. The job's next task must hold one. Returns how many of them hold one afterwards, or
/// `most` if it had to stop short, so that no later job gets a reservation in their place.
std::int64_t plan_later_tasks(Planner& planner, Waiting& job, std::int64_t most);

}  // namespace rota::policy
