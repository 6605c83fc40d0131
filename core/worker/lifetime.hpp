#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "core/model/time.hpp"

namespace rota::worker {

/// Keeps the times that decide when a worker leaves, and how long it then waits before it quits.
/// Invariant: a worker that has begun to leave never stops leaving.
class Lifetime {
 public:
  static constexpr Duration usual_patience = std::chrono::seconds{5};

  /// `patience` is how long the worker waits for its results to be recorded when it leaves.
  Lifetime(Duration length, Duration idle_timeout, Duration patience)
      : length_(length), idle_timeout_(idle_timeout), patience_(patience) {}

  /// Starts the lifetime. Only the first call counts.
  void begin(TimePoint now) {
    if (!start_) start_ = last_busy_ = now;
  }
  void on_busy(TimePoint now) { last_busy_ = now; }
  TimePoint end() const { return start_ ? after(*start_, length_) : never; }
  /// Returns when the idle timeout runs out, unless the worker gets something to do.
  TimePoint idle_end() const { return after(last_busy_, idle_timeout_); }
  Duration time_left(TimePoint now) const {
    const auto ends = after(start_.value_or(now), length_);
    return ends == never ? endless : std::max(ends - now, Duration{});
  }

  void begin_leaving(TimePoint now) {
    is_urgent_ = std::exchange(is_leaving_, true);
    renew_patience(now);
  }
  /// Lets a worker that is leaving wait for its results as if it had begun to do so just now.
  void renew_patience(TimePoint now) {
    if (is_leaving_) quit_deadline_ = after(now, patience_);
  }
  void limit_patience(Duration patience, TimePoint now) {
    patience_ = std::min(patience_, patience);
    if (is_leaving_) quit_deadline_ = std::min(quit_deadline_, after(now, patience_));
  }

  bool is_leaving() const { return is_leaving_; }
  /// Returns whether the worker was told to leave twice, so that its tasks get no grace period.
  bool is_urgent() const { return is_urgent_; }
  /// Returns when a worker that is leaving stops waiting for its results to be recorded.
  TimePoint quit_deadline() const { return quit_deadline_; }

 private:
  Duration length_;
  Duration idle_timeout_;
  Duration patience_;
  std::optional<TimePoint> start_;
  TimePoint last_busy_{};
  TimePoint quit_deadline_ = never;
  bool is_leaving_ = false;
  bool is_urgent_ = false;
};

}  // namespace rota::worker
