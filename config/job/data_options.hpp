// Reads the job options of the group Data. Each function throws `InputError` for a bad value.
#pragma once

#include "config/job/job_options.hpp"

namespace rota::config {

/// Reads `--stage-in` and `--stage-out`. Returns null if neither is given.
Shared<Staging> parse_staging(const Options& options);
/// Reads `--size` and `--category`. Returns null if neither is given.
Shared<AutoSize> parse_auto_size(const Options& options);

/// Checks the staged names and paths, as the job's first task would expand them.
void check_staging(const JobTemplate& job);

}  // namespace rota::config
