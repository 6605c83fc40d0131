#include "core/policy/backlog.hpp"

#include <algorithm>

namespace rota {

Waiting& Backlog::add(const Ticket& ticket, const Request& request, const TaskSet& tasks) {
  auto& job = jobs_[ticket.rank.job];
  if (job.shape != nullptr &&
      (!job.has_tasks() || job.ticket.rank != ticket.rank || job.shape->request != request)) {
    leave(job);
    timeline_.drop(*std::exchange(job.shape, nullptr));
  }
  job.ticket = ticket;
  job.ready += tasks;
  if (job.shape == nullptr) {
    job.shape = &timeline_.use(request);
    if (job.shape->placeable) enter(job);
  }
  return job;
}

Waiting* Backlog::find(JobId job) {
  const auto found = jobs_.find(job);
  return found == jobs_.end() ? nullptr : &found->second;
}

void Backlog::sweep() {
  head_.reset();
  for (const auto id : suspects_) {
    auto* job = find(id);
    if (job == nullptr || job->has_tasks()) continue;
    leave(*job);
    timeline_.drop(*job->shape);
    jobs_.erase(id);
  }
  suspects_.clear();
}

void Backlog::review() {
  for (auto& [id, job] : jobs_) {
    if (!job.shape->placeable) {
      leave(job);
    } else if (!job.place) {
      enter(job);
    }
  }
}

void Backlog::enter(Waiting& job) {
  head_.reset();
  const auto rank = job.ticket.rank;
  job.place = order_.emplace_hint(order_.end(), rank, &job);
  release_from(rank);
  if (!foremost_entry_ || rank < *foremost_entry_) foremost_entry_ = rank;
}

void Backlog::leave(Waiting& job) {
  head_.reset();
  dropped_ = dropped_ || job.reservation;
  release(job);
  if (job.place) order_.erase(*job.place);
  job.place.reset();
}

Waiting* Backlog::first_from(Order::const_iterator place) const {
  while (place != order_.end() && !place->second->has_tasks()) ++place;
  return place == order_.end() ? nullptr : place->second;
}

Waiting* Backlog::first() {
  auto* job = first_from(head_.value_or(order_.begin()));
  head_ = job != nullptr && job->place ? *job->place : order_.end();
  return job;
}

Waiting* Backlog::next(const Waiting& job) const {
  return job.place ? first_from(std::next(*job.place)) : nullptr;
}

void Backlog::book(const Waiting& job, std::int64_t sign) {
  if (!job.reservation) return;
  const auto until = after(job.booked_from, job.shape->request.planned());
  for (const auto worker : job.reservation->workers) {
    timeline_.book(*job.shape, worker, job.booked_from, until, sign);
  }
}

void Backlog::reserve(Waiting& job, const Slot& slot, TimePoint now) {
  book(job, -1);
  job.reservation = slot;
  job.booked_from = std::max(slot.start, now);
  book(job, 1);
  reserved_.emplace(job.ticket.rank, &job);
}

void Backlog::release(Waiting& job) {
  if (!job.reservation) return;
  book(job, -1);
  job.reservation.reset();
  reserved_.erase(job.ticket.rank);
}

void Backlog::release_from(Rank rank) {
  while (!reserved_.empty() && !(reserved_.rbegin()->first < rank)) {
    release(*reserved_.rbegin()->second);
    dropped_ = true;
  }
}

void Backlog::release_from(WorkerId worker) {
  const auto first = std::ranges::find_if(reserved_, [&](const auto& entry) {
    const auto& slot = entry.second->reservation;
    return slot && std::ranges::count(slot->workers, worker) > 0;
  });
  if (first != reserved_.end()) release_from(first->first);
}

TimePoint Backlog::slide_reservations(TimePoint now) {
  auto next_start = never;
  for (auto& [rank, job] : reserved_) {
    if (job->booked_from < now) {
      book(*job, -1);
      job->booked_from = now;
      book(*job, 1);
    } else if (job->booked_from > now) {
      next_start = std::min(next_start, job->booked_from);
    }
  }
  return next_start;
}

bool Backlog::all_reservations_are_for(const Shape& shape) const {
  return std::ranges::all_of(reserved_,
                             [&](const auto& entry) { return entry.second->shape == &shape; });
}

}  // namespace rota
