#pragma once

#include "config/workloads/workloads.hpp"

namespace rota::config {

/// Describes a job in another scheduler's log.
struct LoggedJob {
  std::string name;
  Duration submit{};
  Duration runtime{};
  Duration limit{};
  // These three amounts are totals over all the job's nodes.
  std::int64_t cpus = 0;
  std::int64_t gpus = 0;
  std::int64_t mem_bytes = 0;
  std::uint32_t nodes = 1;
  std::string user;   ///< This is the job's group in the replay.
  std::string child;  ///< In a tree, the job goes to the child of this name.
  Shared<sim::Workload::Program> program;
};

/// Adds the jobs to the result's workload, whose workers must be set already. A job keeps its
/// number of nodes if the workers allow that, and is otherwise divided evenly among the fewest that
/// can hold it. A job that is larger than the cluster, or than its child in `tree`, is skipped. A
/// run that is longer than its limit ends at the limit.
void add_logged_jobs(std::vector<LoggedJob> jobs, const sim::Tree* tree, ReadWorkload& result);

}  // namespace rota::config
