#pragma once

#include <sys/types.h>

#include <optional>
#include <utility>
#include <vector>

#include "core/model/attempt.hpp"

namespace rota::keeper {

/// Measures how much CPU a running task uses, and says when that or its memory has changed by
/// enough to tell the worker. So a task that is short or steady causes no messages. Its times are
/// those of `awake_time`.
class UseMeter {
 public:
  explicit UseMeter(Duration started) : next_look_(started + first_look_delay) {}

  /// `processes` are all that the task has, and `reaped` is the CPU time of those that its keeper
  /// has collected.
  void on_sample(const std::vector<pid_t>& processes, Duration reaped, std::int64_t mem_bytes);
  std::optional<TaskUse> take_news() { return std::exchange(news_, std::nullopt); }

 private:
  static constexpr Duration first_look_delay = std::chrono::milliseconds{150};

  struct Look {
    Duration time{};
    Duration cpu_time{};
  };

  Duration next_look_;
  std::optional<Look> last_look_;
  std::optional<TaskUse> told_;
  std::optional<TaskUse> news_;
};

}  // namespace rota::keeper
