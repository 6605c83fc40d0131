#include "core/resource/preemptions.hpp"

#include <algorithm>
#include <set>

namespace rota::resource {

void Preemptions::on_proposed(const Proposal::Preemption& preemption, Serial seen, TimePoint now) {
  const auto* job = ready_.find(preemption.job);
  if (job == nullptr || job->tasks().empty() || job->last_change() > seen ||
      !is_justified(preemption, *job)) {
    news_.tell_policy(Spared{preemption.job, preemption.victims});
    return;
  }
  using enum Interruption::Cause;
  const Interruption why{is_lease_request(preemption.job) ? reclaimed : preempted,
                         job_behind(preemption.job)};
  Pending pending{.job = preemption.job, .workers = preemption.workers};
  for (const auto id : preemption.victims) {
    auto* victim = allocations_.find(id);
    if (victim == nullptr || !victim->is_booked || victim->stopping) continue;
    pending.stopped.push_back(victim->attempt.task);
    attempts_.interrupt(*victim, why, now);
  }
  pending_.push_back(std::move(pending));
}

bool Preemptions::is_justified(const Proposal::Preemption& preemption, const ReadyJob& job) const {
  const auto& [id, workers, free, victims, task] = preemption;
  const auto request = job.options().request_of_task(task);
  if (std::set(workers.begin(), workers.end()).size() != request.nodes ||
      workers.size() != request.nodes || free.size() != request.nodes)
    return false;
  const auto may_be_stopped = [&, &workers = workers](AttemptId attempt) {
    const auto* victim = allocations_.find(attempt);
    if (victim == nullptr || !victim->is_booked) return true;  // It has ended by itself.
    const auto& running = victim->attempt;
    return running.is_preemptible() && running.priority < job.options().priority &&
           std::ranges::any_of(workers, [&](WorkerId one) { return running.part_on(one); });
  };
  const auto would_hold_it = [&, &victims = victims](WorkerId one) {
    const auto* worker = workers_.find(one);
    return worker != nullptr && worker->is_open &&
           request.rules->admits(worker->info.labels, worker->info.taints) &&
           room_after(one, victims).fit(request.each);
  };
  return std::ranges::all_of(victims, may_be_stopped) &&
         std::ranges::all_of(workers, would_hold_it) && !has_become_needless(preemption, request);
}

Room Preemptions::room_after(WorkerId worker, const std::vector<AttemptId>& victims) const {
  auto room = allocations_.room_on(worker).when_idle();
  for (const auto id : allocations_.attempts_on(worker)) {
    const auto& allocation = allocations_.at(id);
    if (allocation.is_booked && !allocation.stopping && std::ranges::count(victims, id) == 0)
      room.book(allocation.attempt, not_null(allocation.attempt.part_on(worker)), 1);
  }
  return room;
}

bool Preemptions::has_become_needless(const Proposal::Preemption& preemption,
                                      const Request& request) const {
  bool has_more_room = false;
  for (std::size_t nth = 0; nth < preemption.workers.size(); ++nth) {
    const auto worker = preemption.workers[nth];
    const auto& room = allocations_.room_on(worker);
    if (!room.fit(request.each) || !allocations_.may_host(workers_.at(worker).info, *request.rules))
      return false;
    has_more_room = has_more_room || !preemption.free[nth].covers(room.free());
  }
  return has_more_room;
}

std::vector<TaskId> Preemptions::on_start(JobId job) {
  const auto found = std::ranges::find(pending_, job, &Pending::job);
  if (found == pending_.end()) return {};
  auto stopped = std::move(found->stopped);
  pending_.erase(found);
  return stopped;
}

bool Preemptions::is_clearing(WorkerId worker) const {
  return workers_.find(worker) != nullptr &&
         std::ranges::any_of(allocations_.attempts_on(worker), [&](AttemptId id) {
           const auto& allocation = allocations_.at(id);
           return allocation.is_booked && allocation.stopping;
         });
}

void Preemptions::forget_lapsed() {
  std::erase_if(pending_, [&](Pending& pending) {
    const auto* job = ready_.find(pending.job);
    if (job == nullptr || job->tasks().empty()) return true;
    if (pending.receipt > 0) return news_.has_receipt(pending.receipt);
    if (std::ranges::none_of(pending.workers, [&](WorkerId one) { return is_clearing(one); }))
      pending.receipt = news_.ask_for_receipt();
    return false;
  });
}

bool Preemptions::await_room_on(WorkerId worker) const {
  return std::ranges::any_of(pending_, [&](const Pending& pending) {
    return std::ranges::count(pending.workers, worker) > 0;
  });
}

}  // namespace rota::resource
