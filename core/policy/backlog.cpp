#include "core/policy/backlog.hpp"

#include <algorithm>

namespace rota::policy {

WaitingJob& Backlog::add(const JobEntry& entry, const Request& request, const TaskSet& tasks) {
  auto& job = jobs_[{entry.order_key.job, entry.order_key.group}];
  if (entry.offer >= job.entry.offer) {
    if (job.stated_shape != nullptr &&
        (job.order_key() != entry.order_key || job.stated_shape->request != request)) {
      leave(job);
      release_shapes(job);
    }
    const auto since = job.has_tasks() ? job.entry.ready_since : entry.ready_since;
    job.entry = entry;
    job.entry.ready_since = since;
  }
  job.ready += tasks;
  if (job.stated_shape == nullptr) {
    job.stated_shape = &timeline_.shapes().acquire(request);
    job.shape = &ShapeTable::acquire(*job.stated_shape);
    if (avoidance_.concerns(job)) narrow(job);
  }
  if (request.rules && !request.rules->with.empty()) needing_company_.insert(job.key());
  if (!job.place && job.shape->placeable && job.has_tasks()) enter(job);
  leave_if_empty(job);
  return job;
}

void Backlog::release_shapes(WaitingJob& job) {
  timeline_.shapes().release(*std::exchange(job.shape, nullptr));
  timeline_.shapes().release(*std::exchange(job.stated_shape, nullptr));
}

void Backlog::narrow(WaitingJob& job) {
  const auto since = avoiding_since_.try_emplace(job.key(), never).first->second;
  auto& shape = avoidance_.acquire_shape_for(job, since);
  if (!avoidance_.concerns(job)) avoiding_since_.erase(job.key());
  if (&shape != job.shape) leave(job);
  timeline_.shapes().release(*std::exchange(job.shape, &shape));
}

void Backlog::on_avoided(const Avoided& news) {
  avoidance_.on_news(news);
  if (const auto* job = find(news.job)) avoiding_since_.try_emplace(job->key(), never);
}

void Backlog::review_avoidance() {
  for (auto next = avoiding_since_.begin(); next != avoiding_since_.end();) {
    auto& [key, since] = *next;
    ++next;  // The review may erase this job's entry.
    since = std::min(since, timeline_.now());
    review(existing(jobs_, key));
  }
}

WaitingJob* Backlog::find(const WaitingJob::Key& key) {
  const auto found = jobs_.find(key);
  return found == jobs_.end() ? nullptr : &found->second;
}

std::vector<WaitingJob*> Backlog::groups_of(JobId job) {
  std::vector<WaitingJob*> groups;
  if (auto* never_failed = find(job)) groups.push_back(never_failed);
  // Every other group holds retries. Those count as avoiding workers even if they only have another
  // size, and avoid none.
  for (auto retry = avoiding_since_.lower_bound({job, 1});
       retry != avoiding_since_.end() && retry->first.first == job; ++retry)
    groups.push_back(&existing(jobs_, retry->first));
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

void Backlog::leave_if_empty(WaitingJob& job) {
  if (job.has_tasks()) return;
  leave(job);
  emptied_.push_back(job.key());
}

void Backlog::erase_emptied() {
  for (const auto& key : emptied_) {
    // A job may be listed twice, or have got new tasks since.
    const auto found = jobs_.find(key);
    if (found == jobs_.end() || found->second.has_tasks()) continue;
    ROTA_ASSERT(!found->second.place && !found->second.has_reservations());
    release_shapes(found->second);
    needing_company_.erase(key);
    avoiding_since_.erase(key);
    jobs_.erase(found);
  }
  emptied_.clear();
}

bool Backlog::review(WaitingJob& job) {
  if (avoiding_since_.contains(job.key())) narrow(job);
  if (!job.shape->placeable) leave(job);
  if (job.place && job.is_filed_as_avoiding != job.shape->avoids_failing_workers) {
    remove_from_indexes(job);
    add_to_indexes(job);
  }
  const bool enters = job.shape->placeable && !job.place && job.has_tasks();
  if (enters) enter(job);
  return enters;
}

void Backlog::review_all() {
  for (auto& [key, job] : jobs_) review(job);
}

std::optional<OrderKey> Backlog::review_company() {
  std::optional<OrderKey> foremost;
  for (const auto& key : needing_company_) {
    auto& job = existing(jobs_, key);
    const bool has_entered = review(job);
    if (has_entered && (!foremost || job.order_key() < *foremost)) foremost = job.order_key();
  }
  return foremost;
}

ShapeIndex& Backlog::by_shape() {
  if (by_shape_) return *by_shape_;
  auto& index = by_shape_.emplace();
  for (const auto& [key, job] : order_) index.insert(*job);
  return index;
}

LineIndex& Backlog::by_line() {
  if (by_line_) return *by_line_;
  auto& index = by_line_.emplace();
  for (const auto& [key, job] : order_) index.insert(*job);
  return index;
}

std::vector<WaitingJob*> Backlog::take_arrivals() {
  std::vector<WaitingJob*> jobs;
  if (arrivals_) {
    for (const auto& key : *arrivals_) jobs.push_back(&existing(jobs_, key));
  } else {
    for (const auto& [key, job] : order_) jobs.push_back(job);
  }
  arrivals_.emplace();
  return jobs;
}

void Backlog::drop_optional_indexes() {
  by_shape_.reset();
  if (by_line_) by_line_->clear();
  by_line_.reset();
  arrivals_.reset();
}

void Backlog::add_to_indexes(WaitingJob& job) {
  job.is_filed_as_avoiding = job.shape->avoids_failing_workers;
  by_size_.insert(job);
  if (by_shape_) by_shape_->insert(job);
}

void Backlog::remove_from_indexes(const WaitingJob& job) {
  by_size_.erase(job);
  if (by_shape_) by_shape_->erase(job);
}

void Backlog::enter(WaitingJob& job) {
  ROTA_ASSERT(!job.place);
  const auto key = job.order_key();
  job.place = order_.emplace_hint(order_.end(), key, &job);
  add_to_indexes(job);
  if (arrivals_) arrivals_->insert(job.key());
  if (by_line_) by_line_->insert(job);
  if (is_before_mark(key)) ++before_mark_;
  reservations_.drop_from(key);
  if (!foremost_entry_ || key < *foremost_entry_) foremost_entry_ = key;
}

void Backlog::leave(WaitingJob& job) {
  reservations_.drop(job);
  if (!job.place) return;
  if (is_before_mark(job.order_key())) --before_mark_;
  if (mark_ == *job.place) ++mark_;
  remove_from_indexes(job);
  if (arrivals_) arrivals_->erase(job.key());
  if (by_line_) by_line_->erase(job);
  order_.erase(*job.place);
  job.place.reset();
}

WaitingJob* Backlog::next(const WaitingJob& job) const {
  const auto place = job.place ? std::next(*job.place) : order_.upper_bound(job.order_key());
  return place == order_.end() ? nullptr : place->second;
}

WaitingJob* Backlog::next_priority(const WaitingJob& job) const {
  const OrderKey last_of_priority{
      .priority = job.order_key().priority, .submitted = never, .job = JobId{UINT64_MAX}};
  const auto place = order_.upper_bound(last_of_priority);
  return place == order_.end() ? nullptr : place->second;
}

WaitingJob* Backlog::first_past_depth() {
  if (std::ssize(order_) <= depth_) return nullptr;
  std::advance(mark_, depth_ - before_mark_);
  before_mark_ = depth_;
  return mark_->second;
}

WaitingJob* Backlog::within_depth(WaitingJob* job) {
  if (job == nullptr || first_past_depth() == nullptr) return job;
  return is_before_mark(job->order_key()) ? job : nullptr;
}

WaitingJob* Backlog::next_to_fit(const WaitingJob& job, Also also) {
  auto& matcher = timeline_.matcher();
  const auto fits = [&matcher, also](Shape& shape) {
    return also.with_slot ? !matcher.has_no_slot(shape) : matcher.has_room_now(shape);
  };
  const auto is_stuck = [&matcher](Shape& shape) { return matcher.has_no_slot(shape); };
  // A search of the index costs a step for each class, so a short walk comes first and may be
  // enough.
  const WaitingJob* last = &job;
  for (auto steps = by_size_.classes() / 8 + 1; steps > 0; --steps) {
    auto* one = within_depth(next(*last));
    if (one == nullptr || one->reservation || (also.with_slot && also.without_slot) ||
        fits(*one->shape) || (also.without_slot && is_stuck(*one->shape))) {
      return one;
    }
    last = one;
  }
  const auto& key = last->order_key();
  const auto holder = reserved().upper_bound(key);
  auto* best = first_past_depth();
  if (holder != reserved().end() && (best == nullptr || holder->first < best->order_key()))
    best = holder->second;
  best = by_size_.first_behind(key, fits, SizeIndex::AlsoPasses::smaller, best);
  if (also.without_slot && timeline_.workers().endless_bookings() > 0) {
    best = by_size_.first_behind(key, is_stuck, SizeIndex::AlsoPasses::larger, best);
  }
  return within_depth(best);
}

void Backlog::check_invariants() const {
  std::size_t in_order = 0;
  std::size_t holders = 0;
  for (const auto& [key, job] : jobs_) {
    ROTA_ASSERT(job.key() == key && job.shape != nullptr && job.stated_shape != nullptr);
    ROTA_ASSERT(job.place.has_value() == (job.has_tasks() && job.shape->placeable));
    if (job.place) {
      ROTA_ASSERT((*job.place)->first == job.order_key() && (*job.place)->second == &job);
      ++in_order;
    }
    if (job.has_reservations()) ++holders;
    if (job.shape != job.stated_shape || job.entry.failed_on)
      ROTA_ASSERT(avoiding_since_.contains(key));
  }
  ROTA_ASSERT(in_order == order_.size() && in_order == by_size_.jobs());
  ROTA_ASSERT(!by_shape_ || in_order == by_shape_->jobs());
  if (by_shape_) by_shape_->check_invariants();
  ROTA_ASSERT(!by_line_ || in_order == by_line_->jobs());
  ROTA_ASSERT(std::distance(order_.begin(), Order::const_iterator{mark_}) == before_mark_);
  ROTA_ASSERT(holders == reserved().size());
  for (const auto& [key, since] : avoiding_since_) ROTA_ASSERT(jobs_.contains(key));
  for (const auto& key : needing_company_) ROTA_ASSERT(jobs_.contains(key));
  if (arrivals_) {
    for (const auto& key : *arrivals_) ROTA_ASSERT(existing(jobs_, key).place);
  }
  reservations_.check_invariants();
}

}  // namespace rota::policy
