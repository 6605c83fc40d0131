// Decides what follows when an epoch ends because an actor has died.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "core/model/settings.hpp"
#include "core/model/time.hpp"

namespace rota::daemon {

/// Tells when epochs end so quickly, one after another, that a further restart would not help.
class RestartLimit {
 public:
  /// Counts a restart at `now`, and says whether it may go ahead.
  bool allows_restart(TimePoint now);

 private:
  std::deque<TimePoint> recent_restarts_;
};

/// Judges whether the plugin is to blame when the policy actor's own process ends.
class PluginBlame {
 public:
  void on_policy_ended(int status) { policy_status_ = status; }
  void on_new_preset() { policy_ends_ = 0; }
  /// Describes the plugin's fault, if it has ended the last epoch. Call it once after each epoch.
  std::optional<std::string> take_fault(const Settings& settings);

 private:
  std::optional<int> policy_status_;  ///< This is set if the policy's process ended in this epoch.
  int policy_ends_ = 0;  ///< The process has ended this often since the preset was chosen.
};

}  // namespace rota::daemon
