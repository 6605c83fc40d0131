// Finds which tasks of a submission write the same file.
#pragma once

#include "config/job/job_options.hpp"

namespace rota::config {

/// Says whether the job has `--output`, `--error` or `--stage-out`.
bool writes_files(const NewJob& job);

/// Gives a `FilePlan` to each job that writes files. Paths are compared by where they really lead
/// on this machine. Throws `InputError` for a path that is a URL.
Warnings plan_files(std::vector<NewJob>& jobs, bool spans_machines);

}  // namespace rota::config
