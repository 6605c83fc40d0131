#include "core/sim/summary.hpp"

#include <algorithm>
#include <numeric>

namespace rota::sim {
namespace {

constexpr double slowdown_threshold_s = 10;

double ratio(double part, double total) { return total > 0 ? part / total : 0; }

}  // namespace

Summary summarise(const Workload& workload, const Schedule& schedule,
                  const std::function<bool(std::size_t)>& covers) {
  std::vector<double> waits;
  std::size_t tasks = 0;
  std::size_t unstarted = 0;
  double slowdowns = 0;
  double cpu_seconds = 0;
  double gpu_seconds = 0;
  auto first_submit = endless;
  auto last_end = schedule.until == endless ? Duration{} : schedule.until;
  auto task = schedule.tasks.begin();
  for (std::size_t index = 0; index < workload.jobs.size(); ++index) {
    const auto& job = workload.jobs[index];
    if (covers && !covers(index)) {
      task += job.options->indices.tasks();
      continue;
    }
    tasks += job.options->indices.tasks();
    const auto& request = job.options->request;
    first_submit = std::min(first_submit, job.submit);
    for (Position position = 0; position < job.options->indices.tasks(); ++position, ++task) {
      if (task->start == endless && job.submit <= schedule.until) ++unstarted;
      if (task->start == endless) continue;
      const auto end = std::min(task->end, schedule.until);
      // A task that still ran when the replay was cut short counts with the run time it would have
      // had.
      const auto run = task->end != endless ? task->end - task->start
                                            : std::min(job.runtime_of(position), request.limit);
      const auto wait = in_seconds(task->start - job.submit);
      waits.push_back(wait);
      slowdowns +=
          std::max(1.0, (wait + in_seconds(run)) / std::max(in_seconds(run), slowdown_threshold_s));
      const auto node_seconds = in_seconds(end - task->start) * request.nodes;
      cpu_seconds += node_seconds * static_cast<double>(request.each.cpus_milli);
      gpu_seconds += node_seconds * static_cast<double>(request.each.gpus_milli);
      last_end = std::max(last_end, end);
    }
  }
  Summary summary{.jobs = tasks, .started = waits.size(), .unstarted = unstarted};
  if (waits.empty()) return summary;

  const auto started = static_cast<double>(waits.size());
  summary.mean_wait_s = std::accumulate(waits.begin(), waits.end(), 0.0) / started;
  summary.mean_bounded_slowdown = slowdowns / started;
  const auto p95 = waits.begin() + (std::ssize(waits) * 95 + 99) / 100 - 1;
  std::ranges::nth_element(waits, p95);
  summary.p95_wait_s = *p95;
  summary.max_wait_s = *std::max_element(p95, waits.end());
  summary.makespan_s = in_seconds(last_end - first_submit);
  double cpus_milli = 0;
  double gpus_milli = 0;
  for (const auto& worker : workload.workers) {
    cpus_milli += static_cast<double>(worker.capacity.cpus_milli);
    gpus_milli += static_cast<double>(worker.capacity.gpus_milli);
  }
  summary.utilization = ratio(cpu_seconds, cpus_milli * summary.makespan_s);
  if (gpus_milli > 0) summary.gpu_utilization = ratio(gpu_seconds, gpus_milli * summary.makespan_s);
  return summary;
}

}  // namespace rota::sim
