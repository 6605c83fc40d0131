#pragma once

#include <functional>
#include <map>
#include <optional>

#include "core/worker/local_ids.hpp"
#include "core/worker/worker.hpp"

namespace rota::worker {

/// Runs all that one machine does for a tree: the root's worker, and a *slice* for each lease. A
/// slice is a `Worker` that has its session with a child, and may hold leases for that child's own
/// children. They all share the machine's keepers, cache and connection.
///
/// To the worker that holds it, a lease is a task. This class takes the orders for that task in
/// place of a keeper, and gives the result once the slice has left. A slice leaves only when its
/// child has recorded all that it holds, unless the lease is an orphan, its holder is disowned or
/// the machine itself goes.
///
/// Invariant: a slice exists from the launch of its lease until that lease has its result, so no
/// task outlives the lease on which it runs.
class Host : public Machine {
 public:
  /// `new_id` gives each slice an id, which must lead messages to this host.
  Host(Hardware hardware, std::function<WorkerId()> new_id);

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;
  void on_wall_clock_set(WallClock clock) override;
  void check_invariants() const override;

  std::size_t slice_count() const { return slices_.size(); }

 private:
  /// This is the root's worker, or a slice.
  struct Member {
    explicit Member(Hardware hardware)
        : outbox(Address::of(hardware.info.id)), worker(std::move(hardware)) {}

    Outbox outbox;
    Worker worker;
    TimePoint wake = TimePoint::min();
    // The remaining members are for a slice.
    Duration grace{};
    TimePoint limit = never;
    TimePoint kill_at = never;     ///< The tasks that are left get no more grace from then on.
    std::optional<Result> result;  ///< This is set once the slice has been told to leave.
    bool has_quit = false;
    bool runs_command = false;

    WorkerId id() const { return worker.hardware().info.id; }
    const LeaseRef& lease() const { return worker.hardware().info.lease; }
  };

  Member* find(WorkerId id);
  Member* slice_on(const Member& holder, AttemptId lease);
  /// Returns whom a message from an instance is for, or null if that slice has gone.
  Member* addressee_of(const Envelope& envelope);

  /// Hands the message to the member, and acts on all that follows from it.
  void deliver(Member& member, Message&& message, Outbox& out);
  void deliver_to_all(const Message& message, Outbox& out);
  void on_keeper_event(FromKeeper&& event, Outbox& out);
  /// Passes on, or acts on, what the member has sent.
  void drain(Member& member, Outbox& out);
  void on_order(Member& member, ToKeeper&& order, Outbox& out);
  void send_to_keepers(const Member& member, ToKeeper&& order, Outbox& out);

  void open_slice(Member& holder, const Attempt& lease, Spawn&& spawn, Outbox& out);
  void on_lease_changed(const Member& holder, Member& slice, const Confine& bounds, Outbox& out);
  /// Has the slice leave. The lease then gets this result, unless the slice was leaving already.
  void end_slice(Member& slice, Result result, bool at_once, Outbox& out);
  /// Sets how long the slice, and every slice within it, waits for its child when it leaves.
  void limit_patience(Member& slice, Duration patience);
  void on_command_ended(Member& slice, Result&& result, Outbox& out);
  /// Removes the slices that have left, and gives their leases their results.
  void remove_ended_slices(Outbox& out);
  std::uint32_t free_successor_queue() const;

  std::function<WorkerId()> new_id_;
  Member root_;
  std::map<WorkerId, Member> slices_;
  std::map<LeaseRef, WorkerId> by_lease_;
  LocalIds local_ids_;
  TimePoint now_{};
  WallClock wall_clock_;
  bool is_connected_ = false;
  bool has_ended_slices_ = false;
};

/// Returns a function that gives the ids after the first `count` of a process, one by one.
std::function<WorkerId()> ids_after(WorkerId first, std::size_t count);

}  // namespace rota::worker
