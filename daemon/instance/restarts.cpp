#include "daemon/instance/restarts.hpp"

#include <utility>

#include "daemon/actor_process.hpp"

namespace rota::daemon {

bool RestartLimit::allows_restart(TimePoint now) {
  constexpr std::size_t most_restarts = 20;
  constexpr Duration span = std::chrono::seconds{2};
  recent_restarts_.push_back(now);
  if (recent_restarts_.size() <= most_restarts) return true;
  const auto oldest = recent_restarts_.front();
  recent_restarts_.pop_front();
  return now - oldest >= span;
}

std::optional<std::string> PluginBlame::take_fault(const Settings& settings) {
  const auto status = std::exchange(policy_status_, std::nullopt);
  if (!status) return std::nullopt;
  ++policy_ends_;
  if (auto fault = plugin_fault(*status)) return fault;
  // Anybody may send one KILL. Repeated ones are the kernel's answer to a plugin that leaks memory.
  constexpr int suspicious_ends = 3;
  if (policy_ends_ < suspicious_ends || !settings.has_users_plugin()) return std::nullopt;
  return "had its process killed again and again (out of memory?)";
}

}  // namespace rota::daemon
