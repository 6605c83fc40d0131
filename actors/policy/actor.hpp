#pragma once

#include <atomic>
#include <memory>

#include "core/policy/policy.hpp"
#include "plugins/host/library.hpp"

namespace rota::actors {

/// A built-in plugin by its name, or any other by its path.
plugin_host::PluginLibrary open_plugin(const std::string& plugin);
policy::PluginSource installed_plugins();
/// `fcfs` with those of the settings that it shares. `what` is what their plugin did: "crashed".
Settings fall_back(const Settings& failed, const std::string& what);

/// Lets another thread see that the policy is inside its plugin.
struct PluginPulse {
  std::atomic<std::uint64_t> crossings = 0;  ///< In and out, so it is odd while inside.
  std::atomic<Duration> timeout = endless;
};

/// The policy machine, with the means to load the plugin that the queue will name.
std::unique_ptr<Machine> make_policy(PluginPulse& pulse);

}  // namespace rota::actors
