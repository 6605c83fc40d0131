#pragma once

#include <functional>
#include <random>

#include "core/policy/claims.hpp"
#include "core/policy/contenders.hpp"

namespace rota::policy {

/// The values are in the order of the choices of the parameter `placement`.
enum class Placement : std::uint8_t { first_fit, best_fit, spread, random };

/// Finds room for a shape on the workers, now or later. It books nothing.
///
/// *The plan* is what is booked: every running task up to its limit, and every reservation. It can
/// promise room that is not really free, because a task may take a moment too long to end.
///
/// Invariant: a shape's `SearchMemo` only saves work, so each search finds what it would find with
/// an empty memo. A shape that had no room is tried again only where some may have appeared.
class Matcher {
 public:
  using WorkerTest = std::function<bool(WorkerId)>;

  Matcher(const WorkerTable& workers, const Claims& claims) : workers_(workers), claims_(claims) {}

  void set_placement(Placement placement) { placement_ = placement; }

  /// Returns whether `fit_now` would give a slot.
  bool has_room_now(Shape& shape);
  /// Returns whether one node of the shape could start on the worker now.
  bool has_room_now(const WorkerView& worker, const Shape& shape) const;
  /// Returns a slot that starts now, on resources that are really free.
  std::optional<Slot> fit_now(Shape& shape);
  std::optional<Slot> fit_now_among(Shape& shape, const WorkerTest& is_wanted);
  /// Returns the earliest slot, or nothing if tasks without a limit are in the way for ever.
  std::optional<Slot> earliest(Shape& shape);
  /// Returns whether tasks without a limit keep the shape from having any slot.
  bool has_no_slot(Shape& shape);
  /// Returns how many tasks in a row, up to `most`, would get this same slot from `earliest`.
  std::uint32_t tasks_for(const Shape& shape, const Slot& slot, std::uint32_t most) const;

  /// Returns whether the slot names, for each node, another worker that could hold the shape. The
  /// slot may come from a plugin, so anything in it may be wrong.
  bool is_possible(const Shape& shape, const Slot& slot) const;
  /// Returns the GPUs that the shape would get on each worker of a possible slot, or nothing if it
  /// cannot really start there now.
  std::optional<std::vector<Part>> parts_on(const Shape& shape, const Slot& slot) const;
  // These return whether the plan has room from now on, whatever is really free.
  bool plan_has_room(const Shape& shape, const Slot& slot) const;
  bool plan_has_room(const Shape& shape, const WorkerView& worker) const;
  bool plan_has_room(const Resources& need, Duration length, const WorkerView& worker) const;

 private:
  /// Forgets where the shape had no room, if a task elsewhere may have made way for it.
  void forget_if_loosened(Shape& shape) const;
  bool may_use(const WorkerView& worker, const Shape& shape) const;
  bool gpus_and_ties_allow(const Request& request, const WorkerView& worker) const;
  /// Returns whether a later worker with room could be chosen in place of the first.
  bool wants_a_choice(const Shape& shape) const;
  /// Leaves workers that have room in `fitting_`, and returns whether they are enough. Without
  /// `wants_all`, it stops as soon as they are.
  bool find_room_now(Shape& shape, bool wants_all);
  bool still_has_no_room_ever(Shape& shape) const;
  /// Returns the shape's earliest start or `never`, and leaves each worker's in `contenders_`.
  TimePoint find_earliest_start(Shape& shape);
  /// Returns the sum of the free fractions of the worker's CPUs, memory and GPUs.
  double room_left(const WorkerView& worker) const;
  /// Chooses among `fitting_`, by the shape's preferences and then by the placement.
  Slot choose(const Shape& shape, TimePoint start);

  const WorkerTable& workers_;
  const Claims& claims_;
  Placement placement_ = Placement::first_fit;
  std::minstd_rand random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): replays must repeat.

  // These two mean nothing between searches. They are kept so that a search need not allocate.
  std::vector<const WorkerView*> fitting_;
  std::vector<Contender> contenders_;
};

}  // namespace rota::policy
