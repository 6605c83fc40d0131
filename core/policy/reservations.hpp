#pragma once

#include <utility>

#include "core/policy/waiting.hpp"

namespace rota::policy {

/// Books the reservations of waiting jobs on the timeline, and drops them when they cannot hold.
/// A reservation is *released* when the plugin or a start ends it. It is *dropped* when it ends for
/// a reason that the plugin does not know of, and the next pass is then told that room was freed.
///
/// Invariant: `holders` lists exactly the jobs that have any reservation.
class Reservations {
 public:
  explicit Reservations(Timeline& timeline) : timeline_(timeline) {}

  const Order& holders() const { return holders_; }

  /// Keeps the slot for the job's next task, in place of any that the task had.
  void reserve_next(WaitingJob& job, const Slot& slot);
  void release_next(WaitingJob& job);
  /// Keeps the slot for that many more tasks. The job's next task must have a reservation.
  void reserve_later(WaitingJob& job, const Slot& slot, std::uint32_t tasks);
  /// Takes the job's later reservations from it, but leaves them booked. The caller hands each one
  /// to `give_up` or to `put_back`.
  static std::vector<Reservation> take_later(WaitingJob& job) {
    return std::exchange(job.later, {});
  }
  void give_up(const WaitingJob& job, const Reservation& reservation) {
    book(job, reservation, -1);
  }
  static void put_back(WaitingJob& job, Reservation reservation);
  /// Releases the reservation of a task that starts, so that the task behind it becomes the next.
  void advance(WaitingJob& job);
  /// Releases all the job's reservations.
  void release(WaitingJob& job);

  void drop(WaitingJob& job);
  /// Drops the reservations of all but the job's first `tasks` tasks, which must be at least one.
  void keep_only(WaitingJob& job, std::uint32_t tasks);
  void drop_all();
  /// Drops the reservations from that key in the order onwards.
  void drop_from(const OrderKey& key);
  /// Drops the reservations from the first one on that worker onwards.
  void drop_from(WorkerId worker);
  /// Drops the reservations from the first one whose worker can no longer hold its job onwards.
  void drop_impossible();
  /// Books the reservation, or takes it back when `sign` is -1. The job keeps it either way.
  void book(const WaitingJob& job, const Reservation& reservation, std::int64_t sign);
  /// Returns a number by which a `GpuPlan` can know a booking.
  std::uint32_t take_serial() { return ++latest_serial_; }
  /// Returns whether a reservation was dropped since the last call.
  bool take_dropped() { return std::exchange(dropped_, false); }

  /// Books each reservation whose time has passed from now on, so that it keeps its whole length.
  /// Returns the start of the next one that is still to come.
  TimePoint move_due_to_now();
  void check_invariants() const;

 private:
  Reservation make(const WaitingJob& job, const Slot& slot, std::uint32_t tasks);
  /// Drops the reservations from the first one that passes the test onwards.
  template <class Test>
  void drop_from_first(Test test);

  Timeline& timeline_;
  Order holders_;
  std::uint32_t latest_serial_ = 0;
  bool dropped_ = false;
};

}  // namespace rota::policy
