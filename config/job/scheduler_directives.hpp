#pragma once

#include "config/job/job_options.hpp"

namespace rota::config {

/// Throws `InputError` if the command runs a script whose `#SBATCH` or `#PBS` lines nobody would
/// read, so that it would run without what they ask for.
void refuse_unread_directives(const JobTemplate& job, const std::vector<std::string>& command);

}  // namespace rota::config
