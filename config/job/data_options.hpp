#pragma once

#include "config/job/job_options.hpp"

namespace rota::config {

/// Each is null if none of its options is given. They throw `InputError`.
Shared<Staging> parse_staging(const Options& options);
Shared<AutoSize> parse_auto_size(const Options& options);

/// Judges the names by the job's first task.
void check_staging(const JobTemplate& job);

}  // namespace rota::config
