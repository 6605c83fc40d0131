#pragma once

#include <map>

#include "core/messages/message.hpp"
#include "core/worker/environment.hpp"
#include "core/worker/lifetime.hpp"
#include "core/worker/output_buffer.hpp"
#include "core/worker/pending_report.hpp"
#include "core/worker/queued_successors.hpp"
#include "core/worker/session.hpp"
#include "core/worker/standard_input.hpp"

namespace rota::worker {

/// Holds a worker's attempts, from their launch until the instance says that their output and
/// result are durable. It turns the instance's orders about them into orders for the launcher, and
/// the keepers' events into news for the next report.
/// Invariants: `running_` counts the tasks without a result, and successors are queued only in a
/// session.
class HeldTasks {
 public:
  HeldTasks(const Hardware& hardware, const Session& session, const Welcome& instance,
            Lifetime& lifetime, PendingReport& report)
      : hardware_(hardware),
        session_(session),
        instance_(instance),
        lifetime_(lifetime),
        report_(report) {}

  void on_wall_clock_set(WallClock clock) { wall_clock_ = clock; }
  void on_orders(Orders& orders, TimePoint now, Outbox& out);
  void on_keeper_event(FromKeeper& event, TimePoint now, Outbox& out);
  /// Reports again all that the last session has left unconfirmed. `clock_step` says how far the
  /// instance's clock has moved against this machine's since then.
  void on_session_opened(Duration clock_step, TimePoint now);

  void recall_successors(Outbox& out);
  /// Stops the running tasks because the worker leaves.
  void stop_all(Outbox& out);
  /// Kills the running tasks because the instance has given them up.
  void kill_all(Outbox& out) const;
  /// Drops every result. No task may be running.
  void forget_all();
  /// Tells each keeper which CPUs and memory its task has within the worker's new bounds.
  void confine_all(Outbox& out);
  void shrink_lease(AttemptId lease, const Slice& given_back, TimePoint now);

  bool empty() const { return tasks_.empty(); }
  bool is_any_running() const { return running_ > 0; }
  /// Returns when a task or a lease last changed.
  TimePoint last_change() const { return last_change_; }
  const QueuedSuccessors& successors() const { return successors_; }
  /// Lists the attempts for a `Hello`.
  std::vector<Hello::Held> list() const;
  /// Returns null unless the attempt is held.
  const Attempt* find_attempt(AttemptId id) const;

  void check_invariants() const;

 private:
  struct Task {
    Attempt attempt;
    std::uint32_t rank = 0;
    bool fail_fast = false;
    OutputBuffer output;
    std::optional<Result> result;
    bool is_reported = false;            ///< The result has been put in a report of this session.
    std::optional<AttemptId> successor;  ///< It took over the allocation in this session.
    StandardInput input;
    /// Its process has ended, but its outputs may still be on their way.
    bool has_vacated = false;
    /// A `Confine` was sent. It may have reached the keeper too late, so the successor gets one
    /// too.
    bool was_confined = false;
    bool has_terminal = false;
    std::optional<TaskUse> use;
  };

  void on_grant(AttemptId lease, const Slice& more, Outbox& out);
  void on_new_allocation(Attempt& attempt, Outbox& out);
  void on_launch(Launch& launch, TimePoint now, Outbox& out);
  void on_successors(std::vector<Launch>& successors, TimePoint now, Outbox& out);
  void on_new_limit(AttemptId attempt, Duration limit, Outbox& out);
  void on_input(Input& input, Outbox& out);
  void on_successor_started(Task& task, AttemptId successor, TimePoint now, Outbox& out);
  void on_recalled(TimePoint now);

  Spawn describe(const Launch& launch, std::uint32_t rank) const;
  /// Tells the task's keeper which CPUs and memory the task now has.
  void confine(Task& task, Outbox& out) const;
  void ask_for_input(Task& task, TimePoint now);
  /// Reports as much of the task's output as the window allows. The result follows the last of it.
  void report_progress(Task& task, TimePoint now);
  /// Returns whether a task runs that the successor may follow.
  bool runs_task_before(const Launch& successor) const;
  bool is_in_session() const { return session_.phase() == Session::Phase::in_session; }
  Task* find(AttemptId attempt);

  const Hardware& hardware_;
  const Session& session_;
  const Welcome& instance_;
  Lifetime& lifetime_;
  PendingReport& report_;
  WallClock wall_clock_;

  std::map<AttemptId, Task> tasks_;
  std::size_t running_ = 0;
  TimePoint last_change_{};
  std::int64_t failures_in_a_row_ = 0;
  QueuedSuccessors successors_;
};

}  // namespace rota::worker
