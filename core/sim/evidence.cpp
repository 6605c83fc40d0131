#include "core/sim/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <span>

namespace rota::sim {
namespace {

/// Jobs that arrive together wait together, so the noise is judged between stretches of jobs.
constexpr std::size_t stretches = 10;
/// Student's t for that many stretches stays below this in 95% of cases.
constexpr double t_of_95_percent = 2.262;
constexpr double least_noise = 0.01;

/// Returns the indices of the jobs in the order of their submission.
std::vector<std::size_t> by_submission(const Workload& workload) {
  std::vector<std::size_t> order(workload.jobs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t job) { return workload.jobs[job].submit; });
  return order;
}

Workload part_of(const Workload& workload, std::span<const std::size_t> jobs) {
  Workload part{.workers = workload.workers};
  std::vector<JobId> numbers(workload.jobs.size());  // A job of the other part has the number 0.
  for (const auto index : jobs) {
    auto& job = part.jobs.emplace_back(workload.jobs[index]);
    numbers[index] = JobId{part.jobs.size()};
    if (job.options->dependencies.empty()) continue;
    auto options = *job.options;
    for (auto& dependency : options.dependencies)
      dependency.on.job = numbers[raw(dependency.on.job) - 1];
    std::erase_if(options.dependencies,
                  [](const Dependency& one) { return one.on.job == JobId{}; });
    job.options = share(std::move(options));
  }
  return part;
}

/// Returns the goal's figure for each of that many equal stretches of jobs.
std::vector<double> values_of(Goal goal, const Workload& workload, const Schedule& schedule,
                              std::size_t count) {
  // Under `fairness`, each group's jobs in a stretch are a part of their own.
  std::map<std::pair<std::size_t, std::string_view>, std::size_t> parts;
  std::vector<std::size_t> part_of_job(workload.jobs.size());
  const auto order = by_submission(workload);
  for (std::size_t nth = 0; nth < order.size(); ++nth) {
    const std::string_view group = workload.jobs[order[nth]].options->group;
    const std::pair key{nth * count / order.size(), goal == Goal::fairness ? group : ""};
    part_of_job[order[nth]] = parts.try_emplace(key, parts.size()).first->second;
  }
  const auto summaries = summarise_parts(workload, schedule, parts.size(),
                                         [&](std::size_t job) { return part_of_job[job]; });
  std::vector<double> values(count);
  std::vector<double> groups(count);
  for (const auto& [key, part] : parts) {
    const auto& summary = summaries[part];
    auto& value = values[key.first];
    switch (goal) {
      case Goal::slowdown: value = summary.mean_bounded_slowdown; break;
      case Goal::wait: value = summary.mean_wait_s; break;
      case Goal::utilization:
        value = std::max(summary.utilization, summary.gpu_utilization.value_or(0));
        break;
      case Goal::fairness:
        value += std::log(std::max(summary.mean_bounded_slowdown, 1.0));
        ++groups[key.first];
        break;
    }
  }
  for (std::size_t nth = 0; nth < count; ++nth) {
    if (groups[nth] > 0) values[nth] = std::exp(values[nth] / groups[nth]);
  }
  return values;
}

}  // namespace

Halves Halves::of(const Workload& workload) {
  const auto order = by_submission(workload);
  const std::span all{order};
  return {part_of(workload, all.first(all.size() / 2)),
          part_of(workload, all.subspan(all.size() / 2))};
}

Score::Score(Goal goal, const Workload& workload, const Schedule& schedule)
    : goal_(goal),
      summary_(summarise(workload, schedule)),
      value_(values_of(goal, workload, schedule, 1).front()),
      by_stretch_(values_of(goal, workload, schedule, stretches)) {
  for (const auto& task : schedule.tasks) {
    if (task.end != endless)
      longest_run_s_ = std::max(longest_run_s_, in_seconds(task.end - task.start));
  }
}

double Score::gain_over(const Score& other) const {
  // Beside a value of 0, any loss is a whole one.
  const auto scale = other.value_ > 0 ? other.value_ : value_;
  if (value_ == other.value_) return 0;
  return (goal_ == Goal::utilization ? value_ - other.value_ : other.value_ - value_) / scale;
}

double Score::noise_beside(const Score& other) const {
  // The last tasks to start decide the makespan, and it is luck whether those are the long ones.
  if (goal_ == Goal::utilization)
    return std::max(least_noise,
                    summary_.makespan_s > 0 ? longest_run_s_ / summary_.makespan_s / 2 : 0);
  double sum = 0;
  double squares = 0;
  double scale = 0;
  for (std::size_t nth = 0; nth < stretches; ++nth) {
    const auto difference = other.by_stretch_[nth] - by_stretch_[nth];
    sum += difference;
    squares += difference * difference;
    scale += other.by_stretch_[nth] / stretches;
  }
  const auto variance = std::max(0.0, squares - sum * sum / stretches) / (stretches - 1);
  return std::max(least_noise,
                  scale > 0 ? t_of_95_percent * std::sqrt(variance / stretches) / scale : 0);
}

}  // namespace rota::sim
