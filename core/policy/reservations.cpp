#include "core/policy/reservations.hpp"

namespace rota::policy {

void Reservations::book(const WaitingJob& job, const Reservation& reservation, std::int64_t sign) {
  const Booking booking{.from = reservation.from,
                        .until = after(reservation.from, job.shape->request.planned()),
                        .tasks = sign * reservation.tasks};
  for (const auto id : reservation.slot.workers)
    timeline_.book_reserved(*job.shape, id, booking, reservation.serial);
}

Reservation Reservations::make(const WaitingJob& job, const Slot& slot, std::uint32_t tasks) {
  ROTA_ASSERT(tasks > 0);
  Reservation reservation{.slot = slot,
                          .from = std::max(slot.start, timeline_.now()),
                          .tasks = tasks,
                          .serial = take_serial(),
                          .checked_at = timeline_.matcher().earliest_at(*job.shape, slot)};
  book(job, reservation, 1);
  return reservation;
}

void Reservations::reserve_next(WaitingJob& job, const Slot& slot) {
  if (job.reservation) book(job, *job.reservation, -1);
  job.reservation = make(job, slot, 1);
  if (job.queued == 0) job.promised_at = std::min(job.promised_at, timeline_.now());
  holders_.emplace(job.order_key(), &job);
}

void Reservations::release_next(WaitingJob& job) {
  if (!job.reservation) return;
  book(job, *job.reservation, -1);
  job.reservation.reset();
  if (job.later.empty()) holders_.erase(job.order_key());
}

void Reservations::reserve_later(WaitingJob& job, const Slot& slot, std::uint32_t tasks) {
  ROTA_ASSERT(job.reservation);
  put_back(job, make(job, slot, tasks));
}

void Reservations::put_back(WaitingJob& job, Reservation reservation) {
  // Each fraction of a GPU is planned onto a device by itself, and each task with ties changes
  // where the next may go. Such tasks cannot share a booking.
  const auto& request = job.shape->request;
  const bool may_join = request.each.gpus_milli % whole == 0 && !request.rules->has_tag_rules();
  if (may_join && !job.later.empty() && job.later.back().slot == reservation.slot) {
    job.later.back().tasks += reservation.tasks;
    job.later.back().checked_at = std::min(job.later.back().checked_at, reservation.checked_at);
  } else {
    job.later.push_back(std::move(reservation));
  }
}

void Reservations::advance(WaitingJob& job) {
  release_next(job);
  if (job.later.empty()) return;
  auto& first = job.later.front();
  job.reservation = first;
  job.reservation->tasks = 1;
  if (--first.tasks == 0) job.later.erase(job.later.begin());
}

void Reservations::release(WaitingJob& job) {
  if (!job.has_reservations()) return;
  for (const auto& reservation : take_later(job)) book(job, reservation, -1);
  if (job.reservation) book(job, *job.reservation, -1);
  job.reservation.reset();
  holders_.erase(job.order_key());
}

void Reservations::drop(WaitingJob& job) {
  if (job.has_reservations()) dropped_ = true;
  release(job);
}

void Reservations::keep_only(WaitingJob& job, std::uint32_t tasks) {
  ROTA_ASSERT(tasks > 0);
  if (job.later.empty()) return;
  // The next task counts even if the plugin has released its reservation, for it may get a new one.
  for (auto reserved = job.reserved_tasks() + (job.reservation ? 0U : 1U); reserved > tasks;) {
    auto& last = job.later.back();
    auto excess = last;
    excess.tasks = std::min(last.tasks, reserved - tasks);
    book(job, excess, -1);
    dropped_ = true;
    reserved -= excess.tasks;
    last.tasks -= excess.tasks;
    if (last.tasks == 0) job.later.pop_back();
  }
  if (!job.has_reservations()) holders_.erase(job.order_key());
}

void Reservations::drop_all() {
  while (!holders_.empty()) drop(*holders_.rbegin()->second);
}

void Reservations::drop_from(const OrderKey& key) {
  while (!holders_.empty() && !(holders_.rbegin()->first < key)) drop(*holders_.rbegin()->second);
}

template <class Test>
void Reservations::drop_from_first(Test test) {
  for (const auto& [key, job] : holders_) {
    const auto passes = [&, &holder = *job](const Reservation& one) { return test(holder, one); };
    if (job->any_reservation(passes)) {
      drop_from(OrderKey{key});  // This passes a copy, because the key is about to be erased.
      return;
    }
  }
}

void Reservations::drop_from(WorkerId worker) {
  drop_from_first([&](const WaitingJob& /*job*/, const Reservation& reservation) {
    return std::ranges::count(reservation.slot.workers, worker) > 0;
  });
}

void Reservations::drop_impossible() {
  const auto& workers = timeline_.workers();
  drop_from_first([&](const WaitingJob& job, const Reservation& reservation) {
    const auto start = std::max(reservation.from, timeline_.now());
    return std::ranges::any_of(reservation.slot.workers, [&](WorkerId id) {
      return !workers.could_hold(workers.at(id), *job.shape, start);
    });
  });
}

TimePoint Reservations::move_due_to_now() {
  const auto now = timeline_.now();
  auto next_start = never;
  const auto move_if_due = [&](const WaitingJob& job, Reservation& reservation) {
    if (reservation.from < now) {
      book(job, reservation, -1);
      reservation.from = now;
      book(job, reservation, 1);
    } else if (reservation.from > now) {
      next_start = std::min(next_start, reservation.from);
    }
  };
  for (const auto& [key, job] : holders_) {
    if (job->reservation) move_if_due(*job, *job->reservation);
    for (auto& reservation : job->later) move_if_due(*job, reservation);
  }
  return next_start;
}

void Reservations::check_invariants() const {
  for (const auto& [key, job] : holders_) {
    ROTA_ASSERT(key == job->order_key() && job->has_reservations());
    ROTA_ASSERT(job->reserved_tasks() <= job->tasks());
    const auto is_malformed = [nodes = job->shape->request.nodes](const Reservation& one) {
      return one.tasks == 0 || one.slot.workers.size() != nodes || one.from < one.slot.start;
    };
    ROTA_ASSERT(!job->any_reservation(is_malformed));
  }
}

}  // namespace rota::policy
