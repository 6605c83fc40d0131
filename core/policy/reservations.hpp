#pragma once

#include "core/policy/waiting.hpp"

namespace rota::policy {

/// Books the reservations of waiting jobs on the timeline, and drops them when they cannot hold.
/// Invariant: `holders` lists exactly the jobs that have any reservation.
class Reservations {
 public:
  explicit Reservations(Timeline& timeline) : timeline_(timeline) {}

  const Order& holders() const { return holders_; }

  /// Keeps the slot for the job's next task, in place of any that the task had.
  void reserve_next(Waiting& job, const Slot& slot);
  void release_next(Waiting& job);
  /// Keeps the slot for that many more tasks, behind those of the job that have one.
  void reserve_later(Waiting& job, const Slot& slot, std::uint32_t tasks);
  /// Takes the job's later reservations from it, but leaves them booked. The caller hands each one
  /// to `give_up` or to `put_back`.
  static std::vector<Reservation> take_later(Waiting& job) { return std::exchange(job.later, {}); }
  void give_up(const Waiting& job, const Reservation& reservation) { book(job, reservation, -1); }
  static void put_back(Waiting& job, Reservation reservation);
  /// The job's next task has started, so the task behind it is now the next.
  void advance(Waiting& job);

  void release(Waiting& job);

  // A reservation is *dropped* when it is released for a reason that the plugin does not know of.
  void drop(Waiting& job);
  /// Drops those of all but the job's first so many tasks, which must be at least one.
  void keep_only(Waiting& job, std::uint32_t tasks);
  void drop_all();
  /// Drops the reservations from that place in the order onwards.
  void drop_from(const OrderKey& rank);
  /// Drops the reservations from the first one on that worker onwards.
  void drop_from(WorkerId worker);
  /// Drops the reservations from the first one whose worker can no longer hold its job.
  void drop_impossible();
  /// Whether a reservation was dropped since the last call.
  bool take_dropped() { return std::exchange(dropped_, false); }

  /// Keeps the room of reservations whose time has come, and returns the start of the next other.
  TimePoint slide();
  bool are_all_for(const Shape& stated) const;

 private:
  Reservation make(const Waiting& job, const Slot& slot, std::uint32_t tasks);
  void book(const Waiting& job, const Reservation& reservation, std::int64_t sign);
  template <class Test>
  void drop_from_first(Test test);

  Timeline& timeline_;
  Order holders_;
  std::uint32_t serials_ = 0;
  bool dropped_ = false;
};

}  // namespace rota::policy
