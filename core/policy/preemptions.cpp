#include "core/policy/preemptions.hpp"

#include <algorithm>

namespace rota::policy {
namespace {

bool includes(std::span<const WorkerId> workers, WorkerId one) {
  return std::ranges::find(workers, one) != workers.end();
}

}  // namespace

void Preemptions::on_started(AttemptId attempt, const Allocation& task) {
  if (task.job.facts && task.job.facts->preemptible)
    preemptible_.emplace(task.job.order_key.priority, attempt);
}

void Preemptions::on_ended(AttemptId attempt, const Allocation& task) {
  if (!preemptible_.empty()) preemptible_.erase({task.job.order_key.priority, attempt});
}

void Preemptions::forget_stopping(AttemptId attempt) {
  stopping_.erase(attempt);
  for (auto& [worker, turnover] : turnover_) turnover.stopping.erase(attempt);
}

// Any promise on those workers may count on the room. The next pass makes the sound ones again.
void Preemptions::on_spared(const Spared& news) {
  for (const auto victim : news.victims) {
    forget_stopping(victim);
    const auto* task = allocations_.find(victim);
    if (task == nullptr) continue;
    for (const auto& part : task->parts) drop_promises_on(part.worker);
  }
  for (auto promise = promises_.begin(); promise != promises_.end();)
    promise = promise->first.job == news.job ? drop(promise) : std::next(promise);
}

void Preemptions::on_stopping(AttemptId attempt) {
  const auto* task = allocations_.find(attempt);
  if (task == nullptr) return;
  stopping_.insert(attempt);
  for (const auto& part : task->parts) turnover_[part.worker].stopping.insert(attempt);
}

void Preemptions::drop_promises_below(std::int32_t priority) {
  while (!promises_.empty() && promises_.rbegin()->first.priority < priority)
    drop(std::prev(promises_.end()));
}

void Preemptions::drop_promises_on(WorkerId worker) {
  for (auto promise = promises_.begin(); promise != promises_.end();)
    promise = includes(promise->second.slot.workers, worker) ? drop(promise) : std::next(promise);
}

void Preemptions::drop_lapsed() {
  if (turnover_.empty()) return;
  const auto has_gone = [&](AttemptId attempt) { return allocations_.find(attempt) == nullptr; };
  std::erase_if(stopping_, has_gone);
  for (auto& [worker, turnover] : turnover_) std::erase_if(turnover.stopping, has_gone);

  const auto& matcher = timeline_.matcher();
  const WaitingJob* previous = nullptr;
  std::uint32_t nth = 0;
  for (auto entry = promises_.begin(); entry != promises_.end();) {
    const auto found = backlog_.order().find(entry->first);
    const auto* job = found == backlog_.order().end() ? nullptr : found->second;
    nth = std::exchange(previous, job) == job ? nth + 1 : 0;
    const auto& [shape, slot, until, serial] = entry->second;
    const bool is_clearing = std::ranges::any_of(
        slot.workers, [&](WorkerId id) { return !existing(turnover_, id).stopping.empty(); });
    const bool holds = job != nullptr && job->shape == shape && nth < job->tasks() &&
                       matcher.is_possible(*shape, slot) &&
                       (is_clearing || matcher.parts_on(*shape, slot));
    entry = holds ? std::next(entry) : drop(entry);
  }
  std::erase_if(turnover_, [](const auto& entry) {
    return entry.second.stopping.empty() && entry.second.promised.is_empty();
  });
}

bool Preemptions::may_stop(const WaitingJob& job, AttemptId victim,
                           std::span<const WorkerId> workers) const {
  const auto* task = allocations_.find(victim);
  if (task == nullptr || is_stopping(victim)) return false;
  const auto priority = task->job.order_key.priority;
  return priority < job.order_key().priority && preemptible_.contains({priority, victim}) &&
         std::ranges::any_of(task->parts,
                             [&](const Part& part) { return includes(workers, part.worker); });
}

std::vector<AttemptId> Preemptions::stopping_on(std::span<const WorkerId> workers) const {
  std::vector<AttemptId> attempts;
  for (const auto worker : workers) {
    const auto turnover = turnover_.find(worker);
    if (turnover == turnover_.end()) continue;
    std::ranges::copy_if(turnover->second.stopping, std::back_inserter(attempts),
                         [&](AttemptId attempt) { return allocations_.find(attempt) != nullptr; });
  }
  std::ranges::sort(attempts);
  attempts.erase(std::unique(attempts.begin(), attempts.end()), attempts.end());
  return attempts;
}

Resources Preemptions::lack(const WaitingJob& job, const WorkerView& worker) const {
  auto free = worker.resources.free();
  if (const auto turnover = turnover_.find(worker.id); turnover != turnover_.end()) {
    free.add(turnover->second.promised, -1);
    for (const auto attempt : turnover->second.stopping)
      free.add(not_null(allocations_.find(attempt)).shape->request.each, 1);
  }
  const auto& each = job.shape->request.each;
  auto lacking = without(each, free);
  if (each.mem_bytes == 0) lacking.mem_bytes = 0;
  return lacking;
}

std::vector<WaitingJob*> Preemptions::yielding_to(WaitingJob& job) const {
  std::vector<WaitingJob*> holders;
  if (job.has_reservations()) holders.push_back(&job);
  const auto& reserved = backlog_.reserved();
  for (auto holder = reserved.rbegin();
       holder != reserved.rend() && holder->first.priority < job.order_key().priority; ++holder)
    holders.push_back(holder->second);
  return holders;
}

// The bookings are taken back for a moment, so that the matcher judges every rule as it always
// does.
bool Preemptions::fits_without(WaitingJob& job, std::span<const WorkerId> workers,
                               std::span<const AttemptId> victims) {
  auto gone = stopping_on(workers);
  gone.insert(gone.end(), victims.begin(), victims.end());
  const auto holders = yielding_to(job);
  const auto book_all = [&](std::int64_t sign) {
    for (const auto attempt : gone) {
      const auto& task = not_null(allocations_.find(attempt));
      for (const auto& part : task.parts)
        timeline_.book_running(*task.shape, part, task.until, sign);
    }
    for (const auto* holder : holders) {
      holder->any_reservation([&](const Reservation& reservation) {
        if (std::ranges::any_of(reservation.slot.workers,
                                [&](WorkerId id) { return includes(workers, id); }))
          backlog_.reservations().book(*holder, reservation, sign);
        return false;
      });
    }
  };
  book_all(-1);
  const bool fits = std::ranges::all_of(workers, [&](WorkerId id) {
    return timeline_.matcher().has_room_now(timeline_.workers().at(id), *job.shape);
  });
  book_all(1);
  return fits;
}

void Preemptions::promise(WaitingJob& job, const Slot& slot, std::span<const AttemptId> victims) {
  for (auto* holder : yielding_to(job)) backlog_.reservations().drop(*holder);
  for (const auto victim : victims) on_stopping(victim);
  Duration longest_grace{};
  for (const auto attempt : stopping_on(slot.workers))
    longest_grace =
        std::max(longest_grace, not_null(allocations_.find(attempt)).shape->request.grace);
  const Promise made{.shape = &ShapeTable::acquire(*job.shape),
                     .slot = slot,
                     .until = after(slot.start + longest_grace, job.shape->request.planned()),
                     .serial = backlog_.reservations().take_serial()};
  book(made, 1);
  promises_.emplace(job.order_key(), made);
}

void Preemptions::start_promised(const std::function<bool(WaitingJob&, const Slot&)>& start) {
  for (auto entry = promises_.begin(); entry != promises_.end();) {
    const auto& promise = entry->second;
    const auto job = backlog_.order().find(entry->first);
    bool has_started = false;
    if (job != backlog_.order().end() &&
        timeline_.matcher().parts_on(*promise.shape, promise.slot)) {
      book(promise, -1);
      has_started =
          start(*job->second, {.start = timeline_.now(), .workers = promise.slot.workers});
      book(promise, 1);
    }
    entry = has_started ? drop(entry) : std::next(entry);
  }
}

void Preemptions::book(const Promise& promise, std::int64_t sign) {
  const Booking booking{.from = promise.slot.start, .until = promise.until, .tasks = sign};
  for (const auto worker : promise.slot.workers) {
    timeline_.book_reserved(*promise.shape, worker, booking, promise.serial);
    turnover_[worker].promised.add(promise.shape->request.each, sign);
  }
}

Preemptions::Promises::iterator Preemptions::drop(Promises::iterator promise) {
  book(promise->second, -1);
  timeline_.shapes().release(*promise->second.shape);
  return promises_.erase(promise);
}

void Preemptions::check_invariants() const {
  std::size_t preemptible = 0;
  for (const auto& [attempt, task] : allocations_.all()) {
    if (task.has_ended || !task.job.facts || !task.job.facts->preemptible) continue;
    ROTA_ASSERT(preemptible_.contains({task.job.order_key.priority, attempt}));
    ++preemptible;
  }
  ROTA_ASSERT(preemptible == preemptible_.size());
  for (const auto& [key, promise] : promises_) {
    for (const auto worker : promise.slot.workers)
      ROTA_ASSERT(timeline_.workers().at(worker).open && turnover_.contains(worker));
  }
}

}  // namespace rota::policy
