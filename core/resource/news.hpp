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

  // These go to the queue.
  void worker_joined(const WorkerInfo& worker) { progress_.joined.push_back(worker); }
  void worker_left(WorkerId worker) { progress_.left.push_back(worker); }
  void all_workers_recovered() { progress_.recovered = true; }
  void attempt_started(const Attempt& attempt, bool awaits_permit) {
    progress_.started.emplace_back(attempt, awaits_permit);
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
  Progress progress_;
  decltype(Activity::starts) starts_{};
  decltype(Activity::placements) placements_{};
};

}  // namespace rota::resource
