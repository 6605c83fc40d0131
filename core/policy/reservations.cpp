#include "core/policy/reservations.hpp"

namespace rota::policy {

void Reservations::book(const Waiting& job, const Reservation& reservation, std::int64_t sign) {
  const auto& request = job.shape->request;
  const auto until = after(reservation.from, request.planned());
  for (const auto id : reservation.slot.workers) {
    auto& worker = *timeline_.find(id);
    timeline_.book(*job.shape, worker, reservation.from, until, sign * reservation.tasks);
    worker.gpus.reserve(reservation.serial, request.each.gpus_milli * reservation.tasks,
                        reservation.from, until, sign);
  }
}

Reservation Reservations::make(const Waiting& job, const Slot& slot, std::uint32_t tasks) {
  Reservation reservation{slot, std::max(slot.start, timeline_.now()), tasks, ++serials_};
  book(job, reservation, 1);
  return reservation;
}

void Reservations::reserve_next(Waiting& job, const Slot& slot) {
  if (job.reservation) book(job, *job.reservation, -1);
  job.reservation = make(job, slot, 1);
  holders_.emplace(job.ticket.rank, &job);
}

void Reservations::release_next(Waiting& job) {
  if (!job.reservation) return;
  book(job, *job.reservation, -1);
  job.reservation.reset();
  if (job.later.empty()) holders_.erase(job.ticket.rank);
}

void Reservations::reserve_later(Waiting& job, const Slot& slot, std::uint32_t tasks) {
  put_back(job, make(job, slot, tasks));
}

void Reservations::put_back(Waiting& job, Reservation reservation) {
  // A fraction of a GPU is booked in a lane of its own, so it cannot share a booking.
  const auto& request = job.shape->request;
  const bool may_join = request.each.gpus_milli % whole == 0 && !request.rules->has_ties();
  if (may_join && !job.later.empty() && job.later.back().slot == reservation.slot) {
    job.later.back().tasks += reservation.tasks;
  } else {
    job.later.push_back(std::move(reservation));
  }
}

void Reservations::advance(Waiting& job) {
  release_next(job);
  if (job.later.empty()) return;
  auto& first = job.later.front();
  job.reservation = first;
  job.reservation->tasks = 1;
  if (--first.tasks == 0) job.later.erase(job.later.begin());
}

void Reservations::release(Waiting& job) {
  if (!job.reservation && job.later.empty()) return;
  for (const auto& reservation : take_later(job)) book(job, reservation, -1);
  if (job.reservation) book(job, *job.reservation, -1);
  job.reservation.reset();
  holders_.erase(job.ticket.rank);
}

void Reservations::drop(Waiting& job) {
  dropped_ = dropped_ || job.reservation || !job.later.empty();
  release(job);
}

void Reservations::keep_only(Waiting& job, std::uint32_t tasks) {
  for (auto reserved = job.reserved_tasks(); reserved > tasks;) {
    auto& last = job.later.back();
    auto excess = last;
    excess.tasks = std::min(last.tasks, reserved - tasks);
    book(job, excess, -1);
    dropped_ = true;
    reserved -= excess.tasks;
    last.tasks -= excess.tasks;
    if (last.tasks == 0) job.later.pop_back();
  }
}

void Reservations::drop_all() {
  while (!holders_.empty()) drop(*holders_.rbegin()->second);
}

void Reservations::drop_from(const OrderKey& rank) {
  while (!holders_.empty() && !(holders_.rbegin()->first < rank)) drop(*holders_.rbegin()->second);
}

template <class Test>
void Reservations::drop_from_first(Test test) {
  for (const auto& [rank, job] : holders_) {
    const auto is_it = [&, &holder = *job](const Reservation& one) { return test(holder, one); };
    if (job->has_reservation(is_it)) {
      drop_from(OrderKey{rank});
      return;
    }
  }
}

void Reservations::drop_from(WorkerId worker) {
  drop_from_first([&](const Waiting& /*job*/, const Reservation& reservation) {
    return std::ranges::count(reservation.slot.workers, worker) > 0;
  });
}

void Reservations::drop_impossible() {
  drop_from_first([&](const Waiting& job, const Reservation& reservation) {
    const auto start = std::max(reservation.from, timeline_.now());
    return std::ranges::any_of(reservation.slot.workers, [&](WorkerId id) {
      return !timeline_.could_hold(*timeline_.find(id), *job.shape, start);
    });
  });
}

TimePoint Reservations::slide() {
  const auto now = timeline_.now();
  auto next_start = never;
  const auto slide_one = [&](const Waiting& job, Reservation& reservation) {
    if (reservation.from < now) {
      book(job, reservation, -1);
      reservation.from = now;
      book(job, reservation, 1);
    } else if (reservation.from > now) {
      next_start = std::min(next_start, reservation.from);
    }
  };
  for (const auto& [rank, job] : holders_) {
    if (job->reservation) slide_one(*job, *job->reservation);
    for (auto& reservation : job->later) slide_one(*job, reservation);
  }
  return next_start;
}

bool Reservations::are_all_for(const Shape& stated) const {
  return std::ranges::all_of(holders_,
                             [&](const auto& entry) { return entry.second->stated == &stated; });
}

}  // namespace rota::policy
