#pragma once

#include <cstdint>
#include <vector>

#include "core/model/time.hpp"

namespace rota::policy {

/// Some of one resource. `kind` is its place among those that a class of workers has.
struct Amount {
  std::size_t kind = 0;
  std::int64_t amount = 0;
};
/// Only the resources of which something is needed.
using Need = std::vector<Amount>;

/// What is free on one worker over time, as a step function. An amount may go below zero, when a
/// task holds on past its plan.
///
/// A large worker has a step for each of thousands of tasks, so steps are kept in blocks, and
/// bookings and searches pass over a whole block by its summary.
class Profile {
 public:
  explicit Profile(const std::vector<std::int64_t>& capacity);

  /// Takes `need` from `from` until `to`, or gives it back when `sign` is -1.
  void book(TimePoint from, TimePoint to, const Need& need, std::int64_t sign);
  bool fits(TimePoint from, Duration length, const Need& need) const {
    return earliest(from, length, need, from) == from;
  }
  /// The first time from `from` on at which `need` is free for `length`, or `never`. The search
  /// gives up past `latest`.
  TimePoint earliest(TimePoint from, Duration length, const Need& need,
                     TimePoint latest = never) const;
  /// How much of `need` is missing once every task with a limit has ended: the sum, over the
  /// resources, of the missing fraction.
  double lasting_shortfall(const Need& need) const;

 private:
  struct Block {
    std::vector<TimePoint> times;    ///< When each step begins. No two neighbours are equal.
    std::vector<std::int64_t> free;  ///< `width_` amounts for each step, less the block's `shift`.
  };
  /// Of one resource in one block. All its steps lie between `least` and `most`, less `shift`.
  struct Summary {
    std::int64_t shift = 0;
    std::int64_t least = 0;
    std::int64_t most = 0;
  };
  struct Step {
    std::size_t block = 0;
    std::size_t nth = 0;
  };

  /// `Amounts` is an array where there is only one, which is the usual case and twice as fast.
  template <class Amounts>
  TimePoint search(TimePoint from, Duration length, Amounts need, TimePoint latest) const;
  std::size_t block_at(TimePoint time) const;
  Step step_at(TimePoint time) const;
  std::int64_t free_at(Step step, std::size_t kind) const;
  Step split_at(TimePoint time);
  void merge_at(Step step);
  void add_within(std::size_t block, std::size_t from, std::size_t to, Amount change);
  void summarise(std::size_t block, std::size_t kind);
  /// Splits a block that is too large, or joins a small one to the one before.
  void balance(std::size_t block);

  std::size_t width_;
  std::vector<TimePoint> begins_;  ///< Of each block, and then `never`.
  std::vector<Block> blocks_;
  std::vector<Summary> summaries_;  ///< `width_` for each block.
};

}  // namespace rota::policy
