#pragma once

#include <optional>

#include "core/sim/workload.hpp"

namespace rota::sim {

/// A schedule in figures. Each task of an array counts as a job, and waits are of those that
/// started.
struct Summary {
  std::size_t jobs = 0;
  std::size_t started = 0;
  std::size_t unstarted = 0;  ///< Of those that had been submitted.
  double mean_wait_s = 0;
  double p95_wait_s = 0;  ///< By nearest rank.
  double max_wait_s = 0;
  /// Of `max(1, (wait + run) / max(run, 10 s))`.
  double mean_bounded_slowdown = 0;
  /// From the first submission to the last end, or to where the replay was cut short.
  double makespan_s = 0;
  double utilization = 0;  ///< The share of all CPU time in the makespan that was allocated.
  std::optional<double> gpu_utilization;
};

Summary summarise(const Workload& workload, const Schedule& schedule);

}  // namespace rota::sim
