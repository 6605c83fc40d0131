#include "core/resource/worker_health.hpp"

#include <algorithm>
#include <utility>

#include "core/model/assert.hpp"

namespace rota::resource {
namespace {

using namespace std::chrono_literals;

// A worker is a suspect after so many tasks of one job, or so many jobs, have failed there in a
// row.
constexpr std::int64_t suspicious_tasks = 3;
constexpr std::int64_t suspicious_jobs = 4;
/// A slower failure is not held against the worker for other jobs. It cannot use up the queue, and
/// is more likely the job's own fault.
constexpr Duration slowest_telling_failure = 1min;
constexpr std::size_t most_named_jobs = 10;
constexpr std::size_t most_failed_programs = 32;

/// A task that outgrows its limits, or lacks an input, would do so on any worker.
bool may_be_the_workers_fault(const Result& result) {
  constexpr std::array own_faults{Outcome::timeout, Outcome::out_of_memory, Outcome::out_of_disk,
                                  Outcome::missing_input};
  return result.is_failure() && std::ranges::count(own_faults, result.outcome) == 0 &&
         !(result.staged && result.staged->oversize_bytes > 0);
}

void add_job(std::vector<JobId>& jobs, JobId job) {
  if (jobs.size() < most_named_jobs && std::ranges::count(jobs, job) == 0) jobs.push_back(job);
}

}  // namespace

void WorkerHealth::watch(JobId job) {
  watched_.insert(job);
  next_review_ = TimePoint::min();
}

void WorkerHealth::warn_of(WorkerId worker) {
  last_warning_[worker] = ++warnings_;
  newly_warned_of_.push_back(worker);
}

bool WorkerHealth::has_warned_of_since(WorkerId worker, std::uint64_t warnings) const {
  if (warnings == warnings_) return false;
  const auto found = last_warning_.find(worker);
  return found != last_warning_.end() && found->second > warnings;
}

void WorkerHealth::on_start(const Attempt& attempt, bool stages_files, TimePoint now) {
  for (const auto& part : attempt.parts) {
    if (stages_files && disks_.on_start(part.worker, now)) warn_of(part.worker);
  }
  if (watched_.empty()) return;
  for (const auto job : {attempt.task.job, every_job}) {
    if (!watched_.contains(job)) continue;
    for (const auto& part : attempt.parts) {
      if (!existing(suspicions_, job).on_start(part.worker, attempt.id, now)) continue;
      warn_of(part.worker);  // This keeps the rest of the pass from starting a second trial.
      watch(job);
    }
  }
}

void WorkerHealth::on_end(const Attempt& attempt, const Result& result,
                          std::optional<WorkerId> failed_on, std::string&& program, TimePoint now) {
  const bool is_blamed = failed_on && may_be_the_workers_fault(result);
  if (is_blamed) on_failure(attempt, *failed_on, std::move(program), now);
  for (const auto& part : attempt.parts) {
    if (result.staged && disks_.on_end(part.worker, result.staged->disk_problem, now))
      warn_of(part.worker);
    if (suspicions_.empty() || (is_blamed && part.worker == failed_on)) continue;
    if (result.succeeded()) {
      proved_by_retired_.erase(part.worker);
      failed_jobs_.erase(part.worker);
    }
    for (const auto job : {attempt.task.job, every_job}) {
      const auto found = suspicions_.find(job);
      if (found == suspicions_.end()) continue;
      auto& suspicion = found->second;
      if (suspicion.suspects(part.worker)) watch(job);
      if (result.succeeded()) {
        suspicion.on_success(part.worker, now);
      } else {
        suspicion.on_interruption(part.worker, attempt.id);
      }
    }
  }
}

void WorkerHealth::on_failure(const Attempt& attempt, WorkerId worker, std::string&& program,
                              TimePoint now) {
  const auto job = attempt.task.job;
  auto& of_job = suspicions_.try_emplace(job, suspicious_tasks).first->second;
  of_job.on_failure(worker, attempt, now, /*counts=*/true);
  // However many tasks of one job fail, that is one sign that the worker is bad for other jobs.
  const bool counts =
      of_job.failures_on(worker) == 1 && now < attempt.start + slowest_telling_failure;
  auto& of_all_jobs = suspicions_.try_emplace(every_job, suspicious_jobs).first->second;
  of_all_jobs.on_failure(worker, attempt, now, counts);
  if (of_job.suspects(worker)) watch(job);
  if (of_all_jobs.suspects(worker)) watch(every_job);
  if (failed_jobs_.empty() || failed_programs_.size() == most_failed_programs)
    failed_programs_.clear();
  failed_programs_.insert(std::move(program));
  add_job(failed_jobs_[worker], job);
}

void WorkerHealth::on_worker_closed() {
  for (const auto job : watched_) existing(suspicions_, job).on_worker_closed();
  if (!watched_.empty()) next_review_ = TimePoint::min();
}

void WorkerHealth::on_worker_gone(WorkerId worker) {
  for (auto& [job, suspicion] : suspicions_) suspicion.forget(worker);
  failed_jobs_.erase(worker);
  proved_by_retired_.erase(worker);
  disks_.forget(worker);
  last_warning_.erase(worker);
  on_worker_closed();
}

void WorkerHealth::retire(JobId job) {
  const auto node = suspicions_.extract(job);
  if (!node) return;
  for (const auto worker : node.mapped().proven_bad()) {
    auto& failures = proved_by_retired_[worker];
    add_job(failures.jobs, job);
    failures.tasks += node.mapped().failures_on(worker);
  }
  if (watched_.erase(job) == 0) return;
  unsent_.push_back({.job = job});  // Empty lists end the avoidance.
  next_review_ = TimePoint::min();
}

bool WorkerHealth::suspects_a_known_bad_worker(JobId job, const Suspicion& suspicion) const {
  const auto is_suspected = [&](WorkerId worker) { return suspicion.suspects(worker); };
  return std::ranges::any_of(proved_by_retired_, is_suspected,
                             [](const auto& entry) { return entry.first; }) ||
         std::ranges::any_of(watched_, [&](JobId other) {
           return other != job &&
                  std::ranges::any_of(existing(suspicions_, other).proven_bad(), is_suspected);
         });
}

std::vector<WorkerId> WorkerHealth::review(TimePoint now, const FindAlternative& find_alternative,
                                           News& news) {
  next_review_ = never;
  for (const auto job : std::vector(watched_.begin(), watched_.end())) {
    auto& suspicion = existing(suspicions_, job);
    suspicion.review(now, [&] {
      const auto found = find_alternative(job, suspicion, failed_programs_);
      // A worker that one job avoids is often the only free one for the next job, which then has no
      // task elsewhere to compare with.
      const bool is_proven =
          found != Alternative::none && suspects_a_known_bad_worker(job, suspicion);
      return is_proven ? Alternative::proven : found;
    });
    if (auto avoided = suspicion.take_news()) {
      avoided->job = job;
      for (const auto worker : avoided->workers) warn_of(worker);
      unsent_.push_back(std::move(*avoided));
    }
    next_review_ = std::min(next_review_, suspicion.next_review());
    if (!suspicion.is_enforced()) watched_.erase(job);
  }
  disks_.review(now, news);
  for (auto& avoided : std::exchange(unsent_, {})) news.tell_policy(std::move(avoided));
  return std::exchange(newly_warned_of_, {});
}

std::map<WorkerId, WorkerFailures> WorkerHealth::bad_workers() const {
  auto bad = proved_by_retired_;
  for (const auto job : watched_) {
    if (job == every_job) continue;
    const auto& suspicion = existing(suspicions_, job);
    for (const auto worker : suspicion.proven_bad()) {
      add_job(bad[worker].jobs, job);
      bad[worker].tasks += suspicion.failures_on(worker);
    }
  }
  if (!watched_.contains(every_job)) return bad;
  const auto& suspicion = existing(suspicions_, every_job);
  for (const auto worker : suspicion.proven_bad()) {
    auto& failures = bad[worker];
    failures.is_for_every_job = true;
    failures.tasks = std::max(failures.tasks, suspicion.failures_on(worker));
    if (const auto failed = failed_jobs_.find(worker); failed != failed_jobs_.end()) {
      for (const auto job : failed->second) add_job(failures.jobs, job);
    }
  }
  return bad;
}

void WorkerHealth::check_invariants() const {
  for (const auto job : watched_) ROTA_ASSERT(suspicions_.contains(job));
  for (const auto& [job, suspicion] : suspicions_) {
    suspicion.check_invariants();
    ROTA_ASSERT(!suspicion.is_enforced() || watched_.contains(job));
  }
  disks_.check_invariants();
}

}  // namespace rota::resource
