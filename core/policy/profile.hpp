#pragma once

#include <cstdint>
#include <vector>

#include "core/model/time.hpp"
#include "core/policy/need.hpp"

namespace rota::policy {

/// Records what is free on one worker over time, as a step function. An amount may go below zero,
/// when a task holds on past its plan.
///
/// A large worker has a step for each of thousands of tasks, so steps are kept in blocks, and
/// bookings and searches pass over a whole block by its summary.
///
/// Invariant: the steps cover all time, and no two neighbouring steps have equal amounts.
class Profile {
 public:
  explicit Profile(const std::vector<std::int64_t>& capacity);

  /// Takes `need` so many times from `from` until `to`. A negative number gives it back.
  void book(TimePoint from, TimePoint to, const Need& need, std::int64_t times);
  bool fits(TimePoint from, Duration length, const Need& need) const {
    return earliest(from, length, need, from) == from;
  }
  /// Returns the first time from `from` on at which `need` is free for `length`, or `never`. The
  /// search gives up past `latest`.
  TimePoint earliest(TimePoint from, Duration length, const Need& need,
                     TimePoint latest = never) const;
  /// Says whether a booking of that need and length, which begins at `booked`, could begin at
  /// `from` or later, but sooner than it does.
  bool could_move_up(TimePoint from, Duration length, const Need& need, TimePoint booked) const;
  /// Returns how much of `need` is missing once every task with a limit has ended. That is the sum,
  /// over the resources, of the missing fraction.
  double lasting_shortfall(const Need& need) const;

 private:
  struct Block {
    std::vector<TimePoint> times;    ///< Each step begins at its time here.
    std::vector<std::int64_t> free;  ///< Each step has `width_` amounts, to which `shift` is added.
  };
  /// This sums up one resource in one block. Before `shift` is added to them, all the block's
  /// amounts lie between `least` and `most`.
  struct Summary {
    std::int64_t shift = 0;
    std::int64_t least = 0;
    std::int64_t most = 0;
  };
  struct Step {
    std::size_t block = 0;
    std::size_t nth = 0;
  };

  /// `Amounts` is an array if only one resource is needed, which is usual and twice as fast.
  /// From the time `free_from` on, the need counts as covered.
  template <class Amounts>
  TimePoint search(TimePoint from, Duration length, Amounts need, TimePoint latest,
                   TimePoint free_from) const;
  TimePoint search_for(TimePoint from, Duration length, const Need& need, TimePoint latest,
                       TimePoint free_from) const;
  std::size_t block_at(TimePoint time) const;
  Step step_at(TimePoint time) const;
  std::int64_t free_at(Step step, std::size_t kind) const;
  /// Returns the step that begins at that time, which it makes if there is none.
  Step split_at(TimePoint time);
  /// Removes the step if it equals the one before it.
  void merge_at(Step step);
  void add_within(std::size_t block, std::size_t from, std::size_t to, Amount change);
  void summarise(std::size_t block, std::size_t kind);
  /// Splits a block that is too large, or joins a small one to the one before.
  void balance(std::size_t block);

  std::size_t width_;              ///< The worker has so many kinds of resource.
  std::vector<TimePoint> begins_;  ///< This has the start of each block, and then `never`.
  std::vector<Block> blocks_;
  std::vector<Summary> summaries_;  ///< Each block has `width_` of these.
};

}  // namespace rota::policy
