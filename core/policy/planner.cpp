#include "core/policy/planner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/policy/shares.hpp"

namespace rota::policy {

void Planner::on_new_plugin(const Settings& settings) {
  disk_share_milli_ = settings.number("disk-share");
  refusals_ = {};
}

void Planner::set_yielding(bool is_yielding) {
  if (!std::exchange(is_yielding_, is_yielding) && is_yielding) backlog().reservations().drop_all();
}

bool Planner::run_pass(Strategy& strategy, TimePoint now) {
  view_.begin_pass(now);
  succession_ = Succession::none;
  next_pass_ = never;
  wants_another_pass_ = false;
  is_overtaken_ = false;

  const auto attempt_before = proposal_.latest_attempt();
  auto& preemptions = view_.preemptions();
  if (!preemptions.promises().empty())
    preemptions.start_promised([&](WaitingJob& job, const Slot& slot) { return start(job, slot); });
  std::erase_if(wants_to_preempt_since_,
                [&](const auto& entry) { return backlog().groups_of(entry.first).empty(); });
  strategy.run_pass(*this);
  // Without a start, another pass would see just what this one saw.
  const bool has_started_a_task = proposal_.latest_attempt() != attempt_before;

  // A walk that was cut short has not offered the freed room to every job.
  if (!is_overtaken_) view_.clear_freed();
  const bool may_queue = with_successors_ && !is_yielding_ && preemptions.promises().empty();
  view_.successors().update(may_queue ? succession_ : Succession::none, proposal_);
  next_pass_ = std::min(next_pass_, view_.end_pass());
  return wants_another_pass_ && has_started_a_task && backlog().first() != nullptr;
}

void Planner::refuse(const WaitingJob& job, std::string_view why) {
  ++refusals_.count;
  refusals_.latest = fmt::format("job {}: {}", raw(job.id()), why);
}

bool Planner::check_slot(const WaitingJob& job, const Slot& slot) {
  if (!job.has_tasks()) {
    refuse(job, "it has no task left to start");
    return false;
  }
  if (!timeline().matcher().is_possible(*job.shape, slot)) {
    refuse(job,
           "the slot needs a start and, for each node, another open worker that is large enough, "
           "is allowed and lasts");
    return false;
  }
  return true;
}

bool Planner::move_near_inputs(const WaitingJob& job, Slot& slot,
                               const Matcher::WorkerTest& is_wanted) const {
  if (!job.entry.inputs || slot.workers.size() != 1 || slot.start > now()) return false;
  const auto& workers = view_.timeline().workers();
  const auto& rules = *job.shape->request.rules;
  auto& chosen = slot.workers[0];
  const auto preference = rules.preference(workers.at(chosen).labels);
  const auto is_as_good = [&](WorkerId id) {
    const auto* worker = workers.find(id);
    return worker != nullptr && view_.timeline().matcher().has_room_now(*worker, *job.shape) &&
           rules.preference(worker->labels) >= preference && (!is_wanted || is_wanted(id));
  };
  const auto& locations = view_.input_locations();
  if (const auto better = locations.best_for(job, chosen, is_as_good)) {
    chosen = *better;
    return true;
  }
  return locations.has_any_for(job, chosen);
}

bool Planner::reserve(WaitingJob& job, const Slot& slot) {
  if (!check_slot(job, slot) || is_yielding_) return false;
  backlog().reservations().reserve_next(job, slot);
  return true;
}

std::optional<std::vector<Part>> Planner::check_start(WaitingJob& job, const Slot& slot,
                                                      std::optional<std::uint32_t> gpu) {
  if (!check_slot(job, slot)) return std::nullopt;
  const auto& matcher = timeline().matcher();
  auto parts = matcher.parts_on(*job.shape, slot);
  if (!parts) {
    // The plan may promise room that is not free yet, and that is not the strategy's fault.
    const bool is_due = job.any_reservation([&](const Reservation& reservation) {
      return reservation.from <= now() && reservation.slot.workers == slot.workers;
    });
    if (!is_due && !matcher.plan_has_room(*job.shape, slot))
      refuse(job, "its workers have no room for it");
    return std::nullopt;
  }
  if (gpu) {
    auto& part = parts->front();
    part.gpus = {*gpu};
    const auto& worker = timeline().workers().at(part.worker);
    if (!worker.resources.can_take(job.shape->request.each, part.gpus)) {
      refuse(job, "it does not fit on that one GPU");
      return std::nullopt;
    }
  }
  auto& successors = view_.successors();
  if (successors.recall_if_needed(job, proposal_) ||
      successors.recall_for_room(job.stated_shape->request, slot, proposal_)) {
    // The room belongs to this job as soon as the queued tasks are back, so no other job may take
    // it.
    timeline().claims().fence(slot, job.id());
    return std::nullopt;
  }
  return parts;
}

bool Planner::start(WaitingJob& job, const Slot& slot, std::optional<std::uint32_t> gpu) {
  auto parts = check_start(job, slot, gpu);
  if (!parts) return false;
  backlog().reservations().advance(job);
  propose(job, slot, job.ready.front(), std::move(*parts));
  follow_starts(job);
  return true;
}

bool Planner::start_later_task(WaitingJob& job, const Slot& slot, std::uint32_t nth) {
  auto parts = timeline().matcher().parts_on(*job.shape, slot);
  if (!parts || job.queued > 0 ||
      view_.successors().recall_for_room(job.stated_shape->request, slot, proposal_))
    return false;
  const Position position = job.ready.first(nth + 1).ranges().back().end - 1;
  propose(job, slot, position, std::move(*parts));
  return true;
}

void Planner::propose(WaitingJob& job, const Slot& slot, Position position,
                      std::vector<Part> parts) {
  const bool backfilled = backlog().first() != &job || position != job.ready.front();
  job.ready.erase(position);
  backlog().leave_if_empty(job);

  const auto& request = job.stated_shape->request;
  const auto until = after(now(), request.planned());
  for (auto& part : parts) {
    const auto& worker = timeline().workers().at(part.worker);
    worker.gpus.spare_reservations(part.gpus, worker.resources.gpus(), request.each.gpus_milli,
                                   now(), until);
  }
  Allocation allocation{
      .job = job.entry, .position = position, .parts = parts, .start = now(), .until = until};
  std::optional<Footprint> granted;
  if (request.guess_mem || request.guess_disk) {
    granted = share_on(slot, request, timeline(), view_.input_locations(), disk_share_milli_);
    allocation.stated_request = share(request);
    allocation.shape = &timeline().shapes().acquire(granted->given_to(request));
  } else {
    allocation.shape = &ShapeTable::acquire(*job.stated_shape);
  }
  const auto attempt = proposal_.place({.task = allocation.task(),
                                        .parts = std::move(parts),
                                        .backfilled = backfilled,
                                        .granted = granted});
  view_.on_started(attempt, std::move(allocation));
}

std::string_view Planner::fault_in_preemption(WaitingJob& job, const Slot& slot,
                                              const std::vector<AttemptId>& victims) {
  auto& preemptions = view_.preemptions();
  if (preemptions.promises().count(job.order_key()) >= job.tasks())
    return "room is being cleared for each of its tasks already";
  if (timeline().matcher().has_room_now(*job.shape)) return "it needs no preemption to start";
  if (!std::ranges::all_of(
          victims, [&](AttemptId one) { return preemptions.may_stop(job, one, slot.workers); }))
    return "it may stop only preemptible tasks of a lower priority, on the workers that it takes";
  if (!preemptions.fits_without(job, slot.workers, victims))
    return "it would have no room even without those tasks";
  for (const auto victim : victims) {
    auto others = victims;
    std::erase(others, victim);
    if (preemptions.fits_without(job, slot.workers, others))
      return "it would stop more tasks than it needs";
  }
  return {};
}

bool Planner::has_parent_had_its_turn(JobId job) {
  constexpr Duration time_for_a_grant = std::chrono::milliseconds{250};
  if (!is_elastic_) return true;
  // A request for a lease gets a new id whenever the child's wishes change.
  if (is_lease_request(job)) return true;
  const auto due = wants_to_preempt_since_.try_emplace(job, now()).first->second + time_for_a_grant;
  if (due > now()) request_pass(due);
  return due <= now();
}

bool Planner::preempt(WaitingJob& job, const Slot& slot, std::vector<AttemptId> victims) {
  if (!check_slot(job, slot)) return false;
  if (const auto fault = fault_in_preemption(job, slot, victims); !fault.empty()) {
    refuse(job, fault);
    return false;
  }
  auto& preemptions = view_.preemptions();
  if (victims.empty() && preemptions.stopping_on(slot.workers).empty()) return false;
  // The job's successors may yet start in the room of short tasks.
  if (view_.successors().recall_if_needed(job, proposal_) || !has_parent_had_its_turn(job.id()))
    return false;
  preemptions.promise(job, slot, victims);
  Proposal::Preemption preemption{.job = job.id(),
                                  .victims = std::move(victims),
                                  .task = job.ready.empty() ? 0 : job.ready.front()};
  for (const auto worker : slot.workers) {
    preemption.workers.push_back(worker);
    preemption.free.push_back(timeline().workers().at(worker).resources.free());
  }
  proposal_.preempt(std::move(preemption));
  return true;
}

void Planner::follow_starts(const WaitingJob& job) {
  if (!timeline().shapes().has_company_changed()) return;
  wants_another_pass_ = true;
  const auto entered = view_.review_company();
  if (entered && *entered < job.order_key()) is_overtaken_ = true;
}

void Planner::request_pass(TimePoint time) {
  if (time > now()) {
    next_pass_ = std::min(next_pass_, time);
  } else {
    wants_another_pass_ = true;
  }
}

}  // namespace rota::policy
