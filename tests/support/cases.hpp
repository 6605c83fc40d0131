// Builds clusters and jobs that are hard to place well, both as files for `rota sim` and in the
// checker's terms. Times are in seconds.
#pragma once

#include "tests/support/checker.hpp"
#include "tests/support/shell.hpp"

namespace rota::test {

struct PlacementCase {
  checker::Run run;
  std::string cluster;
  std::string jobs;
  std::vector<std::size_t> first_tasks;  ///< This has the place in `run` of each job's first task.

  /// Workers are named n0, n1 and so on.
  void add_worker(const checker::Amounts& capacity, const checker::Labels& labels = {});
  void add_job(const checker::Task& task, std::size_t count = 1);

  /// Writes `cluster.toml` and `jobs.jsonl`, and returns the arguments of `rota sim` for them.
  std::string write_to(const Scratch& folder) const;
  /// Fills in `run` from the file that `rota sim --schedule` has written.
  void read_schedule(const std::string& csv);
};

/// Makes one worker with 8 GPUs. Two jobs that need much memory come before six hours of small
/// ones.
PlacementCase gpu_pilot();
/// Makes as many tasks as CPUs, each of which is allowed on a few workers. All can be placed.
PlacementCase tight_fit(unsigned seed, std::size_t workers, std::size_t choices);
/// Makes a group of 19 tasks for each worker. The group may run on any worker but that one.
PlacementCase shunning_groups(unsigned seed, std::size_t workers);
/// Makes 19 tasks for each worker, in groups of 5. Each group has a request of its own.
PlacementCase small_groups(unsigned seed, std::size_t workers);
/// Adds tasks that keep apart from each other, and that are submitted along with the others.
void add_loners(PlacementCase& to, std::size_t count);

}  // namespace rota::test
