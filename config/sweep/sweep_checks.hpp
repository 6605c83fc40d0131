#pragma once

#include "config/job/job_options.hpp"

namespace rota::config {

/// Throws or warns where a sweep's table or placeholders will not do what they seem to, and
/// where a job looks like a sweep but is none.
void check_sweep(const JobTemplate& job, const std::vector<std::string>& command,
                 Warnings& warnings);

}  // namespace rota::config
