// Why a task waits, in words.
#pragma once

#include "core/messages/explaining.hpp"
#include "core/messages/requests.hpp"

namespace rota::cli {

/// For a listing: `resources (cpus), reserved for 14:03:59`.
std::string brief_reason(const Explanation& why);
/// `it needs 4 CPUs, and worker w1 has 1 CPU free`. For a task that does not wait, its state.
std::string cause_text(const TaskRow& task, const Explanation& why);
/// `reserved for 14:03:59 (in 9m)`, or `estimated at …`; empty if there is no time to give.
std::string start_text(const Explanation& why);
/// What missing time limits keep from happening; empty if they are not to blame.
std::string limits_text(const Explanation& why);
/// `3, 5_1, 5_2 and 12 more`.
std::string ids_text(const std::vector<JobRef>& ids);
/// All of those, as one sentence.
std::string message_of(const TaskRow& task, const Explanation& why);

/// The workers that the task is kept off for their failures. Empty if there is none.
std::string avoidance_text(const Explanation& why);
/// `failed 6 tasks in a row, of job 3`.
std::string failures_text(const WorkerFailures& failures);

}  // namespace rota::cli
