#include "core/queue/journal_queries.hpp"

#include <algorithm>

namespace rota::queue {

void JournalQueries::add_waiter(const Caller& caller, Wait request, TimePoint now) {
  const auto longest = waiters_.size() < most_waiters ? longest_wait : Duration{};
  const auto deadline = now + std::min(request.patience, longest);
  waiters_.push_back({.caller = caller, .request = std::move(request), .deadline = deadline});
}

void JournalQueries::on_disconnected(const Address& client) {
  std::erase_if(queries_, [&](const Query& query) { return query.caller.client == client; });
  std::erase_if(waiters_, [&](const Waiter& waiter) { return waiter.caller.client == client; });
}

// A wait for a job or a task that does not exist is over too, and the journal names the mistake.
bool JournalQueries::is_over(Waiter& waiter) const {
  const auto& in_memory = jobs_.all();
  for (; waiter.targets_ended < waiter.request.targets.size(); ++waiter.targets_ended) {
    const auto& target = waiter.request.targets[waiter.targets_ended];
    if (target.last >= jobs_.next_id()) return true;
    for (auto entry = in_memory.lower_bound(target.first);
         entry != in_memory.end() && entry->first <= target.last; ++entry) {
      const auto& job = entry->second;
      if (job.is_finished()) continue;
      if (target.names_whole_jobs()) return false;
      const auto tasks = target.tasks(job.options().indices);
      if (!tasks) return true;
      for (const auto* unfinished : {&job.idle, &job.offered, &job.running}) {
        if (!(*tasks & *unfinished).empty()) return false;
      }
    }
  }
  return true;
}

TimePoint JournalQueries::send_due(TimePoint now, Outbox& out) {
  for (auto& query : std::exchange(queries_, {})) out.send(Role::journal, std::move(query));
  // A stalled journal would say that the tasks have not ended, and be asked again at once.
  const bool is_stalled = !commits_.storage_problem().empty();
  auto wake = never;
  std::erase_if(waiters_, [&](Waiter& waiter) {
    if (now < waiter.deadline && (is_stalled || !is_over(waiter))) {
      wake = std::min(wake, waiter.deadline);
      return false;
    }
    out.send(Role::journal, Query{waiter.caller, std::move(waiter.request)});
    return true;
  });
  return wake;
}

}  // namespace rota::queue
