#pragma once

#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "core/model/time.hpp"

namespace rota::sim {

/// Keeps the time at which each of a number of machines next needs a turn.
class Alarms {
 public:
  explicit Alarms(std::size_t count) : times_(count, never) {}

  void set(std::size_t machine, TimePoint time) {
    if (times_[machine] == time) return;
    order_.erase({std::exchange(times_[machine], time), machine});
    if (time != never) order_.emplace(time, machine);
  }
  TimePoint next() const { return order_.empty() ? never : order_.begin()->first; }
  /// Returns a machine whose time has come, and clears its alarm. The lowest number goes first.
  std::optional<std::size_t> take_due(TimePoint now) {
    if (next() > now) return std::nullopt;
    const auto machine = order_.begin()->second;
    set(machine, never);
    return machine;
  }

 private:
  std::vector<TimePoint> times_;
  std::set<std::pair<TimePoint, std::size_t>> order_;
};

}  // namespace rota::sim
