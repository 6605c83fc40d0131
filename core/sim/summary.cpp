#include "core/sim/summary.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace rota::sim {
namespace {

constexpr double slowdown_threshold_s = 10;

double ratio(double part, double total) { return total > 0 ? part / total : 0; }

/// Sums up the jobs of one part of a workload.
class Sums {
 public:
  explicit Sums(const Schedule& schedule)
      : until_(schedule.until), last_end_(until_ == endless ? Duration{} : until_) {}

  void add(const Workload::Job& job, Position position, const Schedule::Task& task) {
    ++summary_.jobs;
    first_submit_ = std::min(first_submit_, job.submit);
    if (task.start == endless && job.submit <= until_) ++summary_.unstarted;
    if (task.start == endless) return;
    const auto& request = job.options->request;
    const auto end = std::min(task.end, until_);
    // A task that still ran when the replay was cut short counts with the run time it would have
    // had.
    const auto run =
        in_seconds(task.end != endless ? task.end - task.start
                                       : std::min(job.runtime_of(position), request.limit));
    const auto wait = in_seconds(task.start - job.submit);
    waits_.push_back(wait);
    slowdowns_ += std::max(1.0, (wait + run) / std::max(run, slowdown_threshold_s));
    const auto node_seconds = in_seconds(end - task.start) * request.nodes;
    cpu_seconds_ += node_seconds * static_cast<double>(request.each.cpus_milli);
    gpu_seconds_ += node_seconds * static_cast<double>(request.each.gpus_milli);
    last_end_ = std::max(last_end_, end);
  }
  void add_preemption() { ++summary_.preempted; }

  Summary finish(const Amounts& capacity) {
    auto summary = summary_;
    summary.started = waits_.size();
    if (waits_.empty()) return summary;
    const auto started = static_cast<double>(waits_.size());
    summary.mean_wait_s = std::accumulate(waits_.begin(), waits_.end(), 0.0) / started;
    summary.mean_bounded_slowdown = slowdowns_ / started;
    const auto p95 = waits_.begin() + (std::ssize(waits_) * 95 + 99) / 100 - 1;
    std::ranges::nth_element(waits_, p95);
    summary.p95_wait_s = *p95;
    summary.max_wait_s = *std::max_element(p95, waits_.end());
    summary.makespan_s = in_seconds(last_end_ - first_submit_);
    summary.cpu_s = cpu_seconds_ / whole;
    summary.utilization =
        ratio(cpu_seconds_, static_cast<double>(capacity.cpus_milli) * summary.makespan_s);
    if (capacity.gpus_milli > 0)
      summary.gpu_utilization =
          ratio(gpu_seconds_, static_cast<double>(capacity.gpus_milli) * summary.makespan_s);
    return summary;
  }

 private:
  Summary summary_;
  std::vector<double> waits_;
  double slowdowns_ = 0;
  double cpu_seconds_ = 0;
  double gpu_seconds_ = 0;
  Duration until_;
  Duration first_submit_ = endless;
  Duration last_end_;
};

}  // namespace

std::vector<Summary> summarise_parts(const Workload& workload, const Schedule& schedule,
                                     std::size_t parts,
                                     const std::function<std::size_t(std::size_t)>& part_of) {
  std::vector sums(parts, Sums{schedule});
  std::multiset<std::size_t> preempted;
  for (const auto& run : schedule.preempted) preempted.insert(run.first);
  std::size_t task = 0;
  for (std::size_t index = 0; index < workload.jobs.size(); ++index) {
    const auto& job = workload.jobs[index];
    const auto part = part_of(index);
    for (Position position = 0; position < job.options->indices.tasks(); ++position, ++task) {
      if (part >= parts) continue;
      sums[part].add(job, position, schedule.tasks[task]);
      while (preempted.extract(task)) sums[part].add_preemption();
    }
  }
  Amounts capacity;
  for (const auto& worker : workload.workers) capacity.add(Amounts::of(worker.capacity));
  std::vector<Summary> summaries;
  summaries.reserve(parts);
  for (auto& part : sums) summaries.push_back(part.finish(capacity));
  return summaries;
}

Summary summarise(const Workload& workload, const Schedule& schedule,
                  const std::function<bool(std::size_t)>& covers) {
  const auto part_of = [&](std::size_t job) -> std::size_t {
    return !covers || covers(job) ? 0 : 1;
  };
  return summarise_parts(workload, schedule, 1, part_of).front();
}

}  // namespace rota::sim
