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
    if (is_stopping()) return "stopping";
    return has_recovered_ ? "running" : "recovering";
  }

  void finish_recovery() { has_recovered_ = true; }
  void stop(StopMode mode) { stop_mode_ = mode; }
  void stop_when_empty() { stops_when_empty_ = true; }

 private:
  bool has_recovered_ = false;
  bool stops_when_empty_ = false;
  std::optional<StopMode> stop_mode_;
};

}  // namespace rota::jobs
