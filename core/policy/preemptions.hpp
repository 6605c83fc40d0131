#pragma once

#include <span>

#include "core/policy/allocations.hpp"
#include "core/policy/backlog.hpp"

namespace rota::policy {

/// Knows which running tasks may be preempted, which of them are *stopping*, and for which jobs
/// their room is *promised*. A promise is booked on the timeline from now on, so no other job gets
/// any part of the room while the victims end one by one.
///
/// Invariant: a promise is on open workers, and is booked for as long as it is listed here.
class Preemptions {
 public:
  struct Promise {
    Shape* shape = nullptr;
    Slot slot;
    TimePoint until{};
    std::uint32_t serial = 0;
  };
  /// A job has one promise for each task that is to start on room which is being cleared.
  using Promises = std::multimap<OrderKey, Promise>;
  using Preemptible = std::set<std::pair<std::int32_t, AttemptId>>;

  Preemptions(Timeline& timeline, Backlog& backlog, const Allocations& allocations)
      : timeline_(timeline), backlog_(backlog), allocations_(allocations) {}

  void on_started(AttemptId attempt, const Allocation& task);
  void on_ended(AttemptId attempt, const Allocation& task);
  void on_spared(const Spared& news);
  /// Notes that the task is stopping, so that its room can be promised without another victim.
  void on_stopping(AttemptId attempt);
  /// Drops the promises of lower priorities. The next pass makes those again that still have room.
  void drop_promises_below(std::int32_t priority);
  /// This must be called before the worker closes, leaves or changes its size.
  void drop_promises_on(WorkerId worker);
  /// Drops each promise whose job has gone or changed, or whose victims have gone and left too
  /// little room.
  void drop_lapsed();

  /// Returns the preemptible tasks, with the lowest priority first. They include stopping ones.
  const Preemptible& preemptible() const { return preemptible_; }
  bool is_stopping(AttemptId attempt) const { return stopping_.contains(attempt); }
  /// Says whether the job may have that task stopped, for room on one of those workers.
  bool may_stop(const WaitingJob& job, AttemptId victim, std::span<const WorkerId> workers) const;
  std::vector<AttemptId> stopping_on(std::span<const WorkerId> workers) const;
  const Promises& promises() const { return promises_; }

  /// Returns what the worker lacks for one node of the job, once its stopping tasks have gone and
  /// its promises are kept.
  Resources lack(const WaitingJob& job, const WorkerView& worker) const;
  /// Says whether a node of the job would have room on each of the workers without the victims and
  /// the stopping tasks. Its own reservations do not count, nor do those of lower priorities.
  bool fits_without(WaitingJob& job, std::span<const WorkerId> workers,
                    std::span<const AttemptId> victims);

  /// Marks the victims as stopping, and promises their room to a task of the job.
  void promise(WaitingJob& job, const Slot& slot, std::span<const AttemptId> victims);
  /// Calls `start` for each promise whose room is really free, and ends the promise if that returns
  /// true.
  void start_promised(const std::function<bool(WaitingJob&, const Slot&)>& start);

  void check_invariants() const;

 private:
  /// This sums up what changes hands on one worker.
  struct Turnover {
    std::set<AttemptId> stopping;
    Resources promised;
  };

  void book(const Promise& promise, std::int64_t sign);
  Promises::iterator drop(Promises::iterator promise);
  /// Returns the job and those of lower priorities, as far as they hold reservations.
  std::vector<WaitingJob*> yielding_to(WaitingJob& job) const;
  void forget_stopping(AttemptId attempt);

  Timeline& timeline_;
  Backlog& backlog_;
  const Allocations& allocations_;
  Preemptible preemptible_;
  std::set<AttemptId> stopping_;
  Promises promises_;
  std::map<WorkerId, Turnover> turnover_;
};

}  // namespace rota::policy
