#include "core/policy/view.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rota::policy {

void View::on_new_plugin(const Settings& settings, bool follows_tasks) {
  task_events_.begin(follows_tasks, allocations_);
  timeline_.matcher().set_placement(static_cast<Placement>(settings.number("placement")));
  backlog_.reservations().drop_all();
  backlog_.drop_optional_indexes();
  freed_ = true;
}

void View::on_ready(const Ready::Job& job, Serial offer) {
  JobEntry entry{.order_key = {.priority = job.priority, .submitted = job.submitted, .job = job.id},
                 .may_be_successor = job.may_be_successor,
                 .inputs = job.inputs,
                 .offer = offer,
                 .facts = job.facts,
                 .ready_since = event_time_};
  if (!job.failed_on.empty() || job.is_resized) {
    const auto& each = job.request.each;
    const auto size = job.is_resized ? fmt::format("{} {} {} {}", each.cpus_milli, each.gpus_milli,
                                                   each.mem_bytes, job.request.limit.count())
                                     : "";
    const auto hash = std::hash<std::string>{}(join_words(job.failed_on) + size);
    entry.order_key.group = static_cast<std::uint32_t>(hash) | 1U;
    entry.may_be_successor = false;
    entry.failed_on = share(job.failed_on);
  }
  // Only a job's first offer has its table, and without that only the shared inputs are known.
  if (job.inputs && !job.inputs->table) {
    const auto* known = backlog_.find(job.id);
    if (known != nullptr && known->entry.inputs) entry.inputs = known->entry.inputs;
  }
  backlog_.add(entry, job.request, job.tasks);
}

bool View::on_dependencies(const DependencyNews& news) {
  prerequisites_.on_news(news, allocations_);
  const auto released = prerequisites_.take_released(event_time_);
  free_room(released);
  return !released.empty() || !news.links.empty();
}

void View::on_event(const WorkerChanged& event) {
  const auto& workers = timeline_.workers();
  const auto* known = workers.find(event.worker);
  const bool is_resized =
      known != nullptr && (known->capacity != event.capacity || known->gpu_ids != event.gpus);
  if (!event.open || is_resized) {
    backlog_.reservations().drop_from(event.worker);
    preemptions_.drop_promises_on(event.worker);
  }
  if (is_resized) allocations_.resize_worker(event);
  timeline_.update_worker(event);
  if (event.open) freed_ = true;
  workers_changed_ = true;
}

void View::on_event(const WorkerGone& event) {
  backlog_.reservations().drop_from(event.worker);
  preemptions_.drop_promises_on(event.worker);
  allocations_.remove_parts_on(event.worker);
  input_locations_.forget(event.worker);
  timeline_.remove_worker(event.worker);
  workers_changed_ = true;
}

void View::on_event(const Allocated& event) {
  const auto& attempt = event.attempt;
  successors_.settle(attempt.id, Successors::Fate::started);
  const auto until = after(attempt.start, attempt.request.planned());
  const auto* before = allocations_.find(attempt.id);
  if (before != nullptr) {
    // The task is known, so its limit, its size or its priority has changed.
    const bool takes_more = until > before->until || !before->shape->request.holds(attempt.request);
    if (takes_more) backlog_.reservations().drop_all();
    freed_ = true;
    workers_changed_ = workers_changed_ || before->lasts;
    preemptions_.on_ended(attempt.id, *before);
  }
  const bool lasts = attempt.lease == LeaseKind::fixed && until == never;
  if (lasts) workers_changed_ = true;
  Allocation allocation{
      .job = {.order_key = {.priority = attempt.priority, .job = attempt.task.job},
              .facts = attempt.facts},
      .position = attempt.task.position,
      .shape = &timeline_.shapes().acquire(attempt.request),
      .parts = attempt.parts,
      .start = attempt.start,
      .until = until,
      .lasts = lasts};
  if (before == nullptr || before->has_ended) {
    on_started(attempt.id, std::move(allocation));
  } else {
    preemptions_.on_started(attempt.id, allocation);
    allocations_.add(attempt.id, std::move(allocation));
  }
}

