// Gives the pure policy machine what it needs from the system: plugins, and a watch on their time.
#pragma once

#include <atomic>
#include <memory>

#include <functional>
#include "core/policy/policy.hpp"
#include "plugins/host/library.hpp"

namespace rota::actors {

/// Opens a built-in plugin by its name, or any other plugin by its path.
plugin_host::PluginLibrary open_plugin(const std::string& plugin);
policy::PluginSource installed_plugins();
/// Returns the settings of `fcfs`, with the values that it shares with the failed settings. `what`
/// says what the failed plugin did, such as "crashed".
Settings fall_back(const Settings& failed, const std::string& what);

/// Lets another thread see that the policy is inside its plugin, and so notice a plugin that hangs.
struct PluginActivity {
  /// This counts each entry and each return, so it is odd while the plugin runs.
  std::atomic<std::uint64_t> crossings = 0;
  std::atomic<Duration> timeout = endless;  ///< One call may last this long.
};

/// Returns the policy machine, with the means to load the plugin that the queue will name.
/// `locate` gives the name or path under which this machine has a plugin.
std::unique_ptr<Machine> make_policy(
    PluginActivity& activity,
    std::function<std::string(const std::string&)> locate = std::identity{});

}  // namespace rota::actors
