#include "core/resource/proposals.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "core/model/assert.hpp"
#include "core/model/option_rules.hpp"

namespace rota::resource {
namespace {

/// Returns whether the grant changes only the amounts that were left to be guessed, and lowers none
/// of those.
bool is_fair_grant(const Request& asked, const Footprint& granted) {
  const auto is_fair = [](bool is_guess, std::int64_t least, std::int64_t amount) {
    return is_guess ? amount >= least : amount == least;
  };
  return is_fair(asked.guess_mem, asked.each.mem_bytes, granted.mem_bytes) &&
         is_fair(asked.guess_disk, asked.each.disk_bytes, granted.disk_bytes);
}

/// Returns whether a task with those options could be placed like that on any workers at all.
bool suits_the_job(const Proposal::Placement& placement, const JobOptions& options,
                   const Request& request) {
  return placement.parts.size() == request.nodes &&
         (!placement.successor || may_be_successor(options, request)) &&
         (!placement.granted || is_fair_grant(request, *placement.granted));
}

}  // namespace

void Proposals::place(Proposal& proposal, TimePoint now) {
  news_.on_receipt(proposal.receipt);
  bool has_refused = false;
  std::int64_t started = 0;
  for (auto& placement : proposal.placements) {
    auto* job = ready_.find(placement.task.job);
    if (placement.granted && is_lease_request(placement.task.job))
      lender_.cut_to_limit(placement.task.job, *placement.granted);
    const auto refusal =
        has_refused ? Refusal::after_refusal : check(placement, job, proposal, now);
    if (!refusal) {
      if (!placement.successor && !is_lease_request(placement.task.job)) ++started;
      commit(placement, not_null(job), now);
      continue;
    }
    has_refused = true;
    // The policy may have heard of an offer that is still on its way here. If the job has changed
    // since the pass, the policy learns of the task again along with that change.
    const bool is_lease = is_lease_request(placement.task.job);
    // A request for a lease that its child may not have would only be proposed again.
    if (is_lease && job != nullptr && refusal == Refusal::not_ready)
      job->take(placement.task.position);
    const bool still_ready = (proposal.seen > ready_.latest_serial() && !is_lease) ||
                             (job != nullptr && job->last_change() <= proposal.seen &&
                              job->tasks().contains(placement.task.position));
    news_.refuse({.attempt = placement.attempt, .why = *refusal, .still_ready = still_ready});
  }
  for (const auto& preemption : proposal.preemptions) {
    if (has_refused) {
      news_.tell_policy(Spared{preemption.job, preemption.victims});
    } else {
      preemptions_.on_proposed(preemption, proposal.seen, now);
    }
  }
  count_delay(started, proposal.since, now);
}

std::optional<Refusal> Proposals::check(const Proposal::Placement& placement, const ReadyJob* job,
                                        const Proposal& proposal, TimePoint now) const {
  if (job == nullptr || !job->tasks().contains(placement.task.position) ||
      allocations_.find(placement.attempt) != nullptr)
    return Refusal::not_ready;
  if (job->last_change() > proposal.seen) return Refusal::stale;
  const auto request = job->options().request_of_task(placement.task.position);
  if (!suits_the_job(placement, job->options(), request)) return Refusal::no_room;

  const auto& rules = *request.rules;
  std::optional<Request> granted;
  if (placement.granted) granted = placement.granted->given_to(request);
  const auto& booked = granted ? *granted : request;
  const auto& need = booked.each;
  if (is_lease_request(placement.task.job) &&
      (placement.successor ||
       !lender_.may_grant(placement.task.job, Amounts::of(need, request.nodes))))
    return Refusal::not_ready;
  std::set<WorkerId> used;
  for (const auto& part : placement.parts) {
    const auto* worker = workers_.find(part.worker);
    if (worker == nullptr || !worker->is_open ||
        health_.has_warned_of_since(part.worker, proposal.warnings_seen))
      return Refusal::worker_closed;
    const auto& info = worker->info;
    if (now > request.latest_start(info.ends)) return Refusal::no_room;
    if (placement.successor) {
      // A successor needs no room but its headroom, since it takes the place of another task. It
      // may not have `--with`, because the tasks that it must be with could have gone by then.
      if (!rules.admits(info.labels, info.taints) || !rules.with.empty())
        return Refusal::constraint;
      if (placement.has_headroom && !allocations_.has_headroom_for(part.worker, request))
        return Refusal::no_room;
      continue;
    }
    if (!allocations_.may_host(info, rules)) return Refusal::constraint;
    auto with_headroom = allocations_.headroom_beside(part.worker, booked);
    with_headroom.add(need, 1);
    if (!allocations_.room_on(part.worker).can_take(with_headroom, part.gpus))
      return Refusal::no_room;
    const bool is_used_twice = request.nodes > 1 && !used.insert(part.worker).second;
    if (is_used_twice) return Refusal::no_room;
  }
  return std::nullopt;
}

void Proposals::commit(Proposal::Placement& placement, ReadyJob& job, TimePoint now) {
  const auto position = placement.task.position;
  const auto& options = job.options();
  auto request = options.request_of_task(position);
  if (placement.granted) request = placement.granted->given_to(std::move(request));
  if (is_lease_request(placement.task.job)) {
    job.take(position);
    preemptions_.on_start(placement.task.job);
    lender_.grant(placement, request.each, now);
    return;
  }
  Attempt attempt{.id = placement.attempt,
                  .task = placement.task,
                  .number = job.attempt_number_of(position),
                  .request = std::move(request),
                  .parts = std::move(placement.parts),
                  .start = now,
                  .backfilled = placement.backfilled,
                  .may_run_again = options.requeue,
                  .facts = job.facts(),
                  .priority = options.priority};
  if (options.child) make_lease(attempt, *options.child);
  auto& allocation = allocations_.add(std::move(attempt), placement.successor
                                                              ? Allocation::Phase::queued
                                                              : Allocation::Phase::awaiting_permit);
  allocation.fails_job = options.fail_fast && !options.may_try_again();
  job.take(position);
  if (placement.successor) {
    const auto& worker = workers_.at(allocation.attempt.parts[0].worker);
    Launch launch{allocation.attempt, job.program_of(position), {worker.info.host}};
    launch.task_key = workers_.task_key_for(launch.program);
    launch.has_headroom = placement.has_headroom;
    if (placement.has_headroom) allocations_.keep_headroom_for(allocation);
    successors_.queue(allocation, std::move(launch));
  } else {
    attempts_.start(allocation, job.program_of(position), now,
                    preemptions_.on_start(placement.task.job));
  }
}

void Proposals::make_lease(Attempt& attempt, const Nesting& child) const {
  attempt.lease = child.lease_kind();
  attempt.child =
      child.id_of(attempt.task.job, attempt.number).number_below(workers_.site().instance);
  auto& request = attempt.request;
  if (!attempt.is_lease() || request.each.mem_bytes > 0) return;
  request.guess_mem = true;
  request.each.mem_bytes = unlimited;
  for (const auto& part : attempt.parts) {
    const auto share = allocations_.room_on(part.worker).share_of_memory(request.each.cpus_milli);
    request.each.mem_bytes = std::min(request.each.mem_bytes, share);
  }
}

void Proposals::count_delay(std::int64_t tasks, TimePoint since, TimePoint now) {
  if (tasks == 0 || since >= now) return;
  delays_.of_tasks += tasks * (now - since);
  // The waits of two proposals can overlap, and no instant may count twice.
  delays_.elapsed += now - std::clamp(delays_counted_until_, since, now);
  delays_counted_until_ = now;
}

}  // namespace rota::resource
