#pragma once

#include "core/worker/held_tasks.hpp"
#include "core/worker/policy_process.hpp"

namespace rota::worker {

/// Holds the logic of a worker: it joins its instance, keeps up the session and leaves. Its tasks
/// are with `HeldTasks`. While it has no session, they run on and it starts no new ones.
///
/// Messages from the instance may be late or repeated, so none of them can fail an assertion.
class Worker : public Machine {
 public:
  explicit Worker(Hardware hardware)
      : hardware_(std::move(hardware)),
        lifetime_(hardware_.lifetime, hardware_.idle_timeout,
                  hardware_.slice ? endless : Lifetime::usual_patience) {}

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;
  void on_wall_clock_set(WallClock clock) override { tasks_.on_wall_clock_set(clock); }
  void check_invariants() const override { tasks_.check_invariants(); }

  // The `Host` calls these. It runs each lease as a slice, which is a `Worker` too.

  const Hardware& hardware() const { return hardware_; }
  /// Returns the name that the instance has given this worker.
  const std::string& name() const { return instance_.name; }
  /// Returns null unless this worker holds the attempt.
  const Attempt* find_attempt(AttemptId id) const { return tasks_.find_attempt(id); }
  /// Returns when an attempt that this worker holds reaches its limit, by this machine's clock.
  TimePoint limit_of(AttemptId id) const;
  const std::optional<CacheNews>& whole_cache() const { return report_.whole_cache(); }
  bool is_leaving() const { return lifetime_.is_leaving(); }
  /// Says whether the instance has given up this worker's tasks.
  bool is_disowned() const { return session_.phase() == Phase::disowned; }
  /// Takes from an elastic lease what its slice has given back.
  void shrink_lease(AttemptId lease, const Slice& given_back, TimePoint now, Outbox& out);
  /// Returns the leases that the instance has called orphans since the last call.
  std::vector<AttemptId> take_orphans() { return std::exchange(orphans_, {}); }
  // The remaining functions are for a slice.
  void grow_slice_to(const Slice& slice, TimePoint now);
  /// Returns what the instance has given back since the last call.
  std::optional<Slice> take_given_back() { return std::exchange(given_back_, std::nullopt); }
  void set_bounds(const Confine& bounds, Outbox& out);
  void limit_patience(Duration patience, TimePoint now) { lifetime_.limit_patience(patience, now); }

 private:
  using Phase = Session::Phase;

  void open_session(Outbox& out);
  void send_hello(Outbox& out);
  void on_welcome(Welcome& welcome, Outbox& out);
  void on_rejected(const Rejected& rejection, Outbox& out);

  void on_orders(Orders& orders, Outbox& out);
  void on_given_back(const Slice& slice);
  void on_keeper_event(FromKeeper& event, Outbox& out);
  void send_report(Outbox& out);
  Duration heartbeat() const;

  void leave(Outbox& out);
  /// Begins to leave if the time has come. Returns when to call it again.
  TimePoint leave_if_due(Outbox& out);
  /// Quits once nothing runs, the results are recorded and a slice's goodbye is answered, or once
  /// those are overdue. Returns when to call it again.
  TimePoint continue_leaving(Outbox& out);
  void send_goodbye(Outbox& out);
  void on_message_while_parting(const Message& message, Outbox& out);
  void quit(Outbox& out);

  Hardware hardware_;
  std::optional<Slice> given_back_;
  std::vector<AttemptId> orphans_;
  TimePoint now_{};
  Session session_;
  Welcome instance_;  ///< This is what the instance last said of itself.
  Lifetime lifetime_;
  PendingReport report_;
  HeldTasks tasks_{hardware_, session_, instance_, lifetime_, report_};
  TimePoint last_busy_{};  ///< The worker last joined, grew or was called then.
  PolicyProcess policy_;
};

}  // namespace rota::worker
