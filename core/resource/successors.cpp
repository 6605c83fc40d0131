#include "core/resource/successors.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/model/assert.hpp"

namespace rota::resource {

Allocation* Successors::find_queued(AttemptId id) const {
  auto* allocation = allocations_.find(id);
  const bool is_queued = allocation != nullptr && allocation->phase == Allocation::Phase::queued;
  return is_queued ? allocation : nullptr;
}

void Successors::queue(const Allocation& successor, Launch&& launch) {
  const auto& attempt = successor.attempt;
  ROTA_ASSERT(successor.phase == Allocation::Phase::queued && attempt.parts.size() == 1);
  sessions_.orders_for(attempt.parts[0].worker).successors.push_back(std::move(launch));
}

void Successors::take_over(const Allocation& ended, WorkerId worker, const Report::Exit& exit,
                           TimePoint now) {
  auto* successor = exit.successor ? find_queued(*exit.successor) : nullptr;
  if (successor == nullptr) return;
  // A worker can hand over only its own room, and only to a successor that is queued on it.
  const auto* part = ended.attempt.part_on(worker);
  if (part == nullptr || successor->attempt.parts[0].worker != worker) return;
  successor->was_checked = ended.was_checked;
  on_started(*successor, *part, exit.result.end, now);
}

void Successors::on_started(Allocation& successor, const Part& part, TimePoint start,
                            TimePoint now) {
  auto& attempt = successor.attempt;
  ROTA_ASSERT(successor.phase == Allocation::Phase::queued);
  ROTA_ASSERT(attempt.parts[0].worker == part.worker);
  attempt.parts[0] = part;
  attempt.start = start;
  news_.count_start(StartKind::successor);
  health_.on_start(attempt, /*stages_files=*/false, now);
  attempts_.adopt(successor, now);
}

void Successors::withdraw(Allocation& successor) {
  ROTA_ASSERT(successor.phase == Allocation::Phase::queued);
  successor.withdrawn = true;
  sessions_.orders_for(successor.attempt.parts[0].worker).recall = true;
}

void Successors::take_back(AttemptId id) {
  const auto* successor = find_queued(id);
  if (successor == nullptr) return;
  const auto& attempt = successor->attempt;
  auto* job = successor->withdrawn ? nullptr : ready_.find(attempt.task.job);
  if (job != nullptr) {
    job->put_back(attempt.task.position, attempt.number);
    ready_.note_waiting(attempt.task.job);
  }
  news_.refuse({.attempt = id, .why = Refusal::taken_back, .still_ready = job != nullptr});
  attempts_.forget(id);
}

void Successors::await_recall(const Waiter& waiter, std::vector<AttemptId>&& attempts,
                              TimePoint now, Duration patience) {
  recalls_.push_back(
      {.waiter = waiter, .attempts = std::move(attempts), .deadline = after(now, patience)});
}

TimePoint Successors::answer_waiters(TimePoint now, Outbox& out) {
  const auto is_queued = [&](AttemptId id) { return find_queued(id) != nullptr; };
  if (std::erase_if(unsettled_, std::not_fn(is_queued)) > 0) acknowledge(acknowledged_, out);
  while (!recalls_.empty()) {
    const auto& recall = recalls_.front();
    if (now < recall.deadline && std::ranges::any_of(recall.attempts, is_queued))
      return recall.deadline;
    if (const auto* caller = std::get_if<Caller>(&recall.waiter)) {
      out.reply(*caller, Done{});
    } else {
      for (const auto id : recall.attempts) {
        if (is_queued(id) && allocations_.at(id).stopping) unsettled_.insert(id);
      }
      acknowledge(std::get<Serial>(recall.waiter), out);
    }
    recalls_.pop_front();
  }
  return never;
}

void Successors::acknowledge(Serial serial, Outbox& out) {
  acknowledged_ = serial;
  Withdrawn message{.serial = serial};
  for (const auto id : unsettled_) message.unsettled.push_back(allocations_.at(id).attempt.task);
  out.send(Role::queue, std::move(message));
}

void Successors::check_invariants() const {
  for (const auto& [id, allocation] : allocations_.by_id()) {
    if (allocation.phase != Allocation::Phase::queued) continue;
    ROTA_ASSERT(allocation.attempt.parts.size() == 1 && !allocation.is_booked);
  }
}

}  // namespace rota::resource
