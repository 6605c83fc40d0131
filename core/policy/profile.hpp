#pragma once

#include <cstdint>
#include <vector>

#include "core/model/time.hpp"

namespace rota {

/// Resources as plain numbers, in the order of one class of workers.
using Amounts = std::vector<std::int64_t>;

/// What is free on one worker over time, as a step function. An amount may go below zero, when a
/// task holds on past its plan.
class Profile {
 public:
  explicit Profile(const Amounts& capacity)
      : width_(capacity.size()), times_{TimePoint::min()}, free_(capacity) {}

  /// Takes `need` from `from` until `to`, or gives it back when `sign` is -1.
  void book(TimePoint from, TimePoint to, const Amounts& need, std::int64_t sign);
  bool fits(TimePoint from, Duration length, const Amounts& need) const;
  /// The first time from `from` on at which `need` is free for `length`, or `never`. The search
  /// gives up past `latest`.
  TimePoint earliest(TimePoint from, Duration length, const Amounts& need,
                     TimePoint latest = never) const;
  /// How much of `need` is missing once every task with a limit has ended: the sum, over the
  /// resources, of the missing fraction.
  double lasting_shortfall(const Amounts& need) const;

 private:
  std::size_t step_at(TimePoint time) const;
  std::size_t split_at(TimePoint time);
  void merge_at(std::size_t step);
  bool covers(std::size_t step, const Amounts& need) const;
  Amounts::iterator row(std::size_t step);

  std::size_t width_;
  std::vector<TimePoint> times_;  ///< When each step begins. No two neighbours have equal amounts.
  Amounts free_;                  ///< `width_` amounts for each step.
};

}  // namespace rota
