#pragma once

#include <functional>
#include <optional>

#include "actors/family/records.hpp"
#include "core/model/settings.hpp"
#include "transport/folder.hpp"

namespace rota {

struct InstanceSetup {
  Settings settings;
  std::optional<HostPort> listen;
  std::optional<HostPort> metrics;
  std::optional<Birth> birth;  ///< If it is a child.
  bool split = false;
  /// The options of its own worker, unless it is to have none.
  std::optional<std::vector<std::string>> worker_options;
  /// If there is one, the instance and its worker stop when it closes.
  Fd lifeline;
  std::function<void(const std::string&)> warn;
  /// Stores what `rota preset use` has chosen. It is called from another thread.
  std::function<void(const Choice&)> keep_choice;
  /// Called once, when clients can connect.
  std::function<void()> on_ready;
};

/// Runs the instance from this process until it is stopped. The caller holds the folder's lock.
void serve_as_instance(const Folder& folder, const InstanceSetup& setup);

}  // namespace rota
