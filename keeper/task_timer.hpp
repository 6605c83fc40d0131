#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "core/model/batch.hpp"
#include "core/model/time.hpp"

namespace rota::keeper {

/// Knows when a task must be warned, and when its time is up. Its times are those of `awake_time`,
/// and `endless` means never.
class TaskTimer {
 public:
  TaskTimer(Duration started, Duration limit, std::optional<Forewarning> warning)
      : started_(started), limit_(limit), warning_(warning) {}

  /// Adds a length to a time, without overflow.
  static Duration add_time(Duration time, Duration length) {
    return after(TimePoint{time}, length).time_since_epoch();
  }

  Duration started() const { return started_; }
  bool has_warned() const { return warning_ && has_warned_; }
  void set_limit(Duration limit) {
    // A warning that has been sent was about the earlier end, so another one is due.
    if (limit > limit_) has_warned_ = false;
    limit_ = limit;
  }

  /// Returns the time of the warning if that is still to come, and otherwise the time of the limit.
  Duration next_deadline() const {
    if (!warning_ || has_warned_ || limit_ == endless) return add_time(started_, limit_);
    // A signal that is due at once would come before the script could set its trap.
    const auto earliest = std::min<Duration>(limit_ / 2, std::chrono::seconds{1});
    return add_time(started_, std::max(limit_ - warning_->lead, earliest));
  }

  /// Returns the warning that is due at the deadline, or nothing if the limit has been reached.
  std::optional<Forewarning> take_warning() {
    return std::exchange(has_warned_, true) ? std::nullopt : warning_;
  }

 private:
  Duration started_;
  Duration limit_;
  std::optional<Forewarning> warning_;
  bool has_warned_ = false;
};

}  // namespace rota::keeper
