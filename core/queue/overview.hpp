#pragma once

#include "core/jobs/job_table.hpp"
#include "core/jobs/running_attempts.hpp"
#include "core/messages/watching.hpp"

namespace rota::queue {

/// Describes the first unfinished jobs for a live view. Its cost follows the request's bounds and
/// the number of running tasks, however many jobs wait.
Overview make_overview(const GetOverview& request, const jobs::JobTable& jobs,
                       const jobs::RunningAttempts& attempts);

}  // namespace rota::queue
