#pragma once

#include <map>

#include "core/messages/message.hpp"
#include "core/worker/environment.hpp"
#include "core/worker/lifetime.hpp"
#include "core/worker/output_buffer.hpp"
#include "core/worker/pending_report.hpp"
#include "core/worker/policy_process.hpp"
#include "core/worker/queued_successors.hpp"
#include "core/worker/session.hpp"
#include "core/worker/standard_input.hpp"

namespace rota::worker {

/// Holds the logic of a worker. It turns the instance's orders into orders for the launcher, and
/// keeps each attempt's output and result until the instance says that they are durable. While it
/// has no session, its tasks run on and it starts no new ones.
///
/// Messages from the instance may be late or repeated, so none of them can fail an assertion.
/// Invariants: `running_` counts the tasks without a result, and successors are queued only in a
/// session.
class Worker : public Machine {
 public:
  explicit Worker(Hardware hardware)
      : hardware_(std::move(hardware)), lifetime_(hardware_.lifetime, hardware_.idle_timeout) {}

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;
  void on_wall_clock_set(WallClock clock) override { wall_clock_ = clock; }
  void check_invariants() const override;

  // The `Host` calls these. It runs each lease as a slice, which is a `Worker` too.

  const Hardware& hardware() const { return hardware_; }
  /// Returns the name that the instance has given this worker.
  const std::string& name() const { return instance_.name; }
  /// Returns null unless this worker holds the attempt.
  const Attempt* find_attempt(AttemptId id) const;
  /// Returns when an attempt that this worker holds reaches its limit, by this machine's clock.
  TimePoint limit_of(AttemptId id) const;
  const std::optional<CacheNews>& whole_cache() const { return report_.whole_cache(); }
  /// Says whether this worker means to stay, and is waiting for its instance to answer.
  bool awaits_its_instance() const;
  /// Takes from an elastic lease what its slice has given back.
  void shrink_lease(AttemptId lease, const Slice& given_back, TimePoint now, Outbox& out);
  // The remaining functions are for a slice.
  void grow_slice_to(const Slice& slice, TimePoint now);
  /// Returns what the instance has given back since the last call.
  std::optional<Slice> take_given_back() { return std::exchange(given_back_, std::nullopt); }
  void set_bounds(const Confine& bounds, Outbox& out);
  void set_patience(Duration patience, TimePoint now) { lifetime_.set_patience(patience, now); }
  void renew_patience(TimePoint now) { lifetime_.renew_patience(now); }
  /// Notes that the instance has no scheduler any more, so that nobody will answer a goodbye.
  void on_orphaned() { is_orphan_ = true; }

 private:
  using Phase = Session::Phase;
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
  };

  void open_session(Outbox& out);
  void send_hello(Outbox& out);
  void on_welcome(Welcome& welcome, Outbox& out);
  void on_rejected(const Rejected& rejection, Outbox& out);

  void on_orders(Orders& orders, Outbox& out);
  void on_grant(AttemptId lease, const Slice& more, Outbox& out);
  void on_given_back(const Slice& slice);
  void on_new_allocation(Attempt& attempt, Outbox& out);
  void on_launch(Launch& launch, Outbox& out);
  void on_successors(std::vector<Launch>& successors, Outbox& out);
  void on_new_limit(AttemptId attempt, Duration limit, Outbox& out);
  void on_input(Input& input, Outbox& out);

  void on_keeper_event(FromKeeper& event, Outbox& out);
  void on_successor_started(Task& task, AttemptId successor, Outbox& out);
  void on_recalled();

  void leave(Outbox& out);
  /// Begins to leave if the time has come. Returns when to call it again.
  TimePoint leave_if_due(Outbox& out);
  /// Quits once nothing runs, the results are recorded and a slice's goodbye is answered, or once
  /// those are overdue. Returns when to call it again.
  TimePoint continue_leaving(Outbox& out);
  void send_goodbye(Outbox& out);
  void on_message_while_parting(const Message& message, Outbox& out);
  void quit(Outbox& out);

  Spawn describe(const Launch& launch, std::uint32_t rank) const;
  /// Tells the task's keeper which CPUs and memory the task now has.
  void confine(Task& task, Outbox& out) const;
  void recall_successors(Outbox& out);
  void ask_for_input(Task& task);
  /// Reports as much of the task's output as the window allows. The result follows the last of it.
  void report_progress(Task& task);
  void send_report(Outbox& out);
  Duration heartbeat() const;
  bool runs_task_with(const Request& request) const;
  Task* find(AttemptId attempt);

  Hardware hardware_;
  std::optional<Slice> given_back_;
  bool is_orphan_ = false;
  TimePoint now_{};
  WallClock wall_clock_;
  Session session_;
  Welcome instance_;  ///< This is what the instance last said of itself.
  Lifetime lifetime_;
  PendingReport report_;

  std::map<AttemptId, Task> tasks_;
  std::size_t running_ = 0;
  TimePoint last_busy_{};  ///< A task or a lease last changed then.
  std::int64_t failures_in_a_row_ = 0;
  QueuedSuccessors successors_;
  PolicyProcess policy_;
};

}  // namespace rota::worker
