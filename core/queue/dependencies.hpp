// Decides which of a job's blocked tasks may go on, and which never can.
#pragma once

#include "core/queue/jobs.hpp"

namespace rota::queue {

struct Review {
  TaskSet met;
  TaskSet broken;
};

/// Looks at every dependency of the job.
Review review_dependencies(Jobs& jobs, const Job& job);
/// Looks at what the end of those tasks of `prerequisite` can have changed.
Review review_dependencies(Jobs& jobs, const Job& job, const Job& prerequisite,
                           const TaskSet& ended);

/// The first few jobs or tasks that a blocked task still awaits.
std::vector<JobRef> open_dependencies(Jobs& jobs, const Job& job, Position position);

/// Why a job with these options cannot depend in this way on one with those indices; empty if it
/// can.
std::string check_dependency(const JobOptions& options, const Dependency& dependency,
                             const Indices& theirs);

}  // namespace rota::queue
