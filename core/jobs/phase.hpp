#pragma once

#include <optional>

#include "core/messages/scheduling.hpp"

namespace rota::jobs {

/// Says where the instance is in its life: recovering, running or stopping.
/// Invariant: within one epoch, an instance neither goes back to recovering nor ceases to stop.
class Phase {
 public:
  /// Returns whether every registered worker has reported or timed out. Until then, a task that
  /// seems to wait may in fact have run.
  bool has_recovered() const { return has_recovered_; }
  bool is_stopping() const { return stop_mode_.has_value(); }
  bool is_stopping(StopMode mode) const { return stop_mode_ == mode; }
  bool stops_when_empty() const { return stops_when_empty_; }

  /// Returns the word that `rota status` shows.
  const char* name() const {
    if (is_stopping()) return has_halted_ && !is_for_parent_ ? "stopped" : "stopping";
    return has_recovered_ ? "running" : "recovering";
  }

  void finish_recovery() { has_recovered_ = true; }
  /// `is_for_parent` says that the parent drains this child, because it is stopping itself.
  void stop(StopMode mode, bool is_for_parent) {
    stop_mode_ = mode;
    is_for_parent_ = is_for_parent;
  }
  /// Notes that a child has stopped, and stays until its parent lets it go.
  void halt() { has_halted_ = true; }
  void stop_when_empty() { stops_when_empty_ = true; }

 private:
  bool has_recovered_ = false;
  bool stops_when_empty_ = false;
  bool is_for_parent_ = false;
  bool has_halted_ = false;
  std::optional<StopMode> stop_mode_;
};

}  // namespace rota::jobs
