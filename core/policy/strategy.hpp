#pragma once

#include "core/model/activity.hpp"
#include "core/policy/waiting.hpp"

namespace rota::policy {

class Planner;

/// A strategy decides what a pass does. The plugin host puts a loaded plugin behind this interface.
/// Any of its functions may throw what the plugin throws.
class Strategy {
 public:
  /// Says which of the optional parts of the interface the strategy has.
  struct Abilities {
    bool follows_tasks = false;  ///< Its passes take the view's `TaskEvents`.
    bool expects_run_times = false;
    std::string state_format;  ///< This is empty if the strategy keeps no state.
  };

  Strategy() = default;
  Strategy(const Strategy&) = delete;
  Strategy& operator=(const Strategy&) = delete;
  virtual ~Strategy() = default;

  virtual void run_pass(Planner& planner) = 0;
  virtual Counters counters() const = 0;

  virtual Abilities abilities() const { return {}; }
  virtual std::string save_state() const { return {}; }
  virtual void restore_state(std::string_view /*bytes*/) {}
  /// Returns how long a task should run in all, given that it `has_run` so long.
  virtual std::optional<Duration> expected_run_time(const OrderKey& /*job*/,
                                                    const JobFacts& /*facts*/,
                                                    const Request& /*request*/,
                                                    Duration /*has_run*/) const {
    return std::nullopt;
  }
};

}  // namespace rota::policy
