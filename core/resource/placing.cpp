// An allocation's life: proposed, checked, committed, launched, ended, recorded.
#include <algorithm>
#include <span>
#include <utility>

#include "core/resource/allocator.hpp"

namespace rota::resource {
namespace {

Staged merged(const Staged& one, const Staged& other) {
  return {std::max(one.input_time, other.input_time),
          std::max(one.output_time, other.output_time),
          one.fetched_bytes + other.fetched_bytes,
          one.cached_bytes + other.cached_bytes,
          one.sent_bytes + other.sent_bytes,
          std::max(one.peak_disk_bytes, other.peak_disk_bytes),
          0,
          std::max(one.disk_trouble, other.disk_trouble)};
}

/// Whether it changes only what was left to be guessed, and lowers none of that.
bool is_fair_grant(const Request& asked, const Footprint& granted) {
  const auto is_fair = [](bool is_guess, std::int64_t least, std::int64_t amount) {
    return is_guess ? amount >= least : amount == least;
  };
  return is_fair(asked.guess_mem, asked.each.mem_bytes, granted.mem_bytes) &&
         is_fair(asked.guess_disk, asked.each.disk_bytes, granted.disk_bytes);
}

/// Folds one rank's result into the attempt's. The first rank that goes wrong decides.
void merge(std::optional<Result>& total, const Result& part) {
  if (!total) {
    total = part;
    return;
  }
  const auto before = *total;
  if ((before.outcome == Outcome::unstarted) != (part.outcome == Outcome::unstarted)) {
    // Some ranks ran and some never did.
    const auto& ran = before.outcome == Outcome::unstarted ? part : before;
    total = ran.is_failure() && &ran == &before ? ran : Result{.outcome = Outcome::lost};
  } else if (before.succeeded() ||
             (before.outcome == Outcome::stopped && part.is_failure() && part.end <= before.end)) {
    // After a restart, a rank that was stopped may report before the one whose failure stopped it.
    total = part;
  }
  total->end = std::max(before.end, part.end);
  total->peak_mem_bytes = std::max(before.peak_mem_bytes, part.peak_mem_bytes);
  total->ran = std::max(before.ran, part.ran);
  total->cpu_time = before.cpu_time + part.cpu_time;
  if (before.staged && part.staged) total->staged = share(merged(*before.staged, *part.staged));
  total->printed = {before.printed[0] + part.printed[0], before.printed[1] + part.printed[1]};
}

}  // namespace

void Allocator::on_proposal(Proposal& proposal) {
  bool refusing = false;
  std::int64_t started = 0;
  for (auto& placement : proposal.placements) {
    const auto refusal = refusing ? Refusal::after_refusal : check(placement, proposal);
    if (!refusal) {
      if (!placement.successor) ++started;
      commit(placement);
      continue;
    }
    refusing = true;
    // If the job has changed, the policy learns of the task again along with the change.
    const auto* job = ready_.find(placement.task.job);
    const bool still_ready =
        proposal.seen > seen_ || (job != nullptr && job->changed <= proposal.seen &&
                                  job->tasks.contains(placement.task.position));
    refuse({placement.attempt, *refusal, still_ready});
  }
  count_delay(started, proposal.since);
  for (const auto id : proposal.recalls) {
    if (auto* worker = find(id)) orders_for(*worker).recall = true;
  }
}

void Allocator::count_delay(std::int64_t tasks, TimePoint since) {
  if (tasks == 0 || since >= now_) return;
  delays_.of_tasks += tasks * (now_ - since);
  delays_.elapsed += now_ - std::clamp(std::exchange(delays_counted_until_, now_), since, now_);
}

std::optional<Refusal> Allocator::check(const Proposal::Placement& placement,
                                        const Proposal& proposal) {
  const auto* job = ready_.find(placement.task.job);
  if (job == nullptr || !job->tasks.contains(placement.task.position) ||
      allocations_.contains(placement.attempt)) {
    return Refusal::not_ready;
  }
  if (job->changed > proposal.seen) return Refusal::stale;
  const auto& options = *job->program.options;
  if (placement.parts.size() != options.request.nodes ||
      (placement.successor &&
       (options.request.nodes != 1 || !options.requeue || options.staging)) ||
      (placement.granted && !is_fair_grant(options.request, *placement.granted))) {
    return Refusal::no_room;
  }
  const auto granted = placement.granted
                           ? std::optional{placement.granted->given_to(options.request).each}
                           : std::nullopt;
  std::set<WorkerId> used;
  for (const auto& part : placement.parts) {
    const auto* worker = find(part.worker);
    if (worker == nullptr || !is_open(*worker) ||
        health_.is_warned_of_since(part.worker, proposal.warnings_seen))
      return Refusal::worker_closed;
    if (now_ > options.request.latest_start(worker->info.ends)) return Refusal::no_room;
    const auto& rules = options.request.rules;
    if (placement.successor) {
      // It takes the place of a task with the same rules, but its company may have gone by then.
      if (!rules->admits(worker->info.labels, worker->info.taints) || !rules->with.empty())
        return Refusal::constraint;
      continue;
    }
    if (!may_host(*worker, *rules)) return Refusal::constraint;
    if (!worker->ledger.can_take(granted ? *granted : options.request.each, part.gpus) ||
        (options.request.nodes > 1 && !used.insert(part.worker).second)) {
      return Refusal::no_room;
    }
  }
  return std::nullopt;
}

bool Allocator::may_host(const Worker& worker, const Rules& rules) const {
  const auto& info = worker.info;
  return rules.admits(info.labels, info.taints) && neighbours_.allow(rules, info.labels);
}

void Allocator::refuse(const Refused& refusal) {
  ++placements_.at(raw(refusal.why) + 1U);
  changes_.events.emplace_back(refusal);
}

void Allocator::commit(Proposal::Placement& placement) {
  const auto position = placement.task.position;
  auto& job = *ready_.find(placement.task.job);
  const auto& options = *job.program.options;
  auto& allocation =
      remember({placement.attempt, placement.task, job.number_of(position),
                placement.granted ? placement.granted->given_to(options.request) : options.request,
                std::move(placement.parts), now_, placement.backfilled, options.child != nullptr},
               placement.successor ? Phase::lent : Phase::gated);
  allocation.fails_job = options.fail_fast && options.retries == 0 && !options.is_sized_by_rota();
  job.take(position);

  auto& attempt = allocation.attempt;
  if (placement.successor) {
    auto& worker = *find(attempt.parts[0].worker);
    orders_for(worker).successors.push_back(
        {attempt, job.program_of(position), {worker.info.host}});
    return;
  }
  for (auto& part : attempt.parts) part.cores = cores_for(*find(part.worker), attempt.request);
  hold_resources(attempt, 1);
  health_.on_start(attempt, options.staging != nullptr, now_);
  ++placements_[0];
  ++starts_[raw(attempt.backfilled ? StartKind::backfill : StartKind::in_order)];
  progress_.started.emplace_back(attempt, !options.requeue);
  if (options.requeue) {
    launch(allocation, job.program_of(position));
  } else {
    allocation.program = job.program_of(position);
  }
}

Allocator::Allocation& Allocator::remember(Attempt attempt, Phase phase) {
  auto& allocation = allocations_[attempt.id];
  by_task_.emplace(attempt.task, attempt.id);
  for (const auto& part : attempt.parts) {
    if (auto* worker = find(part.worker)) worker->attempts.insert(attempt.id);
  }
  while (allocation.done.size() < attempt.parts.size()) allocation.done.emplace_back(false);
  allocation.attempt = std::move(attempt);
  allocation.phase = phase;
  return allocation;
}

void Allocator::forget(AttemptId attempt) {
  const auto node = allocations_.extract(attempt);
  if (node.mapped().phase == Phase::finished) --unrecorded_;
  by_task_.erase({node.mapped().attempt.task, attempt});
  barriers_.forget(attempt);
  for (const auto& part : node.mapped().attempt.parts) {
    if (auto* worker = find(part.worker)) worker->attempts.erase(attempt);
  }
}

Allocator::Allocation* Allocator::find(AttemptId attempt) {
  const auto found = allocations_.find(attempt);
  return found == allocations_.end() ? nullptr : &found->second;
}

void Allocator::hold_resources(const Attempt& attempt, std::int64_t sign) {
  const auto& need = attempt.request.each;
  for (const auto& part : attempt.parts) {
    auto* worker = find(part.worker);
    if (worker == nullptr || !worker->attempts.contains(attempt.id)) continue;
    worker->last_busy = now_;
    sign > 0 ? worker->ledger.take(need, part.gpus) : worker->ledger.give_back(need, part.gpus);
    worker->cores.take(part.cores, need.cpus_milli, sign);
    hold_place(attempt, *worker, sign);
  }
}

void Allocator::hold_place(const Attempt& attempt, const Worker& worker, std::int64_t sign) {
  if (const auto& rules = attempt.request.rules)
    neighbours_.book(*rules, worker.info.labels, Neighbours::running, never, sign);
}

void Allocator::launch(Allocation& allocation, const Program& program, std::size_t first_rank) {
  allocation.phase = Phase::launched;
  std::vector<std::string> hosts;
  hosts.reserve(allocation.attempt.parts.size());
  for (const auto& part : allocation.attempt.parts) hosts.push_back(find(part.worker)->info.host);
  for (const auto& part : std::span{allocation.attempt.parts}.subspan(first_rank)) {
    orders_for(*find(part.worker)).launches.emplace_back(allocation.attempt, program, hosts);
  }
}

void Allocator::promote(Allocation& allocation) {
  if (allocation.phase == Phase::lent) {
    ++placements_[0];
    ++starts_[raw(StartKind::successor)];
    health_.on_start(allocation.attempt, false, now_);
  }
  allocation.phase = Phase::launched;
  hold_resources(allocation.attempt, 1);
  changes_.events.emplace_back(Allocated{allocation.attempt});
  progress_.started.push_back({allocation.attempt, false});
  if (std::exchange(allocation.stopping, false) || halting_ == StopMode::requeue) stop(allocation);
}

void Allocator::take_back(AttemptId attempt) {
  const auto* allocation = find(attempt);
  if (allocation == nullptr || allocation->phase != Phase::lent) return;
  auto* job = allocation->withdrawn ? nullptr : ready_.find(allocation->attempt.task.job);
  if (job != nullptr) job->put_back(allocation->attempt.task.position, allocation->attempt.number);
  refuse({attempt, Refusal::taken_back, job != nullptr});
  forget(attempt);
}

void Allocator::stop(Allocation& allocation) {
  if (allocation.phase == Phase::finished || std::exchange(allocation.stopping, true)) return;
  if (allocation.phase == Phase::gated) {
    allocation.result = Result{.outcome = Outcome::unstarted, .end = now_};
    finish(allocation);
  } else if (allocation.phase == Phase::launched) {
    for (std::size_t rank = 0; rank < allocation.done.size(); ++rank) {
      auto* worker = allocation.done[rank] ? nullptr : find(allocation.attempt.parts[rank].worker);
      if (worker != nullptr) orders_for(*worker).stops.push_back(allocation.attempt.id);
    }
  }
}

void Allocator::set_limit(Allocation& allocation, Duration limit) {
  if (allocation.phase == Phase::finished) return;
  auto& attempt = allocation.attempt;
  attempt.request.limit = limit;
  if (allocation.phase != Phase::lent && !allocation.released)
    changes_.events.emplace_back(Allocated{attempt});
  for (const auto& part : attempt.parts) {
    if (auto* worker = find(part.worker))
      orders_for(*worker).limits.emplace_back(attempt.id, limit);
  }
}

void Allocator::on_vacated(WorkerId worker, AttemptId attempt) {
  auto* allocation = find(attempt);
  if (allocation == nullptr || allocation->phase != Phase::launched) return;
  if (std::ranges::count(allocation->vacated, worker) == 0) allocation->vacated.push_back(worker);
  release_if_vacated(*allocation);
}

void Allocator::release_if_vacated(Allocation& allocation) {
  for (std::size_t rank = 0; const auto& part : allocation.attempt.parts) {
    if (!allocation.done[rank++] && std::ranges::count(allocation.vacated, part.worker) == 0)
      return;
  }
  release(allocation, now_);
}

void Allocator::release(Allocation& allocation, TimePoint end) {
  if (std::exchange(allocation.released, true)) return;
  hold_resources(allocation.attempt, -1);
  changes_.events.emplace_back(Freed{allocation.attempt.id, end - allocation.attempt.start,
                                     allocation.failed_on.has_value()});
}

bool Allocator::honours(const AttemptRef& warrant) {
  const auto counts = [](const Allocation* allocation) {
    return allocation != nullptr && allocation->phase == Phase::launched && !allocation->discarded;
  };
  if (warrant.child.job == JobId{}) return counts(find(warrant.attempt));
  const TaskId child{warrant.child.job, 0};
  for (auto entry = by_task_.lower_bound({child, {}});
       entry != by_task_.end() && entry->first == child; ++entry) {
    const auto* allocation = find(entry->second);
    if (counts(allocation) && allocation->attempt.number == warrant.child.attempt) return true;
  }
  return false;
}

CheckAttempt::OtherRanks Allocator::other_ranks_of(AttemptId attempt) {
  using enum CheckAttempt::OtherRanks;
  const auto* allocation = find(attempt);
  if (allocation == nullptr) return succeeded;
  if (allocation->result && !allocation->result->succeeded()) return failed;
  const auto& done = allocation->done;
  return std::count(done.begin() + 1, done.end(), false) > 0 ? running : succeeded;
}

void Allocator::on_exit(WorkerId worker, Report::Exit& exit) {
  auto* allocation = find(exit.attempt);
  if (allocation == nullptr) return;
  const bool was_launched = allocation->phase == Phase::launched;
  if (was_launched) end_part(*allocation, worker, exit.result);
  // A part that has been dropped has no result to record.
  if (allocation->attempt.part_on(worker) == nullptr)
    orders_for(*find(worker)).recorded.push_back(exit.attempt);
  if (!was_launched) return;
  auto* successor = exit.successor ? find(*exit.successor) : nullptr;
  if (successor != nullptr && successor->phase == Phase::lent) {
    successor->attempt.parts = allocation->attempt.parts;
    successor->attempt.start = exit.result.end;
    promote(*successor);
  }
}

void Allocator::end_part(Allocation& allocation, WorkerId worker, const Result& result) {
  if (allocation.phase == Phase::gated) stop(allocation);
  const auto& parts = allocation.attempt.parts;
  const auto rank =
      static_cast<std::size_t>(std::ranges::find(parts, worker, &Part::worker) - parts.begin());
  if (allocation.phase != Phase::launched || rank == parts.size() || allocation.done[rank]) return;
  const bool goes_on =
      allocation.attempt.elastic && rank > 0 && !allocation.stopping && result.was_cut_short();
  if (goes_on) {
    drop_part(allocation, rank);
  } else {
    allocation.done[rank] = true;
    barriers_.on_node_ended(allocation.attempt.id, rank);
    if (result.is_failure() && !allocation.failed_on) allocation.failed_on = worker;
    merge(allocation.result, result);
  }
  if (std::ranges::count(allocation.done, false) == 0) {
    finish(allocation);
    return;
  }
  if (!goes_on && !result.succeeded()) stop(allocation);
  release_if_vacated(allocation);
}

void Allocator::finish(Allocation& allocation) {
  const auto& attempt = allocation.attempt;
  auto result = allocation.result.value_or(Result{});
  result.end = std::max(result.end, attempt.start);
  allocation.phase = Phase::finished;
  ++unrecorded_;
  release(allocation, result.end);
  if (allocation.fails_job && result.is_failure()) {
    // The queue will cancel the rest, but the next pass would come sooner.
    if (auto* job = ready_.find(attempt.task.job)) job->tasks = {};
    for (auto entry = by_task_.lower_bound({{attempt.task.job, 0}, {}});
         entry != by_task_.end() && entry->first.job == attempt.task.job; ++entry) {
      find(entry->second)->withdrawn = true;
    }
  }

  if (allocation.failed_on && find(*allocation.failed_on) == nullptr) allocation.failed_on.reset();
  if (auto* job = result.succeeded() ? ready_.find(attempt.task.job) : nullptr)
    job->on_completed(attempt.parts[0].worker, now_);
  health_.on_end(
      attempt, result, allocation.failed_on, [&] { return program_of(attempt.task.job); }, now_);
  progress_.ended.push_back({attempt.id, attempt.task, std::move(result), allocation.failed_on});
}

}  // namespace rota::resource
