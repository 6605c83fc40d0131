// This check of a dependency is shared by the queue and by the readers of job files.
#pragma once

#include <string>

#include "core/model/job.hpp"

namespace rota::inline model {

/// Says why a job with these options cannot depend in this way on a job with the indices
/// `prerequisite`. The text is empty if it can.
std::string check_dependency(const JobOptions& options, const Dependency& dependency,
                             const Indices& prerequisite);

}  // namespace rota::inline model
