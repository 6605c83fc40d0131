// This is the backfill rule of docs/reference/scheduling.md. EASY, hybrid and conservative backfill
// differ only in its two depths.
#pragma once

#include <algorithm>
#include <rota/preemptor.hpp>

namespace rota::plugin {

/// Walks the waiting jobs in order. It starts each task that delays no reservation, and gives the
/// first `reservation_depth` tasks that must wait a reservation each. A task that cannot start
/// preempts others, where it may.
class Backfill : public Policy {
 public:
  Backfill(std::int64_t queue_depth, std::int64_t reservation_depth)
      : queue_depth_(queue_depth), reservation_depth_(std::min(queue_depth, reservation_depth)) {}

  void run(Pass& pass) override {
    pass.limit_depth(queue_depth_);
    walk(pass, [](Job*) { return true; });
    pass.allow_successors(queue_depth_ == 1);
  }

 protected:
  /// Applies the rule to the jobs in order. Stops at the first that fails the test, and returns it.
  template <class Test>
  Job* walk(Pass& pass, Test is_served) {
    reservations_ = 0;
    has_claimed_ = false;

    Preemptor preemptor{pass};
    for (Job* job = pass.first(); job != nullptr;
         job = preemptor.may_serve(job) ? pass.next(job) : pass.next_to_fit(job, of_interest())) {
      if (!is_served(job)) return job;
      while (pass.is_waiting(job)) {
        if (!start_or_plan(pass, preemptor, job)) break;
      }
    }
    return nullptr;
  }
  std::int64_t queue_depth() const { return queue_depth_; }
  bool has_reservations_left() const { return reservations_ < reservation_depth_; }
  /// Starts the job's next task in a slot whose time has come. A subclass may find a better place.
  virtual bool start(Pass& pass, Job* job, const Slot& slot) { return pass.start(job, slot); }

 private:
  /// A job that cannot start matters only while there is a reservation or the claim to give out.
  Also of_interest() const {
    return {.with_slot = has_reservations_left(), .without_slot = !has_claimed_};
  }

  /// Returns whether the job's next task started, or else whether a preemption has changed the
  /// plan.
  bool start_or_plan(Pass& pass, Preemptor& preemptor, Job* job) {
    auto slot = pass.reservation(job);
    const bool deserves_one = slot || has_reservations_left();
    if (!slot) {
      slot = deserves_one ? pass.earliest(job) : pass.fit_now(job);
    } else if (pass.freed() && pass.may_move_up(job)) {
      slot = improve(pass, job, *slot);
    }
    if (slot && slot->start <= pass.now() && start(pass, job, *slot)) return true;
    if (preemptor.make_room(job)) return true;
    if (preemptor.has_served(job)) return false;

    if (slot && deserves_one) {
      if (!pass.reservation(job)) pass.reserve(job, *slot);
      ++reservations_;
      plan_later_tasks(pass, job);
    } else if (!slot) {
      claim_if_stuck(pass, job);
    }
    return false;
  }

  /// For reservations, each waiting task of an array counts as a job.
  void plan_later_tasks(Pass& pass, Job* job) {
    const auto held = pass.plan_later_tasks(job, reservation_depth_ - reservations_);
    reservations_ += held;
    if (!has_claimed_ && pass.describe(job).tasks > held + 1) claim_if_stuck(pass, job);
  }

  /// Nothing can be reserved behind jobs without a limit. So the first job that they leave without
  /// a slot claims its room, which keeps more of them from taking it.
  void claim_if_stuck(Pass& pass, Job* job) {
    if (has_claimed_ || !pass.has_no_slot(job)) return;
    pass.claim(job);
    has_claimed_ = true;
  }

  /// Gives the reservation up for the earliest slot. That is later than the old one only if a task
  /// started a moment late; the job then keeps its promise, and starts when the room is really
  /// free.
  static Slot improve(Pass& pass, Job* job, const Slot& promised) {
    pass.release_next(job);
    auto slot = pass.earliest(job);
    if (slot && slot->start <= std::max(promised.start, pass.now())) return std::move(*slot);
    pass.reserve(job, promised);
    return promised;
  }

  std::int64_t queue_depth_;
  std::int64_t reservation_depth_;
  std::int64_t reservations_ = 0;  ///< So many of the tasks that this pass has visited hold one.
  bool has_claimed_ = false;
};

}  // namespace rota::plugin
