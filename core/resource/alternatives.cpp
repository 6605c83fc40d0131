// What `WorkerHealth` needs to know of the workers and their tasks, and what follows from its
// verdicts.
#include <fmt/core.h>

#include <algorithm>

#include "core/model/text.hpp"
#include "core/resource/allocator.hpp"

namespace rota::resource {

std::string Allocator::program_of(JobId id) {
  const auto* job = ready_.find(id);
  if (job == nullptr) return {};
  const auto& program = job->program;
  const auto first_word = program.command.substr(0, program.command.find('\0'));
  return usual_category(first_word.substr(first_word.rfind('/') + 1), program.command);
}

Alternative Allocator::find_alternative(JobId id, const Suspicion& suspicion,
                                        const std::set<std::string>& programs) {
  const auto* job = ready_.find(id);
  if (job == nullptr && id != every_job) return Alternative::none;
  const auto request = job != nullptr ? job->program.options->request : Request{};
  // Jobs that were started together with those that failed are taken to be like them.
  constexpr Duration together = std::chrono::seconds{1};
  const auto began = suspicion.began();
  const auto is_alike = [&](AttemptId attempt) {
    const auto& allocation = allocations_.at(attempt);
    const auto other = allocation.attempt.task.job;
    if (allocation.phase != Phase::launched) return false;
    if (id != every_job) return other == id;
    return allocation.attempt.start + together >= began || programs.contains(program_of(other));
  };
  std::uint32_t able = 0;
  std::uint32_t idle = 0;
  bool is_proven = false;
  for (const auto& [worker_id, worker] : workers_) {
    const auto& info = worker.info;
    if (!is_open(worker) || suspicion.suspects(worker_id) || !request.suits(room_of(info)) ||
        !request.rules->admits(info.labels, info.taints) || now_ > request.latest_start(info.ends))
      continue;
    ++able;
    if (worker.ledger.fit(request.each)) ++idle;
    is_proven = is_proven ||
                (job != nullptr && job->has_completed_on(worker_id, now_ - span_of_a_success)) ||
                std::ranges::any_of(worker.attempts, is_alike);
    if (is_proven && able >= request.nodes) return Alternative::proven;
  }
  if (able < request.nodes) return Alternative::none;
  return idle >= request.nodes ? Alternative::idle : Alternative::busy;
}

void Allocator::review_health(Outbox& out) {
  if (now_ < health_.next_review()) return;
  const auto search = [this](const auto&... question) { return find_alternative(question...); };
  for (const auto id : health_.review(now_, search, changes_)) {
    if (auto* worker = find(id)) orders_for(*worker).recall = true;
  }
  const auto bad = health_.failures();
  std::erase_if(logged_as_bad_, [&](WorkerId id) { return !bad.contains(id); });
  for (const auto& [id, failures] : bad) {
    if (!logged_as_bad_.insert(id).second) continue;
    out.notice(fmt::format("worker {} has failed {} in a row that other workers can run",
                           printable(find(id)->info.name), counted(failures.tasks, "task")));
  }
}

}  // namespace rota::resource
