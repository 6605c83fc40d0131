#include "core/policy/array_plan.hpp"

namespace rota::policy {
namespace {

/// Each pass searches again for each of an array's bookings, so their number is bounded.
constexpr std::size_t most_bookings = 4096;
/// An array that waits alone delays nobody, so its reservations decide only which of its tasks goes
/// where. That is not worth more tasks than this, or more pairs of a task and a worker.
constexpr std::size_t most_tasks_alone = 1000;
constexpr std::size_t most_pairs_alone = 20'000;

/// Plans the later tasks of one array, once.
class ArrayPlan {
 public:
  ArrayPlan(Planner& planner, WaitingJob& job)
      : planner_(planner),
        matcher_(planner.timeline().matcher()),
        reservations_(planner.backlog().reservations()),
        job_(job) {}

  std::int64_t run(std::int64_t most) {
    for (auto& reservation : Reservations::take_later(job_)) renew(std::move(reservation));
    if (held_ < most && is_alone_and_needs_none()) return held_;
    for (auto left = std::int64_t{job_.tasks()} - 1 - held_; left > 0;) {
      const bool deserves_one = held_ < most;
      if (deserves_one && job_.later.size() >= most_bookings) return most;
      const auto slot =
          deserves_one ? matcher_.earliest(*job_.shape) : matcher_.fit_now(*job_.shape);
      if (!slot) break;
      if (start(*slot)) {
        --left;
      } else if (deserves_one) {
        left -= reserve(*slot, static_cast<std::uint32_t>(std::min(left, most - held_)));
      } else {
        break;
      }
    }
    return held_;
  }

 private:
  /// Returns whether the array waits alone, and reservations would cost too much or decide nothing.
  /// On a single worker, they come out the same if they are made only when another job arrives.
  bool is_alone_and_needs_none() const {
    if (planner_.backlog().order().size() > 1) return false;
    const std::size_t tasks = job_.tasks();
    if (tasks > most_tasks_alone) return true;
    const auto workers =
        planner_.timeline().workers().count_candidates(*job_.shape, most_pairs_alone / tasks + 1);
    return workers == 1 || tasks * workers > most_pairs_alone;
  }

  /// Moves the reservation's tasks to the earliest slots, and starts those whose time has come.
  void renew(Reservation old) {
    if (old.from > planner_.now() &&
        !(planner_.freed() && matcher_.may_move_up(*job_.shape, old.slot, old.checked_at))) {
      held_ += old.tasks;
      Reservations::put_back(job_, std::move(old));
      return;
    }
    reservations_.give_up(job_, old);
    for (auto left = old.tasks; left > 0;) {
      auto slot = planner_.freed() ? matcher_.earliest(*job_.shape) : std::nullopt;
      // A later slot means that a task has started a moment late. The promise then stands.
      if (!slot || slot->start > old.from) slot = old.slot;
      if (start(*slot)) {
        --left;
      } else {
        left -= reserve(*slot, left);
      }
    }
  }

  bool start(Slot slot) {
    if (slot.start > planner_.now()) return false;
    planner_.move_near_inputs(job_, slot);
    return planner_.start_later_task(job_, slot, held_ + 1);
  }

  /// Returns how many tasks have got the slot.
  std::uint32_t reserve(const Slot& slot, std::uint32_t most) {
    const auto tasks = matcher_.tasks_for(*job_.shape, slot, most);
    reservations_.reserve_later(job_, slot, tasks);
    held_ += tasks;
    return tasks;
  }

  Planner& planner_;
  Matcher& matcher_;
  Reservations& reservations_;
  WaitingJob& job_;
  std::uint32_t held_ = 0;  ///< So many later tasks have been left waiting with a reservation.
};

}  // namespace

std::int64_t plan_later_tasks(Planner& planner, WaitingJob& job, std::int64_t most) {
  if (!job.reservation || (job.later.empty() && job.tasks() <= 1)) return 0;
  const auto held = ArrayPlan{planner, job}.run(most);
  planner.follow_starts(job);
  return held;
}

}  // namespace rota::policy
