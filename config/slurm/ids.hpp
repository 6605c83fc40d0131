// Reads and writes the ids of jobs and tasks as Slurm's commands do.
#pragma once

#include <string_view>
#include <vector>

#include "core/model/job.hpp"

namespace rota::config {

/// Returns `12`, or `12_7` for a task of an array.
std::string slurm_id_text(const JobRef& id);
/// Reads `12`, `12_*`, `12_7`, or the number that a task has in `SLURM_JOB_ID`. Throws
/// `InputError`.
JobRef parse_slurm_id(std::string_view text);
/// Reads lists of such ids, or of ids like `12_[1-3,5]`, separated by commas. The result is in
/// order, and names no task twice. Throws `InputError`.
std::vector<JobRef> parse_slurm_ids(const std::vector<std::string>& lists);

}  // namespace rota::config
