#include "core/resource/health_review.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/model/text.hpp"

namespace rota::resource {

void HealthReview::review_if_due(TimePoint now, Outbox& out) {
  if (now < health_.next_review()) return;
  const auto search = [&](JobId job, const Suspicion& suspicion,
                          const std::set<std::string>& failed_programs) {
    return find_alternative(job, suspicion, failed_programs, now);
  };
  for (const auto worker : health_.review(now, search, news_)) {
    if (auto* orders = sessions_.find_orders(worker)) orders->recall = true;
  }
  log_bad_workers(out);
}

Alternative HealthReview::find_alternative(JobId id, const Suspicion& suspicion,
                                           const std::set<std::string>& failed_programs,
                                           TimePoint now) const {
  const auto* job = ready_.find(id);
  if (job == nullptr && id != every_job) return Alternative::none;
  if (job == nullptr) return find_alternative_for({}, id, suspicion, failed_programs, now);
  // All the job's tasks avoid the suspects, so each size that waits needs other workers.
  auto worst = Alternative::proven;
  job->for_each_size([&](const Request& request, std::uint32_t waiting) {
    if (waiting == 0 && !job->tasks().empty()) return;
    worst = std::min(worst, find_alternative_for(request, id, suspicion, failed_programs, now));
  });
  return worst;
}

Alternative HealthReview::find_alternative_for(const Request& request, JobId id,
                                               const Suspicion& suspicion,
                                               const std::set<std::string>& failed_programs,
                                               TimePoint now) const {
  const auto* job = ready_.find(id);
  // For `every_job`, a running task is taken to be like those that failed if it runs the same
  // program, or if it started no more than this before the first of them.
  constexpr Duration together = std::chrono::seconds{1};
  const auto first_failed_start = suspicion.first_failed_start();
  const auto is_alike = [&](AttemptId attempt_id) {
    const auto& allocation = allocations_.at(attempt_id);
    const auto& attempt = allocation.attempt;
    if (allocation.phase != Allocation::Phase::launched) return false;
    if (id != every_job) return attempt.task.job == id;
    return attempt.start + together >= first_failed_start ||
           failed_programs.contains(ready_.program_name_of(attempt.task.job));
  };

  std::uint32_t able = 0;
  std::uint32_t idle = 0;
  bool is_proven = false;
  for (const auto& [worker_id, worker] : workers_.by_id()) {
    const auto& info = worker.info;
    const bool is_able = worker.is_open && !suspicion.suspects(worker_id) &&
                         request.suits(workers_.allocatable(info.capacity)) &&
                         request.rules->admits(info.labels, info.taints) &&
                         now <= request.latest_start(info.ends);
    if (!is_able) continue;
    ++able;
    if (allocations_.room_on(worker_id).fit(request.each)) ++idle;
    is_proven = is_proven ||
                (job != nullptr && job->has_completed_on(worker_id, now - span_of_a_success)) ||
                std::ranges::any_of(allocations_.attempts_on(worker_id), is_alike);
    if (is_proven && able >= request.nodes) return Alternative::proven;
  }
  if (able < request.nodes) return Alternative::none;
  return idle >= request.nodes ? Alternative::idle : Alternative::busy;
}

void HealthReview::log_bad_workers(Outbox& out) {
  const auto bad = health_.bad_workers();
  std::erase_if(logged_as_bad_, [&](WorkerId id) { return !bad.contains(id); });
  for (const auto& [id, failures] : bad) {
    if (!logged_as_bad_.insert(id).second) continue;
    out.notice(fmt::format("worker {} has failed {} in a row that other workers can run",
                           printable(workers_.at(id).info.name), counted(failures.tasks, "task")));
  }
}

}  // namespace rota::resource
