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
  /// Returns whether enough workers that pass the test have room for the shape now.
  bool has_room_among(Shape& shape, const WorkerTest& is_wanted);
  /// Returns all the workers that have room for one node of the shape now, if they are enough. The
  /// list is valid until the next search.
  std::span<const WorkerView* const> workers_with_room(Shape& shape);
  /// Returns a slot that starts now, on resources that are really free.
  std::optional<Slot> fit_now(Shape& shape);
  std::optional<Slot> fit_now_among(Shape& shape, const WorkerTest& is_wanted);
  /// Returns the earliest slot, or nothing if tasks without a limit are in the way for ever.
  std::optional<Slot> earliest(Shape& shape);
  /// Returns the present count of openings if the slot is what `earliest` has just given for the
  /// shape, and otherwise 0.
  std::uint64_t earliest_at(const Shape& shape, const Slot& slot) const;
  /// Returns false if `earliest` is sure to give a booked slot again, once that is given up. The
  /// slot was the earliest at the opening `checked_at`, which this call brings up to date.
  bool may_move_up(Shape& shape, const Slot& slot, std::uint64_t& checked_at);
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
  /// Returns the workers that have room and pass the test, up to `enough` of them. It must follow a
  /// `find_room_now` that has succeeded.
  std::vector<const WorkerView*> wanted_with_room(const Shape& shape, const WorkerTest& is_wanted,
                                                  std::size_t enough) const;
  /// Says whether it is quicker to visit the workers that have opened since then than to scan.
  bool is_recent(std::uint64_t opening) const;
  Contender contender_for(const WorkerView& worker, const Shape& shape) const;
  /// Searches only where room has appeared. Returns `never` if that does not settle the matter.
  TimePoint find_sooner_start(const Shape& shape);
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
  /// The latest call of `earliest` gave this slot to the shape with that serial, at that opening.
  struct {
    std::uint64_t shape = 0;
    std::uint64_t opening = 0;
    Slot slot;
  } latest_earliest_;
};

}  // namespace rota::policy
