// Says in words why a task waits.
#pragma once

#include "core/messages/explaining.hpp"
#include "core/messages/requests.hpp"

namespace rota::cli {

/// Returns a note for a listing, such as `resources (cpus), reserved for 14:03:59`.
std::string brief_reason(const Explanation& why);
/// Returns a text such as `it needs 4 CPUs, and worker w1 has 1 CPU free`. For a task that does not
/// wait, it gives the state.
std::string cause_text(const TaskRow& task, const Explanation& why);
/// Returns a text such as `reserved for 14:03:59 (in 9m)`. It is empty if no start is known.
std::string start_text(const Explanation& why);
/// Says what missing time limits keep from happening. It is empty if they are not to blame.
std::string limits_text(const Explanation& why);
/// Names the workers that the task is kept off for their failures. It is empty if there is none.
std::string avoidance_text(const Explanation& why);
/// Joins the cause, the jobs in the way, the avoided workers, the start and the limits.
std::string message_of(const TaskRow& task, const Explanation& why);

/// Returns a text such as `3, 5_1, 5_2 and 12 more`.
std::string ids_text(const std::vector<JobRef>& ids);
/// Returns a text such as `failed 6 tasks in a row, of job 3`.
std::string failures_text(const WorkerFailures& failures);

}  // namespace rota::cli