void View::on_started(AttemptId attempt, Allocation allocation) {
  task_events_.on_started(attempt, allocation);
  preemptions_.on_started(attempt, allocation);
  allocations_.add(attempt, std::move(allocation));
}

void View::on_ended(AttemptId attempt, const Allocation& task, Duration ran,
                    std::optional<Ending> ending) {
  if (task.has_ended) return;
  task_events_.on_ended(attempt, task, ran, ending);
  preemptions_.on_ended(attempt, task);
}

void View::on_event(const Freed& event) {
  const auto* allocation = allocations_.find(event.attempt);
  if (allocation == nullptr) return;
  // A worker that fails its tasks quickly must not be given a queue of more.
  if (!event.has_failed && !is_lease_request(allocation->task().job))
    successors_.on_task_ended(*allocation, event.ran);
  if (allocation->lasts) workers_changed_ = true;
  on_ended(event.attempt, *allocation, event.ran, event.ending);
  const auto job = allocation->task().job;
  if (prerequisites_.keep_room(event.attempt, job, backlog_.first(), event_time_,
                               event.keeps_turn ? &allocation->job.order_key : nullptr)) {
    allocations_.mark_ended(event.attempt);
    return;
  }
  allocations_.remove(event.attempt);
  freed_ = true;
}

void View::on_event(const Spared& event) {
  preemptions_.on_spared(event);
  freed_ = true;
}

void View::on_event(const Avoided& event) {
  backlog_.on_avoided(event);
  avoidance_changed_ = true;
  freed_ = true;
  if (event.job == every_job) {
    workers_changed_ = true;
    failing_workers_changed_ = true;
  }
}

void View::on_event(const DiskCrowded& event) {
  timeline_.set_disk_crowded(event.worker, event.is_crowded);
  if (event.is_crowded) {
    backlog_.reservations().drop_from(event.worker);
  } else {
    // A job that needs this worker had no slot, so later jobs may have reserved its other workers.
    backlog_.reservations().drop_all();
  }
  freed_ = true;
}

void View::on_event(const Refused& event) {
  using Fate = Successors::Fate;
  successors_.settle(event.attempt, event.still_ready ? Fate::ready_again : Fate::withdrawn);
  const auto* allocation = allocations_.find(event.attempt);
  if (allocation == nullptr) return;
  if (event.still_ready)
    backlog_.add(allocation->job, allocation->request(), TaskSet::of(allocation->position));
  on_ended(event.attempt, *allocation, {}, Ending::unstarted);
  allocations_.remove(event.attempt);
  freed_ = true;
}

void View::on_event(const Cached& event) { input_locations_.on_news(event.worker, event.news); }

void View::on_event(const LeaseRequests& event) {
  for (const auto job : event.withdrawn) backlog_.withdraw(job, {0, max_tasks_per_job});
  for (const auto& job : event.added) on_ready(job, /*offer=*/0);
}

void View::free_room(const std::vector<AttemptId>& attempts) {
  for (const auto attempt : attempts) {
    // An attempt that was taken as lost may have been found running meanwhile.
    const auto* allocation = allocations_.find(attempt);
    if (allocation != nullptr && allocation->has_ended) allocations_.remove(attempt);
  }
  if (!attempts.empty()) freed_ = true;
}

void View::begin_pass(TimePoint now) {
  auto& reservations = backlog_.reservations();
  backlog_.erase_emptied();
  timeline_.begin_pass(now);
  free_room(prerequisites_.take_released(now));
  if (allocations_.extend_overruns(now)) reservations.drop_all();

  const bool is_review_due = now >= timeline_.shapes().next_review();
  const bool reviews_shapes = std::exchange(workers_changed_, false) || is_review_due;
  if (reviews_shapes && timeline_.shapes().review_all()) backlog_.review_all();
  if (std::exchange(avoidance_changed_, false) || reviews_shapes || now >= next_avoidance_review_) {
    backlog_.review_avoidance();
    next_avoidance_review_ = now + std::chrono::minutes{1};
  }
  if (std::exchange(failing_workers_changed_, false) || timeline_.workers().has_ending_workers())
    reservations.drop_impossible();
  review_company();
  const auto promises = preemptions_.promises().size();
  if (const auto& entry = backlog_.foremost_entry())
    preemptions_.drop_promises_below(entry->priority);
  preemptions_.drop_lapsed();
  if (preemptions_.promises().size() < promises) freed_ = true;

  reservations.move_due_to_now();
  if (reservations.take_dropped()) freed_ = true;
  backlog_.set_depth(unlimited);
}

