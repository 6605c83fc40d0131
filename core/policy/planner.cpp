#include "core/policy/planner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/policy/shares.hpp"

namespace rota::policy {

void Planner::begin_afresh(const Settings& settings) {
  timeline_.set_placement(static_cast<Placement>(settings.number("placement")));
  disk_share_milli_ = settings.number("disk-share");
  backlog_.reservations().drop_all();
  backlog_.forget_shapes_and_arrivals();
  refusals_ = {};
  freed_ = true;
}

void Planner::on_ready(const Ready::Job& job, Serial serial) {
  JobEntry ticket{
      {job.priority, 0, job.submitted, job.id}, job.may_succeed, job.inputs, {}, serial};
  if (!job.failed_on.empty()) {
    const auto hash = std::hash<std::string>{}(join_words(job.failed_on));
    ticket.rank.group = static_cast<std::uint32_t>(hash) | 1U;
    ticket.may_succeed = false;
    ticket.failed_on = share(job.failed_on);
  }
  // Without its table, a task's own inputs go unrecognised, and only the shared ones count.
  if (const auto* known = job.inputs && !job.inputs->table ? backlog_.find(job.id) : nullptr;
      known != nullptr && known->ticket.inputs)
    ticket.inputs = known->ticket.inputs;
  backlog_.add(ticket, job.request, job.tasks);
}

void Planner::on_event(const WorkerChanged& event) {
  auto* known = timeline_.find(event.worker);
  const bool is_resized = known != nullptr && timeline_.capacity_of(*known) != event.capacity;
  if (!event.open || is_resized) backlog_.reservations().drop_from(event.worker);
  if (is_resized) allocations_.resize(*known, event.capacity);
  timeline_.update_worker(event);
  freed_ = freed_ || event.open;
  workers_changed_ = true;
}

void Planner::on_event(const WorkerGone& event) {
  backlog_.reservations().drop_from(event.worker);
  allocations_.strip(event.worker);
  holdings_.forget(event.worker);
  timeline_.remove_worker(event.worker);
  workers_changed_ = true;
}

void Planner::on_event(const Allocated& event) {
  const auto& attempt = event.attempt;
  successors_.settle(attempt.id, true, false);
  const auto until = after(attempt.start, attempt.request.planned());
  if (const auto* before = allocations_.find(attempt.id)) {
    // Its limit was raised, or it has grown.
    if (until > before->until || !before->shape->request.holds(attempt.request))
      backlog_.reservations().drop_all();
    freed_ = true;
  }
  auto& shape = timeline_.use(attempt.request);
  allocations_.add(attempt.id, {{{.job = attempt.task.job}},
                                attempt.task.position,
                                &shape,
                                attempt.parts,
                                until,
                                false,
                                {},
                                attempt.start});
  timeline_.drop(shape);
}

void Planner::on_event(const Freed& event) {
  const auto* entry = allocations_.find(event.attempt);
  if (entry == nullptr) return;
  // A worker that fails its tasks quickly must not be stocked with more.
  if (!event.has_failed) successors_.on_task_ended(*entry, event.ran);
  if (prerequisites_.keep_room(event.attempt, entry->task().job, backlog_.first(), event_time_))
    return;
  allocations_.remove(event.attempt);
  freed_ = true;
}

void Planner::free_room(const std::vector<AttemptId>& attempts) {
  for (const auto attempt : attempts) allocations_.remove(attempt);
  freed_ = freed_ || !attempts.empty();
}

bool Planner::on_dependencies(const DependencyNews& news) {
  prerequisites_.on_news(news, allocations_);
  const auto released = prerequisites_.take_released(event_time_);
  free_room(released);
  return !released.empty() || !news.links.empty();
}

void Planner::on_event(const Avoided& event) {
  backlog_.on_avoided(event);
  avoidance_changed_ = freed_ = true;
  if (event.job == every_job) workers_changed_ = failing_workers_changed_ = true;
}

void Planner::on_event(const DiskCrowded& event) {
  timeline_.set_disk_crowded(event.worker, event.is_crowded);
  backlog_.reservations().drop_from(event.worker);
  freed_ = true;
}

void Planner::on_event(const Refused& event) {
  successors_.settle(event.attempt, false, event.still_ready);
  const auto* entry = allocations_.find(event.attempt);
  if (entry == nullptr) return;
  if (event.still_ready) {
    backlog_.add(entry->ticket, entry->asked ? *entry->asked : entry->shape->request,
                 TaskSet::of(entry->position));
  }
  allocations_.remove(event.attempt);
  freed_ = true;
}

void Planner::on_event(const Cached& event) { holdings_.on_news(event.worker, event.news); }

bool Planner::run_pass(Strategy& strategy, TimePoint now) {
  now_ = now;
  backlog_.sweep();
  timeline_.set_now(now);
  timeline_.begin_pass();
  free_room(prerequisites_.take_released(now));
  if (allocations_.extend_overruns(now)) backlog_.reservations().drop_all();
  const bool has_aged = now >= timeline_.next_review();
  const bool has_changed = std::exchange(workers_changed_, false) || has_aged;
  if (has_changed && timeline_.review_shapes()) backlog_.review();
  if (std::exchange(avoidance_changed_, false) || has_changed || now >= next_avoidance_review_) {
    backlog_.review_avoidance();
    next_avoidance_review_ = now + std::chrono::minutes{1};
  }
  if (std::exchange(failing_workers_changed_, false) || has_aged)
    backlog_.reservations().drop_impossible();
  review_company();
  backlog_.reservations().slide();
  freed_ = backlog_.reservations().take_dropped() || freed_;
  next_pass_ = never;
  succession_ = Succession::none;
  backlog_.set_depth(unlimited);

  const auto attempt_before = draft_.last_attempt;
  again_ = overtaken_ = false;
  strategy.run_pass(*this);
  // Without a start, the next pass would see just what this one saw.
  const bool again = again_ && draft_.last_attempt != attempt_before;

  freed_ = freed_ && overtaken_;
  successors_.update(with_successors_ ? succession_ : Succession::none, draft_);
  backlog_.sweep();
  if (backlog_.first() != nullptr) {
    request_pass(backlog_.reservations().slide());
    request_pass(allocations_.next_planned_end());
    request_pass(timeline_.next_review());
    request_pass(prerequisites_.next_deadline());
    if (backlog_.has_avoiding_jobs()) request_pass(next_avoidance_review_);
  }
  return again && backlog_.first() != nullptr;
}

std::optional<OrderKey> Planner::review_company() {
  if (!timeline_.has_company_changed()) return std::nullopt;
  const auto foremost = timeline_.review_company() ? backlog_.review_company() : std::nullopt;
  backlog_.reservations().drop_impossible();
  return foremost;
}

void Planner::refuse(const Waiting& job, std::string_view why) {
  refusals_ = {refusals_.count + 1, fmt::format("job {}: {}", raw(job.id()), why)};
}

bool Planner::is_possible(const Waiting& job, const Slot& slot) {
  if (!job.has_tasks()) {
    refuse(job, "it has no task left to start");
  } else if (!timeline_.is_possible(*job.shape, slot)) {
    refuse(job,
           "the slot needs a start and, for each node, another open worker that is large enough, "
           "is allowed and lasts");
  } else {
    return true;
  }
  return false;
}

bool Planner::move_near_inputs(const Waiting& job, Slot& slot,
                               const InputLocations::WorkerTest& is_wanted) const {
  if (!job.ticket.inputs || slot.workers.size() != 1 || slot.start > now_) return false;
  const auto& rules = *job.shape->request.rules;
  auto& chosen = slot.workers[0];
  const auto preference = rules.preference(timeline_.find(chosen)->labels);
  const auto better = holdings_.best_for(job, chosen, [&](WorkerId id) {
    const auto* worker = timeline_.find(id);
    return worker != nullptr && timeline_.has_room_now(*worker, *job.shape) &&
           rules.preference(worker->labels) >= preference && (!is_wanted || is_wanted(id));
  });
  chosen = better.value_or(chosen);
  return better || holdings_.has_any_for(job, chosen);
}

bool Planner::reserve(Waiting& job, const Slot& slot) {
  if (!is_possible(job, slot)) return false;
  backlog_.reservations().reserve_next(job, slot);
  return true;
}

std::optional<std::vector<Part>> Planner::check_start(Waiting& job, const Slot& slot,
                                                      std::optional<std::uint32_t> gpu) {
  if (!is_possible(job, slot)) return std::nullopt;
  auto parts = timeline_.parts_on(*job.shape, slot);
  if (!parts) {
    // The plan may promise room that is not free yet: that is no fault.
    const bool is_due = job.has_reservation([&](const Reservation& reservation) {
      return reservation.from <= now_ && reservation.slot.workers == slot.workers;
    });
    if (!is_due && !timeline_.plan_has_room(*job.shape, slot))
      refuse(job, "its workers have no room for it");
    return std::nullopt;
  }
  if (gpu) {
    auto& part = parts->front();
    part.gpus = {*gpu};
    if (!timeline_.find(part.worker)->ledger.can_take(job.shape->request.each, part.gpus)) {
      refuse(job, "it does not fit on that one GPU");
      return std::nullopt;
    }
  }
  if (successors_.must_recall(job, draft_)) {
    timeline_.fence(slot, job.id());  // The room is this job's, as soon as its task is back.
    return std::nullopt;
  }
  return parts;
}

bool Planner::start(Waiting& job, const Slot& slot, std::optional<std::uint32_t> gpu) {
  auto parts = check_start(job, slot, gpu);
  if (!parts) return false;
  backlog_.reservations().advance(job);
  propose(job, slot, job.ready.front(), std::move(*parts));
  follow_starts(job);
  return true;
}

bool Planner::start_later_task(Waiting& job, const Slot& slot, std::uint32_t nth) {
  auto parts = timeline_.parts_on(*job.shape, slot);
  if (!parts || job.lent > 0) return false;
  propose(job, slot, job.ready.first(nth + 1).ranges().back().end - 1, std::move(*parts));
  return true;
}

void Planner::propose(Waiting& job, const Slot& slot, Position position, std::vector<Part> parts) {
  const bool backfilled = backlog_.first() != &job || position != job.ready.front();
  const TaskId task{job.id(), position};
  const auto attempt = draft_.next_attempt();
  job.ready.erase(position);
  backlog_.leave_if_empty(job);
  const auto& request = job.stated->request;
  const auto until = after(now_, request.planned());
  for (auto& part : parts) {
    const auto& worker = *timeline_.find(part.worker);
    worker.gpus.spare_reservations(part.gpus, worker.ledger.gpus(), request.each.gpus_milli, now_,
                                   until);
  }
  Allocations::Entry entry{job.ticket, task.position, job.stated, parts, until, false, {}, now_};
  std::optional<Footprint> granted;
  if (request.guess_mem || request.guess_disk) {
    granted = share_on(slot, request, timeline_, holdings_, disk_share_milli_);
    entry.asked = share(request);
    entry.shape = &timeline_.use(granted->given_to(request));
  }
  auto& shape = *entry.shape;
  allocations_.add(attempt, std::move(entry));
  if (granted) timeline_.drop(shape);
  draft_.proposal.placements.push_back(
      {attempt, task, std::move(parts), backfilled, false, granted});
}

void Planner::follow_starts(const Waiting& job) {
  if (!timeline_.has_company_changed()) return;
  again_ = true;
  const auto entered = review_company();
  overtaken_ = overtaken_ || (entered && *entered < job.ticket.rank);
}

void Planner::request_pass(TimePoint time) {
  if (time > now_) {
    next_pass_ = std::min(next_pass_, time);
  } else {
    again_ = true;
  }
}

}  // namespace rota::policy
