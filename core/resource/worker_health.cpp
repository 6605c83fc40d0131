#include "core/resource/worker_health.hpp"

#include <algorithm>

namespace rota::resource {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t suspicious_tasks = 3;
constexpr std::int64_t suspicious_jobs = 4;
/// Unlike jobs that fail more slowly than this eat no queue, and have more likely failed by
/// themselves.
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

bool WorkerHealth::is_warned_of_since(WorkerId worker, std::uint64_t warnings) const {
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
      if (!suspicions_.at(job).on_start(part.worker, attempt.id, now)) continue;
      warn_of(part.worker);  // So the rest of this pass gets no second trial.
      watch(job);
    }
  }
}

void WorkerHealth::on_end(const Attempt& attempt, const Result& result,
                          std::optional<WorkerId> failed_on,
                          const std::function<std::string()>& program, TimePoint now) {
  const bool is_blamed = failed_on && may_be_the_workers_fault(result);
  if (is_blamed) on_failure(attempt, *failed_on, program(), now);
  for (const auto& part : attempt.parts) {
    if (result.staged && disks_.on_end(part.worker, result.staged->disk_trouble, now))
      warn_of(part.worker);
    if (suspicions_.empty() || (is_blamed && part.worker == failed_on)) continue;
    if (result.succeeded()) {
      past_.erase(part.worker);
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

void WorkerHealth::on_failure(const Attempt& attempt, WorkerId worker, std::string program,
                              TimePoint now) {
  const auto job = attempt.task.job;
  auto& own = suspicions_.try_emplace(job, suspicious_tasks).first->second;
  own.on_failure(worker, attempt, now, true);
  // However many tasks of one job fail, that is one sign that the worker is bad for other jobs.
  auto& all = suspicions_.try_emplace(every_job, suspicious_jobs).first->second;
  all.on_failure(worker, attempt, now,
                 own.failures_on(worker) == 1 && now < attempt.start + slowest_telling_failure);
  if (own.suspects(worker)) watch(job);
  if (all.suspects(worker)) watch(every_job);
  if (failed_jobs_.empty() || failed_programs_.size() == most_failed_programs)
    failed_programs_.clear();
  failed_programs_.insert(std::move(program));
  add_job(failed_jobs_[worker], job);
}

void WorkerHealth::on_worker_closed() {
  for (const auto job : watched_) suspicions_.at(job).doubt();
  if (!watched_.empty()) next_review_ = TimePoint::min();
}

void WorkerHealth::on_worker_gone(WorkerId worker) {
  for (auto& [job, suspicion] : suspicions_) suspicion.forget(worker);
  failed_jobs_.erase(worker);
  past_.erase(worker);
  disks_.forget(worker);
  last_warning_.erase(worker);
  on_worker_closed();
}

void WorkerHealth::retire(JobId job) {
  const auto node = suspicions_.extract(job);
  if (!node) return;
  for (const auto worker : node.mapped().proven_bad()) {
    auto& failures = past_[worker];
    add_job(failures.jobs, job);
    failures.tasks += node.mapped().failures_on(worker);
  }
  if (watched_.erase(job) == 0) return;
  events_.emplace_back(Avoided{job});
  next_review_ = TimePoint::min();
}

bool WorkerHealth::suspects_a_known_one(JobId job, const Suspicion& suspicion) const {
  const auto is_suspected = [&](WorkerId worker) { return suspicion.suspects(worker); };
  return std::ranges::any_of(past_, is_suspected, [](const auto& entry) { return entry.first; }) ||
         std::ranges::any_of(watched_, [&](JobId other) {
           return other != job &&
                  std::ranges::any_of(suspicions_.at(other).proven_bad(), is_suspected);
         });
}

std::vector<WorkerId> WorkerHealth::review(TimePoint now, const FindAlternative& find_alternative,
                                           Changes& changes) {
  next_review_ = never;
  for (const auto job : std::vector(watched_.begin(), watched_.end())) {
    auto& suspicion = suspicions_.at(job);
    suspicion.review(now, [&] {
      const auto found = find_alternative(job, suspicion, failed_programs_);
      // A worker that one job has had to leave is then the only free one for the next.
      const bool is_proven = found != Alternative::none && suspects_a_known_one(job, suspicion);
      return is_proven ? Alternative::proven : found;
    });
    if (auto news = suspicion.take_news()) {
      news->job = job;
      for (const auto worker : news->workers) warn_of(worker);
      events_.emplace_back(std::move(*news));
    }
    next_review_ = std::min(next_review_, suspicion.next_review());
    if (!suspicion.is_enforced()) watched_.erase(job);
  }
  disks_.review(now, changes);
  for (auto& event : std::exchange(events_, {})) changes.events.push_back(std::move(event));
  return std::exchange(newly_warned_of_, {});
}

std::map<WorkerId, WorkerFailures> WorkerHealth::failures() const {
  auto all = past_;
  for (const auto job : watched_) {
    if (job == every_job) continue;
    const auto& suspicion = suspicions_.at(job);
    for (const auto worker : suspicion.proven_bad()) {
      add_job(all[worker].jobs, job);
      all[worker].tasks += suspicion.failures_on(worker);
    }
  }
  if (!watched_.contains(every_job)) return all;
  const auto& suspicion = suspicions_.at(every_job);
  for (const auto worker : suspicion.proven_bad()) {
    auto& failures = all[worker];
    failures.is_for_every_job = true;
    failures.tasks = std::max(failures.tasks, suspicion.failures_on(worker));
    if (const auto failed = failed_jobs_.find(worker); failed != failed_jobs_.end()) {
      for (const auto job : failed->second) add_job(failures.jobs, job);
    }
  }
  return all;
}

}  // namespace rota::resource
