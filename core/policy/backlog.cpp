#include "core/policy/backlog.hpp"

#include <algorithm>

namespace rota {

Waiting& Backlog::add(const Ticket& ticket, const Request& request, const TaskSet& tasks) {
  auto& job = jobs_[ticket.rank.job];
  if (job.shape != nullptr && (job.ticket.rank != ticket.rank || job.shape->request != request)) {
    leave(job);
    timeline_.drop(*std::exchange(job.shape, nullptr));
  }
  job.ticket = ticket;
  job.ready += tasks;
  if (job.shape == nullptr) job.shape = &timeline_.use(request);
  if (request.rules && !request.rules->with.empty()) companions_.insert(job.id());
  if (!job.place && job.shape->placeable && job.has_tasks()) enter(job);
  leave_if_empty(job);
  return job;
}

Waiting* Backlog::find(JobId job) {
  const auto found = jobs_.find(job);
  return found == jobs_.end() ? nullptr : &found->second;
}

void Backlog::leave_if_empty(Waiting& job) {
  if (job.has_tasks()) return;
  leave(job);
  emptied_.push_back(job.id());
}

void Backlog::sweep() {
  for (const auto id : emptied_) {
    const auto found = jobs_.find(id);
    if (found == jobs_.end() || found->second.has_tasks()) continue;
    timeline_.drop(*found->second.shape);
    companions_.erase(id);
    jobs_.erase(found);
  }
  emptied_.clear();
}

bool Backlog::review(Waiting& job) {
  if (!job.shape->placeable) leave(job);
  const bool enters = job.shape->placeable && !job.place && job.has_tasks();
  if (enters) enter(job);
  return enters;
}

void Backlog::review() {
  for (auto& [id, job] : jobs_) review(job);
}

std::optional<Rank> Backlog::review_company() {
  std::optional<Rank> foremost;
  for (const auto id : companions_) {
    auto& job = jobs_.at(id);
    if (review(job) && (!foremost || job.ticket.rank < *foremost)) foremost = job.ticket.rank;
  }
  return foremost;
}

const ShapeIndex& Backlog::by_shape() {
  if (by_shape_) return *by_shape_;
  auto& index = by_shape_.emplace();
  for (const auto& [rank, job] : order_) index.insert(*job);
  return index;
}

std::vector<Waiting*> Backlog::take_arrivals() {
  std::vector<Waiting*> jobs;
  if (arrivals_) {
    for (const auto id : *arrivals_) jobs.push_back(find(id));
  } else {
    for (const auto& [rank, job] : order_) jobs.push_back(job);
  }
  arrivals_.emplace();
  return jobs;
}

void Backlog::forget_shapes_and_arrivals() {
  by_shape_.reset();
  arrivals_.reset();
}

void Backlog::enter(Waiting& job) {
  const auto rank = job.ticket.rank;
  job.place = order_.emplace_hint(order_.end(), rank, &job);
  index_.insert(job);
  if (by_shape_) by_shape_->insert(job);
  if (arrivals_) arrivals_->insert(job.id());
  if (is_before_mark(rank)) ++before_mark_;
  release_from(rank);
  if (!foremost_entry_ || rank < *foremost_entry_) foremost_entry_ = rank;
}

void Backlog::leave(Waiting& job) {
  dropped_ = dropped_ || job.reservation;
  release(job);
  if (!job.place) return;
  if (is_before_mark(job.ticket.rank)) --before_mark_;
  if (mark_ == *job.place) ++mark_;
  index_.erase(job);
  if (by_shape_) by_shape_->erase(job);
  if (arrivals_) arrivals_->erase(job.id());
  order_.erase(*job.place);
  job.place.reset();
}

Waiting* Backlog::next(const Waiting& job) const {
  const auto place = job.place ? std::next(*job.place) : order_.upper_bound(job.ticket.rank);
  return place == order_.end() ? nullptr : place->second;
}

Waiting* Backlog::next_priority(const Waiting& job) const {
  const auto place = order_.upper_bound({job.ticket.rank.priority, never, JobId{UINT64_MAX}});
  return place == order_.end() ? nullptr : place->second;
}

Waiting* Backlog::within_depth(Waiting* job) {
  if (job == nullptr || std::ssize(order_) <= depth_) return job;
  std::advance(mark_, depth_ - std::exchange(before_mark_, depth_));
  return is_before_mark(job->ticket.rank) ? job : nullptr;
}

Waiting* Backlog::next_to_fit(const Waiting& job, Also also) {
  const auto fits = [this, also](Shape& shape) {
    return also.with_slot ? !timeline_.has_no_slot(shape) : timeline_.has_room_now(shape);
  };
  const auto is_stuck = [this](Shape& shape) { return timeline_.has_no_slot(shape); };
  // A search costs a step for each size, so first walk for a part of that: it may be enough.
  const Waiting* last = &job;
  for (auto steps = index_.sizes() / 8 + 1; steps > 0; --steps) {
    auto* one = within_depth(next(*last));
    if (one == nullptr || one->reservation || (also.with_slot && also.without_slot) ||
        fits(*one->shape) || (also.without_slot && is_stuck(*one->shape))) {
      return one;
    }
    last = one;
  }
  const auto& rank = last->ticket.rank;
  const auto reserved = reserved_.upper_bound(rank);
  auto* best = reserved == reserved_.end() ? nullptr : reserved->second;
  best = index_.first_behind(rank, fits, SizeIndex::Also::shorter, best);
  if (also.without_slot && timeline_.has_endless_bookings()) {
    best = index_.first_behind(rank, is_stuck, SizeIndex::Also::longer, best);
  }
  return within_depth(best);
}

void Backlog::book(const Waiting& job, std::int64_t sign) {
  if (!job.reservation) return;
  const auto until = after(job.booked_from, job.shape->request.planned());
  for (const auto id : job.reservation->workers) {
    auto& worker = *timeline_.find(id);
    timeline_.book(*job.shape, worker, job.booked_from, until, sign);
    worker.gpus.reserve(job.id(), job.shape->request.each.gpus_milli, job.booked_from, until, sign);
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

void Backlog::release_all() {
  if (!reserved_.empty()) release_from(reserved_.begin()->first);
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

void Backlog::release_too_late(TimePoint now) {
  const auto first = std::ranges::find_if(reserved_, [&](const auto& entry) {
    const auto& job = *entry.second;
    return std::ranges::any_of(job.reservation->workers, [&](WorkerId id) {
      return !timeline_.could_hold(*timeline_.find(id), *job.shape, std::max(job.booked_from, now));
    });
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
