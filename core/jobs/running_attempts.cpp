#include "core/jobs/running_attempts.hpp"

namespace rota::jobs {

const RunningAttempt& RunningAttempts::add(Job& job, Position position, AttemptRow row) {
  jobs_.start_task(job, position, row.start);
  auto& attempt = attempts_[row.id];
  attempt.task = {job.id, position};
  attempt.start = jobs_.wall_clock().to_steady(row.start);
  attempt.row = std::move(row);
  return attempt;
}

void RunningAttempts::on_wall_clock_set() {
  for (auto& [id, attempt] : attempts_) {
    attempt.row.start = jobs_.wall_clock().at(attempt.start);
    mark_changed(id);
  }
}

std::optional<RunningAttempt> RunningAttempts::take(AttemptId id) {
  auto node = attempts_.extract(id);
  if (!node) return std::nullopt;
  return std::move(node.mapped());
}

void RunningAttempts::set_limit(const std::set<JobId>& jobs, Duration limit) {
  for (auto& [id, attempt] : attempts_) {
    if (!jobs.contains(attempt.task.job)) continue;
    attempt.row.request.limit = limit;
    mark_changed(id);
  }
}

void RunningAttempts::resize(Attempt granted, std::vector<std::string> worker_names) {
  auto& row = existing(attempts_, granted.id).row;
  row.request.each = std::move(granted.request.each);
  row.request.nodes = granted.request.nodes;
  row.request.guess_mem = granted.request.guess_mem;
  row.parts = std::move(granted.parts);
  row.workers = std::move(worker_names);
  mark_changed(row.id);
}

const RunningAttempt* RunningAttempts::find(AttemptId id) const {
  const auto found = attempts_.find(id);
  return found == attempts_.end() ? nullptr : &found->second;
}

void RunningAttempts::record_changes() {
  for (const auto id : std::exchange(unrecorded_, {})) {
    // If the attempt has ended meanwhile, the record of its end says everything.
    if (const auto* attempt = find(id)) {
      jobs_.record(
          record::AttemptChanged{attempt->task, attempt->row, jobs_.history(attempt->task)});
    }
  }
}

void RunningAttempts::check_invariants() const {
  std::map<JobId, TaskSet> with_attempt;
  for (const auto& [id, attempt] : attempts_) {
    auto& tasks = with_attempt[attempt.task.job];
    ROTA_ASSERT(attempt.row.id == id && !attempt.row.result);
    ROTA_ASSERT(attempt.row.start == jobs_.wall_clock().at(attempt.start));
    ROTA_ASSERT(!tasks.contains(attempt.task.position));
    tasks.insert(attempt.task.position);
  }
  for (const auto& [id, job] : jobs_.all()) {
    if (job.running.empty()) continue;
    const auto node = with_attempt.extract(id);
    ROTA_ASSERT(node && node.mapped() == job.running);
  }
  ROTA_ASSERT(with_attempt.empty());
}

}  // namespace rota::jobs
