#include "core/policy/backlog.hpp"

#include <algorithm>

namespace rota::policy {

Waiting& Backlog::add(const JobEntry& ticket, const Request& request, const TaskSet& tasks) {
  auto& job = jobs_[{ticket.rank.job, ticket.rank.group}];
  if (ticket.offer >= job.ticket.offer) {
    if (job.stated != nullptr &&
        (job.ticket.rank != ticket.rank || job.stated->request != request)) {
      leave(job);
      drop_shapes(job);
    }
    job.ticket = ticket;
  }
  job.ready += tasks;
  if (job.stated == nullptr) {
    job.shape = job.stated = &timeline_.use(request);
    ++job.shape->users;
    if (avoidance_.concerns(job)) narrow(job);
  }
  if (request.rules && !request.rules->with.empty()) companions_.insert(job.key());
  if (!job.place && job.shape->placeable && job.has_tasks()) enter(job);
  leave_if_empty(job);
  return job;
}

void Backlog::drop_shapes(Waiting& job) {
  timeline_.drop(*std::exchange(job.shape, nullptr));
  timeline_.drop(*std::exchange(job.stated, nullptr));
}

void Backlog::narrow(Waiting& job) {
  auto& shape = avoidance_.shape_for(job, avoiding_.try_emplace(job.key(), never).first->second);
  if (!avoidance_.concerns(job)) avoiding_.erase(job.key());
  if (&shape != job.shape) leave(job);
  timeline_.drop(*std::exchange(job.shape, &shape));
}

void Backlog::on_avoided(const Avoided& news) {
  avoidance_.on_news(news);
  if (const auto* job = find(news.job)) avoiding_.try_emplace(job->key(), never);
}

void Backlog::review_avoidance() {
  for (auto entry = avoiding_.begin(); entry != avoiding_.end();) {
    auto& [key, since] = *entry++;  // The review may remove it.
    since = std::min(since, timeline_.now());
    review(jobs_.at(key));
  }
}

Waiting* Backlog::find(const Waiting::Key& key) {
  const auto found = jobs_.find(key);
  return found == jobs_.end() ? nullptr : &found->second;
}

std::vector<Waiting*> Backlog::groups_of(JobId job) {
  std::vector<Waiting*> groups;
  if (auto* rest = find(job)) groups.push_back(rest);
  for (auto entry = avoiding_.lower_bound({job, 1});
       entry != avoiding_.end() && entry->first.first == job; ++entry)
    groups.push_back(find(entry->first));
  std::ranges::reverse(groups);
  return groups;
}

void Backlog::withdraw(JobId job, const TaskSet& tasks) {
  for (auto* group : groups_of(job)) {
    group->ready -= tasks;
    if (group->has_tasks()) reservations_.keep_only(*group, group->tasks());
    leave_if_empty(*group);
  }
}

void Backlog::leave_if_empty(Waiting& job) {
  if (job.has_tasks()) return;
  leave(job);
  emptied_.push_back(job.key());
}

void Backlog::sweep() {
  for (const auto& key : emptied_) {
    const auto found = jobs_.find(key);
    if (found == jobs_.end() || found->second.has_tasks()) continue;
    drop_shapes(found->second);
    companions_.erase(key);
    avoiding_.erase(key);
    jobs_.erase(found);
  }
  emptied_.clear();
}

bool Backlog::review(Waiting& job) {
  if (avoiding_.contains(job.key())) narrow(job);
  if (!job.shape->placeable) leave(job);
  const bool enters = job.shape->placeable && !job.place && job.has_tasks();
  if (enters) enter(job);
  return enters;
}

void Backlog::review() {
  for (auto& [id, job] : jobs_) review(job);
}

std::optional<OrderKey> Backlog::review_company() {
  std::optional<OrderKey> foremost;
  for (const auto& key : companions_) {
    auto& job = jobs_.at(key);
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
    for (const auto& key : *arrivals_) jobs.push_back(find(key));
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
  if (arrivals_) arrivals_->insert(job.key());
  if (is_before_mark(rank)) ++before_mark_;
  reservations_.drop_from(rank);
  if (!foremost_entry_ || rank < *foremost_entry_) foremost_entry_ = rank;
}

void Backlog::leave(Waiting& job) {
  reservations_.drop(job);
  if (!job.place) return;
  if (is_before_mark(job.ticket.rank)) --before_mark_;
  if (mark_ == *job.place) ++mark_;
  index_.erase(job);
  if (by_shape_) by_shape_->erase(job);
  if (arrivals_) arrivals_->erase(job.key());
  order_.erase(*job.place);
  job.place.reset();
}

Waiting* Backlog::next(const Waiting& job) const {
  const auto place = job.place ? std::next(*job.place) : order_.upper_bound(job.ticket.rank);
  return place == order_.end() ? nullptr : place->second;
}

Waiting* Backlog::next_priority(const Waiting& job) const {
  const auto place = order_.upper_bound({job.ticket.rank.priority, 0, never, JobId{UINT64_MAX}});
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
  const auto holder = reserved().upper_bound(rank);
  auto* best = holder == reserved().end() ? nullptr : holder->second;
  best = index_.first_behind(rank, fits, SizeIndex::Also::shorter, best);
  if (also.without_slot && timeline_.has_endless_bookings()) {
    best = index_.first_behind(rank, is_stuck, SizeIndex::Also::longer, best);
  }
  return within_depth(best);
}

}  // namespace rota::policy
