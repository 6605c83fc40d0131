#pragma once

#include <map>

#include "sizes.hpp"

namespace rota::plugin {

inline constexpr double one_gpu = 1000;

/// What is free on a worker.
struct Room {
  Size free;
  std::vector<double> gpus;  ///< Of each device that is not full, in ascending order.

  Room(const Size& amounts, std::span<const std::int64_t> gpus_used_milli);
  /// `device` is the place in `gpus` for a fraction.
  void take(const Size& task, std::size_t device);
  bool operator==(const Room&) const = default;
};

/// The sizes of the tasks seen so far, which stand for those to come.
class Mix {
 public:
  explicit Mix(const Size& weights) : given_weights_(weights) {}

  void add(const Size& size, std::int64_t tasks);
  /// Must come between `add` and the rest. `capacity` is that of all the workers.
  void review(const Size& capacity);

  /// The given weight of each resource, times how scarce it is beside the scarcest.
  const Size& weights() const { return weights_; }
  double worth(const Size& size) const { return size.dot(worth_of_a_unit_); }
  /// The worth of what such tasks could use of that room, on average. The rest is fragments.
  double usable(const Room& room) const;

 private:
  struct Common {
    Size size;
    Size inverse;      ///< 0 for what it does not need.
    double worth = 0;  ///< Times its share of all tasks.
  };

  Size given_weights_;
  std::map<Size, double> seen_;
  double tasks_ = 0;
  Size demand_;  ///< Their sum.

  double tasks_reviewed_ = 0;
  Size capacity_;
  Size weights_;
  Size worth_of_a_unit_;
  std::vector<Common> common_;
};

}  // namespace rota::plugin
