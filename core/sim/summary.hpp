#pragma once

#include <functional>
#include <optional>

#include "core/sim/workload.hpp"

namespace rota::sim {

/// The figures by which `rota sim` compares schedules. Each task of an array counts as a job, and
/// only the jobs that started have a wait.
struct Summary {
  std::size_t jobs = 0;
  std::size_t started = 0;
  std::size_t unstarted = 0;  ///< These had been submitted, and never started.
  double mean_wait_s = 0;
  double p95_wait_s = 0;  ///< This is one of the waits, and is not interpolated.
  double max_wait_s = 0;
  /// A job's bounded slowdown is `max(1, (wait + run) / max(run, 10 s))`.
  double mean_bounded_slowdown = 0;
  /// This runs from the first submission to the last end, or to where the replay was cut short.
  double makespan_s = 0;
  double utilization = 0;  ///< This share of all CPU time in the makespan was allocated.
  std::optional<double> gpu_utilization;  ///< It is unset if no worker has a GPU.
  double cpu_s = 0;
  std::size_t preempted = 0;  ///< So many runs were preempted. They count in no other figure.
};

/// If `covers` is set, only the jobs count for whose index in the workload it returns true.
Summary summarise(const Workload& workload, const Schedule& schedule,
                  const std::function<bool(std::size_t)>& covers = {});
/// Returns a summary for each of that many parts. `part_of` gives the part of the job with that
/// index in the workload, or any larger number to leave the job out.
std::vector<Summary> summarise_parts(const Workload& workload, const Schedule& schedule,
                                     std::size_t parts,
                                     const std::function<std::size_t(std::size_t)>& part_of);

}  // namespace rota::sim
