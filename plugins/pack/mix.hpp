// Judges how much of a worker's free room the tasks to come could use.
#pragma once

#include <map>

#include <rota/sizes.hpp>

namespace rota::plugin {

inline constexpr double one_gpu = 1000;

/// A room is what is free on one worker.
struct Room {
  Size free;
  std::vector<double> gpus;  ///< This has what is free of each GPU that is not full, ascending.

  Room(const Size& amounts, std::span<const std::int64_t> gpus_used_milli);
  /// Takes the task's size out of the room. A fraction of a GPU goes on `gpus[device]`.
  void take(const Size& task, std::size_t device);
  bool operator==(const Room&) const = default;
};

/// Remembers the sizes of the tasks seen so far, which stand for those to come.
class Mix {
 public:
  explicit Mix(const Size& weights) : given_weights_(weights) {}

  void add(const Size& size, std::int64_t tasks);
  /// Brings the figures below up to date with `add`. `capacity` is that of all the workers.
  void review(const Size& capacity);

  /// Returns the given weight of each resource, times how scarce it is beside the scarcest.
  const Size& weights() const { return weights_; }
  double worth(const Size& size) const { return size.dot(worth_of_a_unit_); }
  /// Returns the worth of what such tasks could use of the room, on average. The rest is fragments.
  double usable(const Room& room) const;

 private:
  /// This is one of the sizes that matter most.
  struct Common {
    Size size;
    Size inverse;      ///< This has 1 over each amount, or 0 for a resource that is not needed.
    double worth = 0;  ///< This is the size's worth, times its share of all tasks.
  };

  Size given_weights_;
  std::map<Size, double> seen_;
  double tasks_ = 0;
  Size demand_;  ///< This is the sum of the tasks' sizes.

  // `review` sets the rest.
  double tasks_reviewed_ = 0;
  Size capacity_;
  Size weights_;
  Size worth_of_a_unit_;
  std::vector<Common> common_;
};

}  // namespace rota::plugin
