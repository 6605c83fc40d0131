#pragma once

#include <functional>
#include <optional>

#include "actors/tree/records.hpp"
#include "core/model/settings.hpp"
#include "os/folder.hpp"

namespace rota::daemon {

struct InstanceSetup {
  Settings settings;
  std::optional<transport::HostPort> listen;
  /// Without `listen`, it still opens its last address for remote workers that are registered.
  bool may_listen_again = true;
  std::optional<transport::HostPort> metrics;
  bool needs_metrics = true;               ///< Otherwise a port that is taken draws only a warning.
  std::optional<actors::ChildInfo> birth;  ///< If it is a child.
  bool split = false;
  /// The options of its own worker, unless it is to have none.
  std::optional<std::vector<std::string>> worker_options;
  bool has_new_worker_options = false;  ///< They differ from those of the last start.
  /// A scheduler on another host may still be running, unseen by this host's locks.
  bool takes_over = false;
  /// If there is one, the instance and its worker stop when it closes.
  os::Fd lifeline;
  std::function<void(const std::string&)> warn;
  /// Stores what `rota preset use` has chosen. It is called from another thread.
  std::function<void(const Choice&)> keep_choice;
  /// Called once, when clients can connect.
  std::function<void()> on_ready;
};

/// Runs the instance from this process until it is stopped. The caller holds the folder's lock.
void serve_as_instance(const os::Folder& folder, const InstanceSetup& setup);

}  // namespace rota::daemon
