#pragma once

#include <utility>

#include "core/messages/message.hpp"

namespace rota::resource {

/// Collects what the other actors have yet to hear: a batch of `Changes` for the policy, a batch of
/// `Progress` for the queue, and the counts for the metrics.
/// Invariant: each piece of news is sent once, and the policy gets its events in the order in which
/// they were added.
class News {
 public:
  template <class Event>
  void tell_policy(Event&& event) {
    changes_.events.emplace_back(std::forward<Event>(event));
  }
  /// Tells the policy that a placement has come to nothing, and counts the reason.
  void refuse(const Refused& refusal);
  void count_start(StartKind kind);
  /// Counts what keepers have spent on the tasks of a slice.
  void count_costs(const Costs& costs) { slice_costs_.add(costs); }

  /// Asks the policy to say when a pass has seen all the news so far, and returns the number of
  /// that receipt.
  std::uint64_t ask_for_receipt();
  void on_receipt(std::uint64_t receipt) { last_receipt_ = std::max(last_receipt_, receipt); }
  bool has_receipt(std::uint64_t receipt) const { return receipt <= last_receipt_; }
  void set_yielding(bool is_yielding);

  // These go to the queue.
  void borrowers_changed(std::vector<JobId> jobs) { progress_.borrowers = std::move(jobs); }
  void parent_wait_changed(ParentWait wait) { progress_.parent_wait = wait; }
  void worker_joined(const WorkerInfo& worker) { progress_.joined.push_back(worker); }
  void worker_lost(WorkerId worker) { progress_.lost.push_back(worker); }
  void worker_left(WorkerId worker) { progress_.left.push_back(worker); }
  void all_workers_recovered() { progress_.recovered = true; }
  void attempt_started(const Attempt& attempt, bool awaits_permit,
                       std::vector<TaskId> preempted = {}) {
    progress_.started.emplace_back(attempt, awaits_permit, std::move(preempted));
  }
  void attempt_resized(AllocationResized&& news) { progress_.resized.push_back(std::move(news)); }
  void attempt_printed(Chunk&& chunk) { progress_.output.push_back(std::move(chunk)); }
  void attempt_ended(Progress::Ended&& news) { progress_.ended.push_back(std::move(news)); }

  /// Sends the policy's batch, if it has any event. `warnings` is `WorkerHealth::warnings()`.
  void send_changes(std::uint64_t warnings, TimePoint now, Outbox& out);
  /// Keeps the policy's batch for a later call of `send_changes`, and notes since when it waits.
  void hold_back_changes(TimePoint now);
  /// Sends the queue's batch, unless it is empty.
  void send_progress(Outbox& out);
  /// Adds what has been counted since the last call.
  void give_counts(Activity& to);

 private:
  Changes changes_;
  std::uint64_t receipts_asked_ = 0;
  std::uint64_t last_receipt_ = 0;
  bool is_yielding_ = false;
  Progress progress_;
  Costs slice_costs_;
  decltype(Activity::starts) starts_{};
  decltype(Activity::placements) placements_{};
};

}  // namespace rota::resource
