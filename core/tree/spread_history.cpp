#include "core/tree/spread_history.hpp"

#include <algorithm>

namespace rota::tree {
namespace {

/// The mean run time follows about this many tasks.
constexpr std::int64_t tasks_in_the_mean = 16;
constexpr Duration longest_backoff = std::chrono::hours{1};

}  // namespace

void SpreadHistory::on_task_started(JobId job, JobId child, TimePoint now) {
  jobs_[job].by_child[child] = {.last_start = now};
}

void SpreadHistory::on_task_ended(JobId job, Duration run_time, std::int64_t levels) {
  run_time = std::max(run_time, Duration{1});  // A mean of 0 would say that nothing is known.
  auto& record = jobs_[job];
  record.levels = std::max(record.levels, levels);
  auto& mean = record.mean_run_time;
  mean = mean == Duration{} ? run_time : mean + (run_time - mean) / tasks_in_the_mean;
}

void SpreadHistory::on_recalled(JobId job, JobId child, std::int64_t running, TimePoint now) {
  auto& record = jobs_[job].by_child[child];
  record.room_while_crowded = running;
  if (record.is_crowded(now)) return;
  record.crowded_until = now + record.next_backoff;
  record.next_backoff = std::min(2 * record.next_backoff, longest_backoff);
}

void SpreadHistory::on_refused(JobId job, JobId child, TimePoint now) {
  on_recalled(job, child, 0, now);
  jobs_[job].by_child[child].has_refused = true;
}

Duration SpreadHistory::mean_run_time(JobId job) const {
  const auto found = jobs_.find(job);
  return found == jobs_.end() ? Duration{} : found->second.mean_run_time;
}

std::int64_t SpreadHistory::levels(JobId job) const {
  const auto found = jobs_.find(job);
  return found == jobs_.end() ? 1 : found->second.levels;
}

SpreadHistory::ChildRecord SpreadHistory::record_of(JobId job, JobId child) const {
  const auto of_job = jobs_.find(job);
  if (of_job == jobs_.end()) return {};
  const auto of_child = of_job->second.by_child.find(child);
  return of_child == of_job->second.by_child.end() ? ChildRecord{} : of_child->second;
}

}  // namespace rota::tree
