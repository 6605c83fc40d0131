#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "core/model/batch.hpp"
#include "core/model/time.hpp"

namespace rota::keeper {

/// When a task is to be warned, and when its time is up. Times are those of `steady_time`, and
/// `endless` means never.
class TaskTimer {
 public:
  TaskTimer(Duration started, Duration limit, std::optional<Forewarning> warning)
      : started_(started), limit_(limit), warning_(warning) {}

  /// Adds without overflow.
  static Duration later(Duration time, Duration length) {
    return after(TimePoint{time}, length).time_since_epoch();
  }

  Duration started() const { return started_; }
  void set_limit(Duration limit) {
    // A warning that has been sent was about the earlier end.
    if (limit > limit_) has_warned_ = false;
    limit_ = limit;
  }

  /// The time of the warning if that is still to come, and otherwise of the limit.
  Duration next_deadline() const {
    if (!warning_ || has_warned_ || limit_ == endless) return later(started_, limit_);
    // A signal that is due at once would come before the script could set its trap.
    const auto earliest = std::min<Duration>(limit_ / 2, std::chrono::seconds{1});
    return later(started_, std::max(limit_ - warning_->lead, earliest));
  }

  /// Call it once the deadline has passed. Nothing means that the limit has been reached.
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
