// Clusters and jobs that other schedulers place badly, as files for `rota sim` and in the checker's
// terms. Times are in seconds.
#pragma once

#include "tests/support/checker.hpp"
#include "tests/support/shell.hpp"

namespace rota::test {

struct PlacementCase {
  checker::Run run;
  std::string cluster;
  std::string jobs;
  std::vector<std::size_t> first_tasks;  ///< Of each job.

  /// Workers are named n0, n1 and so on.
  void add_worker(const checker::Amounts& capacity, const checker::Labels& labels = {});
  void add_job(const checker::Task& task, std::size_t count = 1);

  /// Writes `cluster.toml` and `jobs.jsonl`, and returns the arguments of `rota sim` for them.
  std::string write_to(const Scratch& folder) const;
  void read_schedule(const std::string& csv);
};

/// One worker with 8 GPUs. Two jobs that need much memory head six hours of small ones.
PlacementCase gpu_pilot();
/// As many tasks as CPUs, each allowed on a few workers. All can be placed.
PlacementCase tight_fit(unsigned seed, std::size_t workers, std::size_t choices);
/// A group of 19 tasks for each worker, which shuns that one.
PlacementCase shunning_groups(unsigned seed, std::size_t workers);
/// 19 tasks for each worker, in groups of 5, each with a request of its own.
PlacementCase small_groups(unsigned seed, std::size_t workers);
/// Tasks that keep apart from each other, submitted along with the others.
void add_loners(PlacementCase& to, std::size_t count);

}  // namespace rota::test
