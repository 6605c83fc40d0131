#pragma once

#include <deque>
#include <set>
#include <variant>
#include <vector>

#include "core/resource/attempts.hpp"

namespace rota::resource {

/// Follows the *successors*: attempts that are queued on a worker, which starts one by itself when
/// a task that it may follow ends there. Until then a successor can be recalled.
/// Invariants: a queued successor has one part, and is not booked. Whoever waits for a recall is
/// answered in turn, once each of its successors has come back or has started.
class Successors {
 public:
  /// A frozen worker cannot return its successors, and must not hold up `rota cancel` for long.
  static constexpr Duration recall_patience = std::chrono::seconds{2};

  /// This is the serial of the queue's `Withdraw`, or the client that has asked for a drain.
  using Waiter = std::variant<Serial, Caller>;

  Successors(ReadyTasks& ready, Sessions& sessions, Allocations& allocations, Attempts& attempts,
             WorkerHealth& health, News& news)
      : ready_(ready),
        sessions_(sessions),
        allocations_(allocations),
        attempts_(attempts),
        health_(health),
        news_(news) {}

  /// Sends a successor to its worker.
  void queue(const Allocation& successor, Launch&& launch);
  /// Starts the successor that the worker's exit names, in the room of the attempt that has ended.
  void take_over(const Allocation& ended, WorkerId worker, const Report::Exit& exit, TimePoint now);
  /// Notes that the successor has run since `start`, on the GPUs and cores of `part`.
  void on_started(Allocation& successor, const Part& part, TimePoint start, TimePoint now);
  /// Asks the worker to return a successor whose task may no longer start.
  void withdraw(Allocation& successor);
  /// Forgets a successor that will not start, and makes its task ready again unless that has been
  /// withdrawn. It does nothing for any other attempt.
  void take_back(AttemptId id);

  /// Has the waiter answered once none of those attempts is queued, or after `patience`.
  void await_recall(const Waiter& waiter, std::vector<AttemptId>&& attempts, TimePoint now,
                    Duration patience = recall_patience);
  /// Sends the answers that are due, and returns when the next one is due at the latest.
  TimePoint answer_waiters(TimePoint now, Outbox& out);

  void check_invariants() const;

 private:
  struct Recall {
    Waiter waiter;
    std::vector<AttemptId> attempts;
    TimePoint deadline{};
  };

  /// Returns null unless the attempt is a successor that has yet to start.
  Allocation* find_queued(AttemptId id) const;
  void acknowledge(Serial serial, Outbox& out);

  ReadyTasks& ready_;
  Sessions& sessions_;
  Allocations& allocations_;
  Attempts& attempts_;
  WorkerHealth& health_;
  News& news_;

  std::deque<Recall> recalls_;
  std::set<AttemptId> unsettled_;  ///< These are to stop, and their recall is overdue.
  Serial acknowledged_ = 0;
};

}  // namespace rota::resource
