#pragma once

#include <functional>
#include <optional>

#include "actors/tree/child_info.hpp"
#include "core/model/settings.hpp"
#include "os/fd.hpp"
#include "transport/access.hpp"

namespace rota::daemon {

/// Holds all that `rota start` has decided about the instance that it runs.
struct InstanceSetup {
  Settings settings;
  std::optional<transport::HostPort> listen;
  /// If this is true and `listen` is unset, the instance still opens its last address while remote
  /// workers are registered.
  bool may_listen_again = true;
  std::optional<transport::HostPort> metrics;
  /// If this is false, a metrics port that cannot be opened causes only a warning.
  bool needs_metrics = true;
  std::optional<actors::ChildInfo> child_info;  ///< This is set only for a child instance.
  bool split = false;
  /// The instance starts a worker of its own with these options. It starts none if they are unset.
  std::optional<std::vector<std::string>> worker_options;
  bool has_new_worker_options = false;  ///< The options differ from those of the last start.
  /// The last scheduler may still run on another host, where this host's locks do not show it.
  bool takes_over = false;
  /// When the other end of this pipe closes, the private instance of `rota run` stops with its
  /// worker, and a child's scheduler exits. No other instance has the pipe.
  os::Fd lifeline;
  std::function<void(const std::string&)> warn;
  /// The journal's thread calls this to store what `rota preset use` has chosen.
  std::function<void(const Choice&)> store_choice;
  /// The instance calls this once, when clients can connect.
  std::function<void()> on_ready;
};

}  // namespace rota::daemon
