#pragma once

#include "config/job/job_options.hpp"

namespace rota::config {

/// Throws or warns if a sweep's table or placeholders will not do what they seem to, or if a job
/// looks like a sweep but is not one.
void check_sweep(const JobTemplate& job, const std::vector<std::string>& command,
                 Warnings& warnings);

}  // namespace rota::config
