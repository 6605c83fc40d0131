#pragma once

#include "core/messages/message.hpp"
#include "core/policy/strategy.hpp"

namespace rota::policy {

/// Gives each plugin back the state that it last had, and sends its changes to be stored.
/// Invariant: a plugin never gets state that is damaged, too large or another plugin's. Such state
/// is set aside, and `warning` says so.
class StateKeeper {
 public:
  void begin(PluginStates stored) { states_ = std::move(stored); }

  /// Turns to a new plugin, and gives it its state. Returns false if the plugin has refused that,
  /// in which case the strategy must be made afresh.
  bool restore(const std::string& plugin, Strategy& strategy, Outbox& out);
  /// Notes that the state may have changed.
  void on_pass() { is_stale_ = !format_.empty(); }
  /// Sends the state if it has changed. A large state is sent more seldom.
  void save(const Strategy& strategy, TimePoint now, Outbox& out);
  /// Returns when `save` is next due.
  TimePoint next_save() const { return is_stale_ ? quiet_until_ : never; }

  const std::string& warning() const { return warning_; }

 private:
  /// Returns why the plugin must not be given that state, or an empty text.
  std::string fault_in(const PluginState& state) const;
  void warn(const std::string& text, Outbox& out);

  PluginStates states_;
  std::string plugin_;
  std::string format_;
  bool is_set_aside_ = false;  ///< The warning says so, and stays although later states are stored.
  std::string warning_;
  bool is_stale_ = false;
  TimePoint quiet_until_{};
};

}  // namespace rota::policy