std::optional<OrderKey> View::review_company() {
  auto& shapes = timeline_.shapes();
  if (!shapes.has_company_changed()) return std::nullopt;
  const auto foremost = shapes.review_company() ? backlog_.review_company() : std::nullopt;
  backlog_.reservations().drop_impossible();
  return foremost;
}

TimePoint View::end_pass() {
  backlog_.erase_emptied();
  if (backlog_.first() == nullptr) return never;
  auto next = never;
  const auto consider = [&](TimePoint time) {
    if (time > timeline_.now()) next = std::min(next, time);
  };
  consider(backlog_.reservations().move_due_to_now());
  consider(allocations_.next_planned_end());
  consider(timeline_.shapes().next_review());
  consider(timeline_.claims().next_change());
  consider(prerequisites_.next_deadline());
  if (backlog_.has_avoiding_jobs()) consider(next_avoidance_review_);
  return next;
}

void View::check_invariants() const {
  timeline_.check_invariants();
  backlog_.check_invariants();
  allocations_.check_invariants();
  prerequisites_.check_invariants();
  successors_.check_invariants();
  preemptions_.check_invariants();
  input_locations_.check_invariants();
  check_bookings();
  check_shape_users();
}

void View::check_bookings() const {
  struct Sums {
    std::int64_t running_tasks = 0;
    std::int64_t cpus_milli = 0;
    std::int64_t reserved_tasks = 0;
  };
  const auto& workers = timeline_.workers();
  std::map<const WorkerView*, Sums> by_worker;
  std::int64_t endless_bookings = 0;
  for (const auto& [attempt, allocation] : allocations_.all()) {
    for (const auto& part : allocation.parts) {
      auto& sums = by_worker[&workers.at(part.worker)];
      ++sums.running_tasks;
      sums.cpus_milli += allocation.shape->request.each.cpus_milli;
      if (allocation.until == never) ++endless_bookings;
    }
  }
  for (const auto& [key, job] : backlog_.reserved()) {
    const auto add = [&, planned = job->shape->request.planned()](const Reservation& reservation) {
      for (const auto id : reservation.slot.workers) {
        by_worker[&workers.at(id)].reserved_tasks += reservation.tasks;
        if (after(reservation.from, planned) == never) endless_bookings += reservation.tasks;
      }
    };
    if (job->reservation) add(*job->reservation);
    for (const auto& reservation : job->later) add(reservation);
  }
  for (const auto& [key, promise] : preemptions_.promises()) {
    for (const auto id : promise.slot.workers) {
      ++by_worker[&workers.at(id)].reserved_tasks;
      if (promise.until == never) ++endless_bookings;
    }
  }
  ROTA_ASSERT(workers.endless_bookings() == endless_bookings);
  for (const auto& worker : workers.all()) {
    const auto& sums = by_worker[worker.get()];
    std::int64_t running_tasks = 0;
    for (const auto& [shape, count] : worker->running) running_tasks += count;
    ROTA_ASSERT(running_tasks == sums.running_tasks);
    ROTA_ASSERT(worker->reserved_tasks == sums.reserved_tasks);
    ROTA_ASSERT(worker->resources.free().cpus_milli + sums.cpus_milli ==
                worker->capacity.cpus_milli);
  }
}

void View::check_shape_users() const {
  std::map<const Shape*, std::size_t> users;
  for (const auto& [attempt, allocation] : allocations_.all()) ++users[allocation.shape];
  for (const auto& [key, job] : backlog_.all()) {
    ++users[job.stated_shape];
    ++users[job.shape];
  }
  for (const auto& [key, promise] : preemptions_.promises()) ++users[promise.shape];
  const auto& shapes = timeline_.shapes().all();
  ROTA_ASSERT(users.size() == shapes.size());
  for (const auto& [request, shape] : shapes) ROTA_ASSERT(existing(users, &shape) == shape.users);
}

}  // namespace rota::policy
