#include "core/resource/attempts.hpp"

#include <algorithm>
#include <utility>

#include "core/model/assert.hpp"

namespace rota::resource {

using Phase = Allocation::Phase;

void Attempts::on_offer(Offer::Job& offered, Serial serial) {
  auto* job = ready_.add(offered, serial);
  if (job == nullptr) return;
  allocations_.for_each_of(offered.id, offered.tasks, [&](Allocation& allocation) {
    const auto position = allocation.attempt.task.position;
    if (allocation.discarded || allocation.attempt.number != job->attempt_number_of(position))
      return;
    job->take(position);
    allocation.withdrawn = false;
  });
}

void Attempts::start(Allocation& allocation, Program&& program, TimePoint now,
                     std::vector<TaskId> preempted) {
  ROTA_ASSERT(allocation.phase == Phase::awaiting_permit);
  auto& attempt = allocation.attempt;
  const auto& options = *program.options;
  for (auto& part : attempt.parts) {
    // Only this actor picks cores, so any that the policy has named are replaced.
    part.cores = attempt.request.pin ? allocations_.room_on(part.worker).pick_cores(attempt.request)
                                     : DeviceIds{};
  }
  allocation.was_checked = true;
  allocations_.book(allocation, now);
  // The policy does not know that the task is a child, nor how much memory it has got.
  if (attempt.is_lease()) news_.tell_policy(Allocated{attempt});
  health_.on_start(attempt, options.staging != nullptr, now);
  news_.count_start(attempt.backfilled ? StartKind::backfill : StartKind::in_order);
  const bool awaits_permit = !options.requeue;
  news_.attempt_started(attempt, awaits_permit, std::move(preempted));
  if (awaits_permit) {
    allocation.program = std::move(program);
  } else {
    allocation.phase = Phase::launched;
    workers_.launch(attempt, program);
  }
}

void Attempts::adopt(Allocation& allocation, TimePoint now) {
  allocation.phase = Phase::launched;
  allocations_.book(allocation, now);
  const auto& attempt = allocation.attempt;
  if (attempt.request.each.cpus_milli > 0) news_.tell_policy(Allocated{attempt});
  if (attempt.lease != LeaseKind::elastic && !allocation.discarded)
    news_.attempt_started(attempt, /*awaits_permit=*/false);
  // If it was to stop while it was queued, its worker has not been told so yet.
  const bool was_to_stop = std::exchange(allocation.stopping, false);
  if (was_to_stop || stopping_all_ || allocation.discarded) stop(allocation, now);
}

void Attempts::restore(Attempt&& attempt, TimePoint now) {
  auto& allocation = allocations_.add(std::move(attempt), Phase::launched);
  allocations_.book(allocation, now);
  news_.tell_policy(Allocated{allocation.attempt});
  const auto parts = allocation.attempt.parts;  // Ending a rank can drop its part.
  for (const auto& part : parts) {
    if (workers_.find(part.worker) == nullptr)
      end_rank(allocation, part.worker, {.outcome = Outcome::lost, .end = now}, now);
  }
}

void Attempts::stop(Allocation& allocation, TimePoint now) {
  if (allocation.phase == Phase::finished || allocation.stopping) return;
  allocation.stopping = true;
  allocations_.mark_changed(allocation.attempt);
  if (allocation.phase == Phase::awaiting_permit) {
    allocation.ranks.on_never_launched(now);
    finish(allocation, now);
  } else if (allocation.phase == Phase::launched) {
    const auto& attempt = allocation.attempt;
    if (attempt.is_preemptible() && allocation.is_booked) news_.tell_policy(Stopping{attempt.id});
    for (std::size_t rank = 0; rank < attempt.parts.size(); ++rank) {
      if (allocation.ranks.has_ended(rank)) continue;
      if (auto* orders = sessions_.find_orders(attempt.parts[rank].worker))
        order_stop(allocation, *orders);
    }
  }
}

void Attempts::order_stop(const Allocation& allocation, Orders& orders) {
  orders.stops.push_back(allocation.attempt.id);
  // The worker is told too, because it outlasts a restart of the scheduler.
  if (allocation.must_run_again) {
    orders.reruns.push_back(allocation.attempt.id);
  } else if (allocation.interruption) {
    orders.warned.push_back(allocation.attempt.id);
  }
}

void Attempts::interrupt(Allocation& allocation, Interruption why, TimePoint now) {
  if (allocation.phase != Phase::launched || allocation.stopping) return;
  allocation.interruption = why;
  stop(allocation, now);
}

void Attempts::apply(Allocation& allocation, const RunningChange& change, TimePoint now) {
  if (change.stop) stop(allocation, now);
  if (change.limit) set_limit(allocation, *change.limit);
  if (change.priority) set_priority(allocation, *change.priority);
  if (change.requeue == Requeue::always && allocation.phase == Phase::launched) {
    allocation.must_run_again = true;
    if (!allocation.interruption) allocation.interruption = {Interruption::Cause::requeued};
  }
  if (change.requeue) interrupt(allocation, {Interruption::Cause::requeued}, now);
  if (change.signal) signal(allocation, *change.signal);
}

void Attempts::signal(Allocation& allocation, Signal signal) {
  if (allocation.phase != Phase::launched) return;
  for (const auto& part : allocation.attempt.parts) {
    if (auto* orders = sessions_.find_orders(part.worker)) {
      orders->signals.emplace_back(allocation.attempt.id, signal);
    } else {
      allocation.unsent_signals.emplace_back(part.worker, signal);
    }
  }
}

void Attempts::repeat_orders(Allocation& allocation, WorkerId worker) {
  std::erase_if(allocation.unsent_signals, [&](const auto& unsent) {
    if (unsent.first != worker) return false;
    sessions_.orders_for(worker).signals.emplace_back(allocation.attempt.id, unsent.second);
    return true;
  });
  if (!allocation.stopping) return;
  order_stop(allocation, sessions_.orders_for(worker));
  // `Leases` then repeats its order about an orphan.
  allocations_.mark_changed(allocation.attempt);
}

void Attempts::set_stopping_all(bool stopping, TimePoint now) {
  stopping_all_ = stopping;
  if (!stopping) return;
  for (const auto& entry : allocations_.by_id()) stop(allocations_.at(entry.first), now);
}

void Attempts::set_limit(Allocation& allocation, Duration limit) {
  auto& attempt = allocation.attempt;
  if (allocation.phase == Phase::finished || attempt.lease == LeaseKind::elastic) return;
  attempt.request.limit = limit;
  allocations_.mark_changed(attempt);
  if (allocation.is_booked) news_.tell_policy(Allocated{attempt});
  for (const auto& part : attempt.parts) {
    if (auto* orders = sessions_.find_orders(part.worker))
      orders->limits.emplace_back(attempt.id, limit);
  }
}

void Attempts::set_priority(Allocation& allocation, std::int32_t priority) {
  auto& attempt = allocation.attempt;
  if (std::exchange(attempt.priority, priority) != priority && allocation.is_booked &&
      !attempt.is_lease())
    news_.tell_policy(Allocated{attempt});
}

void Attempts::correct_start(Allocation& allocation, TimePoint start) {
  allocation.attempt.start = start;
  allocation.start_was_corrected = true;
  allocations_.mark_changed(allocation.attempt);
  if (allocation.is_booked) news_.tell_policy(Allocated{allocation.attempt});
}

void Attempts::on_vacated(WorkerId worker, AttemptId id, TimePoint now) {
  auto* allocation = allocations_.find(id);
  if (allocation == nullptr || allocation->phase != Phase::launched) return;
  // The process of a lease is its child's command. The child's tasks may still use the room.
  if (allocation->attempt.is_lease()) {
    stop(*allocation, now);
    return;
  }
  if (std::ranges::count(allocation->vacated, worker) == 0) allocation->vacated.push_back(worker);
  release_if_vacated(*allocation, now);
}

const Allocation* Attempts::on_exit(WorkerId worker, const Report::Exit& exit, TimePoint now) {
  auto* allocation = allocations_.find(exit.attempt);
  if (allocation == nullptr) return nullptr;
  const bool was_running = allocation->phase == Phase::launched;
  if (was_running) end_rank(*allocation, worker, exit.result, now);
  // A part that has been dropped has no result to record, so its worker may forget it at once.
  if (allocation->attempt.part_on(worker) == nullptr)
    sessions_.orders_for(worker).recorded.push_back(exit.attempt);
  return was_running ? allocation : nullptr;
}

void Attempts::end_rank(Allocation& allocation, WorkerId worker, const Result& result,
                        TimePoint now) {
  if (allocation.phase == Phase::awaiting_permit) stop(allocation, now);
  if (allocation.phase != Phase::launched) return;
  const auto& attempt = allocation.attempt;
  const auto* part = attempt.part_on(worker);
  if (part == nullptr) return;
  const auto rank = static_cast<std::size_t>(part - attempt.parts.data());
  if (allocation.ranks.has_ended(rank)) return;

  const bool runs_command = attempt.lease == LeaseKind::fixed_with_command && rank == 0;
  const bool only_held_room = attempt.is_lease() && !runs_command && result.was_cut_short();
  const bool goes_on_without_it =
      only_held_room && !allocation.stopping && attempt.parts.size() > 1;
  allocations_.mark_changed(attempt);
  if (goes_on_without_it) {
    resizer_.drop_part(allocation, rank, now);
  } else if (only_held_room && attempt.lease == LeaseKind::fixed_with_command) {
    // The command's result is the attempt's, however the other parts end.
    allocation.ranks.on_end(rank, worker, {.end = result.end});
  } else {
    allocation.ranks.on_end(rank, worker, result, attempt.is_led_by_first_node());
    barriers_.on_node_ended(attempt.id, rank);
  }
  if (allocation.ranks.have_all_ended()) {
    finish(allocation, now);
    return;
  }
  const bool ends_the_rest = runs_command || attempt.is_led_by_first_node() || !result.succeeded();
  if (!goes_on_without_it && ends_the_rest) stop(allocation, now);
  release_if_vacated(allocation, now);
}

void Attempts::release_if_vacated(Allocation& allocation, TimePoint now) {
  const auto& parts = allocation.attempt.parts;
  for (std::size_t rank = 0; rank < parts.size(); ++rank) {
    const bool has_vacated = std::ranges::count(allocation.vacated, parts[rank].worker) > 0;
    if (!allocation.ranks.has_ended(rank) && !has_vacated) return;
  }
  release(allocation, now, now);
}

void Attempts::release(Allocation& allocation, TimePoint end, TimePoint now) {
  if (!allocation.is_booked) return;
  allocations_.unbook(allocation, now);
  const bool has_finished = allocation.phase == Phase::finished;
  news_.tell_policy(Freed{
      .attempt = allocation.attempt.id,
      .ran = end - allocation.attempt.start,
      .has_failed = allocation.ranks.failed_on().has_value(),
      .ending = has_finished ? std::optional{allocation.ranks.result()->ending()} : std::nullopt,
      .keeps_turn = keeps_turn(allocation)});
}

bool Attempts::keeps_turn(const Allocation& allocation) const {
  if (allocation.phase != Phase::finished || allocation.discarded || allocation.attempt.is_lease())
    return false;
  if (allocation.interruption.cause == Interruption::Cause::requeued) return true;
  const auto* job = ready_.find(allocation.attempt.task.job);
  if (job == nullptr) return false;
  const auto& options = job->options();
  return (options.max_running > 0 && job->tasks().empty()) ||
         (options.retries > 0 && allocation.ranks.result()->is_failure()) ||
         (options.resumes > 0 && allocation.ranks.result()->outcome == Outcome::timeout);
}

void Attempts::finish(Allocation& allocation, TimePoint now) {
  ROTA_ASSERT(allocation.phase != Phase::finished && allocation.ranks.result());
  const auto& attempt = allocation.attempt;
  const auto job = attempt.task.job;
  auto result = *allocation.ranks.result();
  result.end = std::max(result.end, attempt.start);
  allocation.phase = Phase::finished;
  ++unrecorded_;
  if (allocation.must_run_again && !result.was_cut_short()) result.outcome = Outcome::stopped;
  if (result.outcome == Outcome::stopped) result.interruption = allocation.interruption;
  if (!allocation.is_booked) news_.tell_policy(Concluded{attempt.id, result.ending()});
  const bool has_kept_turn = allocation.is_booked && keeps_turn(allocation);
  release(allocation, result.end, now);
  if (attempt.lease == LeaseKind::elastic) {
    ended_leases_.push_back(attempt.id);
    return;
  }
  // The queue will cancel the rest of such a job, but the policy's next pass would come sooner.
  if (allocation.fails_job && result.is_failure()) withdraw_rest_of(job);

  if (result.succeeded()) {
    if (auto* ready = ready_.find(job)) ready->on_completed(attempt.parts[0].worker, now);
  }
  auto failed_on = allocation.ranks.failed_on();
  if (failed_on && workers_.find(*failed_on) == nullptr) failed_on.reset();
  // A task that is meant to reach its limit says nothing about its worker by that.
  if (const auto* ready = result.outcome == Outcome::timeout ? ready_.find(job) : nullptr;
      ready != nullptr && ready->options().resumes > 0)
    failed_on.reset();
  health_.on_end(attempt, result, failed_on, failed_on ? ready_.program_name_of(job) : "", now);
  news_.attempt_ended(
      {.attempt = attempt.id,
       .task = attempt.task,
       .result = std::move(result),
       .failed_on = failed_on,
       .true_start = allocation.start_was_corrected ? std::optional{attempt.start} : std::nullopt,
       .keeps_turn = has_kept_turn});
}

void Attempts::withdraw_rest_of(JobId job) {
  if (auto* ready = ready_.find(job)) ready->withdraw_all();
  allocations_.for_each_of(job, TaskSet{0, max_tasks_per_job},
                           [](Allocation& allocation) { allocation.withdrawn = true; });
}

void Attempts::on_verdicts(const Verdicts& verdicts, TimePoint now) {
  for (const auto id : verdicts.permitted) {
    auto* allocation = allocations_.find(id);
    if (allocation == nullptr || allocation->phase != Phase::awaiting_permit) continue;
    allocation->phase = Phase::launched;
    workers_.launch(allocation->attempt, std::exchange(allocation->program, {}));
  }
  for (const auto id : verdicts.discarded) {
    auto* allocation = allocations_.find(id);
    if (allocation == nullptr) continue;
    allocation->discarded = true;
    stop(*allocation, now);
  }
  for (const auto id : verdicts.recorded) on_recorded(id);
}

void Attempts::on_recorded(AttemptId id) {
  const auto* allocation = allocations_.find(id);
  if (allocation == nullptr || allocation->phase != Phase::finished) return;
  for (const auto& part : allocation->attempt.parts) {
    if (auto* orders = sessions_.find_orders(part.worker)) orders->recorded.push_back(id);
  }
  ROTA_ASSERT(unrecorded_ > 0);
  --unrecorded_;
  forget(id);
}

void Attempts::forget_ended_leases() {
  for (const auto id : std::exchange(ended_leases_, {})) on_recorded(id);
}

void Attempts::forget(AttemptId id) {
  allocations_.remove(id);
  barriers_.forget(id);
}

CheckAttempt Attempts::answer(const CheckAttempt& question) const {
  const auto* allocation = allocations_.find(question.attempt_ref.attempt);
  return {.number = question.number,
          .holds = allocation != nullptr && allocation->phase == Phase::launched &&
                   !allocation->discarded,
          .other_ranks = other_ranks_of(question.attempt_ref.attempt)};
}

CheckAttempt::OtherRanks Attempts::other_ranks_of(AttemptId id) const {
  using enum CheckAttempt::OtherRanks;
  const auto* allocation = allocations_.find(id);
  if (allocation == nullptr) return succeeded;
  const auto& ranks = allocation->ranks;
  if (ranks.result() && !ranks.result()->succeeded()) return failed;
  return ranks.have_all_ended(/*first_rank=*/1) ? succeeded : running;
}

void Attempts::check_invariants() const {
  std::size_t finished = 0;
  for (const auto& [id, allocation] : allocations_.by_id()) {
    const auto& parts = allocation.attempt.parts;
    if (allocation.phase == Phase::finished) {
      ROTA_ASSERT(!allocation.is_booked && allocation.ranks.result());
      ++finished;
      continue;
    }
    ROTA_ASSERT(!allocation.ranks.have_all_ended());
    ROTA_ASSERT(!stopping_all_ || allocation.stopping);
    ROTA_ASSERT(allocation.is_booked || allocation.phase == Phase::queued ||
                !allocation.vacated.empty());
    ROTA_ASSERT((allocation.phase == Phase::awaiting_permit) ==
                (allocation.program.options != nullptr));
    // A rank that has yet to end is on a worker that knows of it, or nothing could ever end it.
    for (std::size_t rank = 0; rank < parts.size(); ++rank) {
      ROTA_ASSERT(allocation.ranks.has_ended(rank) ||
                  allocations_.attempts_on(parts[rank].worker).contains(id));
    }
  }
  ROTA_ASSERT(finished == unrecorded_);
}

}  // namespace rota::resource
