#pragma once

#include <unordered_map>
#include <vector>

#include <deque>
#include "core/messages/message.hpp"

namespace rota::resource {

/// Keeps the conversation with each registered worker: its session, its next batch of orders, and
/// when it was last heard from. `core/messages/working.hpp` explains sessions.
/// Invariant: a worker gets orders only within a session, where they are numbered without a gap,
/// and each of its reports is accepted at most once and in order.
class Sessions {
 public:
  static constexpr Duration longest_heartbeat = std::chrono::seconds{2};

  enum class Greeting : std::uint8_t {
    refused,      ///< The `Hello` belongs to a session that is over.
    repeated,     ///< It belongs to the present session, so the `Welcome` may have been lost.
    new_session,  ///< It has opened a session, and the orders of the last one are dropped.
  };
  enum class Receipt : std::uint8_t {
    accepted,
    ignored,  ///< The `Report` is a repeat, or it is not from the present session.
    gap,      ///< An earlier report is missing, so the session has been ended.
  };

  /// Applies the instance's settings, and passes a change on to every worker.
  /// A child gives no worker up for its silence, because its parent says which are lost.
  void configure(const Settings& settings, TimePoint now, bool is_child = false);
  const WorkerSettings& worker_settings() const { return worker_settings_; }

  /// Adds a worker that has no session yet. Its silence counts from `now`.
  void add(WorkerId worker, TimePoint last_alive, TimePoint now);
  /// `may_return` says that the worker has not said goodbye.
  void remove(WorkerId worker, bool may_return = false);
  /// Makes `refuses_old_session` refuse the worker's sessions up to that one.
  void refuse_up_to(WorkerId worker, std::uint64_t number);
  /// Says whether an unknown worker's `Hello` belongs to a session from before its removal, and if
  /// so tells it to open a new one. It may have had that session's orders, which no longer count.
  bool refuses_old_session(WorkerId worker, std::uint64_t number, Outbox& out) const;
  /// Says whether an earlier epoch may have answered that `Hello` already, and if so tells the
  /// slice to open a new session. Otherwise it could take that epoch's orders for this one's. The
  /// root has no need of this, since its workers open a session with each new connection.
  bool refuses_shared_session(const Hello& hello, Outbox& out) const;
  std::size_t size() const { return sessions_.size(); }

  // Each of these two tells a worker whose session has ended that it must open a new one.
  Greeting on_hello(WorkerId worker, std::uint64_t number, TimePoint now, Outbox& out);
  Receipt on_report(WorkerId worker, const Report& report, TimePoint now, Outbox& out);
  void end_session(WorkerId worker);
  bool in_session(WorkerId worker) const;

  /// Returns the worker's next batch of orders, which is then sent even if it stays empty.
  Orders& orders_for(WorkerId worker);
  /// This is like `orders_for`, but returns null if the worker has gone.
  Orders* find_orders(WorkerId worker);
  /// Returns whether the worker's next batch tells it to forget the attempt.
  bool is_about_to_forget(WorkerId worker, AttemptId attempt) const;
  /// Tells each worker that is in session to exit, unless it has been told in that session.
  void dismiss_all();
  void dismiss(WorkerId worker);
  bool is_dismissed(WorkerId worker) const;
  void send_orders(Outbox& out);

  /// Returns when the worker's silence began, not counting time in which nobody could listen.
  TimePoint last_heard(WorkerId worker) const;
  /// Returns when the worker is last known to have been running.
  TimePoint last_alive(WorkerId worker) const;
  void note_alive(WorkerId worker, TimePoint now);
  /// Returns how long a worker may be silent.
  Duration timeout() const;
  /// While the instance stops its tasks in order to exit, the timeout is short.
  void set_stopping(bool stopping) { stopping_ = stopping; }
  /// If a check is due, returns the workers that have been silent for the timeout, in order of id.
  /// Once any has missed a heartbeat, it also asks the queue for a sign of life.
  std::vector<WorkerId> find_silent(TimePoint now, Outbox& out);
  void on_queue_alive() { probing_queue_ = false; }
  TimePoint next_check() const;

  void check_invariants() const;

 private:
  struct Session {
    std::uint64_t number = 0;  ///< This is the latest session's, or 0 before the first.
    bool is_live = false;
    bool dismissed = false;
    bool has_orders = false;
    Sequence sent;
    Sequence received;
    Orders orders;
    TimePoint last_heard{};
    TimePoint last_alive{};
  };

  Orders& orders_for(WorkerId worker, Session& session);

  std::unordered_map<WorkerId, Session> sessions_;
  /// This has the last session of the latest workers that were lost, and slices that left.
  std::deque<std::pair<WorkerId, std::uint64_t>> last_of_removed_;
  std::vector<WorkerId> with_orders_;  ///< Their batches are sent in this order.
  WorkerSettings worker_settings_;
  Duration timeout_{};  ///< It is `endless` in a replay, whose workers send no heartbeats.
  bool stopping_ = false;
  bool probing_queue_ = false;  ///< The queue has yet to give the sign of life.
  TimePoint last_check_{};
};

}  // namespace rota::resource
