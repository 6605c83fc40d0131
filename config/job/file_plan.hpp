// Finds which tasks of a submission write the same file.
#pragma once

#include "config/job/job_options.hpp"

namespace rota::config {

/// Whether it has `--output`, `--error` or `--stage-out`.
bool writes_files(const NewJob& job);

/// Gives each such job its `FilePlan`. It goes by where each task's paths really lead on this
/// machine. Throws `InputError` for a path that is a URL.
Warnings plan_files(std::vector<NewJob>& jobs, bool spans_machines);

}  // namespace rota::config
