#include "core/policy/planner.hpp"

#include <algorithm>

namespace rota {
namespace {

constexpr Rank foremost{std::numeric_limits<std::int32_t>::max(), JobId{}};

}  // namespace

void Planner::begin_epoch(std::uint64_t epoch, Placement placement) {
  draft_.last_attempt = attempt_id(epoch, 0);
  timeline_.set_placement(placement);
}

void Planner::on_ready(const Ready::Job& job) {
  backlog_.suspect_empty(backlog_.add({{job.priority, job.id}, job.submitted, job.may_succeed},
                                      job.request, job.tasks));
}

void Planner::on_withdrawn(JobId job, const TaskSet& tasks) {
  if (auto* waiting = backlog_.find(job)) {
    waiting->ready -= tasks;
    backlog_.suspect_empty(*waiting);
  }
}

void Planner::on_event(const WorkerChanged& event) {
  if (!event.open) backlog_.release_from(event.worker);
  timeline_.update_worker(event.worker, event.capacity, event.open);
  freed_ = freed_ || event.open;
  workers_changed_ = true;
}

void Planner::on_event(const WorkerGone& event) {
  backlog_.release_from(event.worker);
  allocations_.strip(event.worker);
  timeline_.remove_worker(event.worker);
  workers_changed_ = true;
}

void Planner::on_event(const Allocated& event) {
  const auto& attempt = event.attempt;
  successors_.settle(attempt.id, true, false);
  const auto until = after(attempt.start, attempt.request.planned());
  if (const auto* before = allocations_.find(attempt.id)) {
    if (until > before->until) backlog_.release_from(foremost);  // Its limit was raised.
    freed_ = true;
  }
  auto& shape = timeline_.use(attempt.request);
  allocations_.add(attempt.id, {{}, attempt.task.position, &shape, attempt.parts, until});
  timeline_.drop(shape);
}

void Planner::on_event(const Freed& event) {
  if (const auto* entry = allocations_.find(event.attempt)) {
    successors_.on_task_ended(*entry, event.ran);
    allocations_.remove(event.attempt);
    freed_ = true;
  }
}

void Planner::on_event(const Refused& event) {
  successors_.settle(event.attempt, false, event.still_ready);
  const auto* entry = allocations_.find(event.attempt);
  if (entry == nullptr) return;
  if (event.still_ready) {
    backlog_.add(entry->ticket, entry->shape->request, TaskSet::of(entry->position));
  }
  allocations_.remove(event.attempt);
  freed_ = true;
}

Proposal Planner::run_pass(Strategy& strategy, TimePoint now) {
  now_ = now;
  backlog_.sweep();
  if (std::exchange(workers_changed_, false) && timeline_.review_shapes()) backlog_.review();
  if (allocations_.extend_overruns(now)) backlog_.release_from(foremost);
  backlog_.slide_reservations(now);
  freed_ = backlog_.take_dropped() || freed_;
  timeline_.begin_pass(now);
  next_pass_ = never;
  succession_ = Succession::none;

  strategy.run_pass(*this);

  freed_ = false;
  successors_.update(succession_, draft_);
  backlog_.sweep();
  if (backlog_.first() != nullptr) {
    request_pass(backlog_.slide_reservations(now));
    request_pass(allocations_.next_planned_end());
  }
  return std::exchange(draft_.proposal, {});
}

bool Planner::reserve(Waiting& job, const Slot& slot) {
  if (!job.has_tasks() || !timeline_.is_possible(*job.shape, slot)) return false;
  backlog_.reserve(job, slot, now_);
  return true;
}

bool Planner::start(Waiting& job, const Slot& slot) {
  if (!job.has_tasks() || !timeline_.is_possible(*job.shape, slot)) return false;
  auto parts = timeline_.parts_on(*job.shape, slot);
  if (!parts) return false;
  if (successors_.must_recall(job, draft_)) {
    timeline_.fence(slot);  // The room is this job's, as soon as its task is back.
    return false;
  }
  const bool backfilled = backlog_.first() != &job;
  const TaskId task{job.ticket.rank.job, job.ready.front()};
  const auto attempt = draft_.next_attempt();
  backlog_.release(job);
  job.ready.erase(task.position);
  if (job.ready.empty()) backlog_.suspect_empty(job);
  allocations_.add(attempt, {job.ticket, task.position, job.shape, *parts,
                             after(now_, job.shape->request.planned())});
  draft_.proposal.placements.push_back({attempt, task, std::move(*parts), backfilled, false});
  return true;
}

void Planner::request_pass(TimePoint time) {
  if (time > now_) next_pass_ = std::min(next_pass_, time);
}

}  // namespace rota
