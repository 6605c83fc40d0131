#pragma once

#include "config/job/job_options.hpp"

namespace rota::config {

/// Throws `InputError` if the command runs a script with `#SBATCH`, `#PBS`, `#BSUB` or `#$` lines
/// that nobody would read. The script would otherwise run without what those lines ask for.
void refuse_unread_directives(const JobTemplate& job, const std::vector<std::string>& command);

}  // namespace rota::config
