#include "daemon/actor_process.hpp"

#include <fmt/core.h>

#include <csignal>
#include <cstring>

#include "actors/host.hpp"
#include "actors/log.hpp"
#include "actors/policy/actor.hpp"
#include "core/model/errors.hpp"
#include "core/resource/allocator.hpp"
#include "os/system.hpp"

namespace rota::daemon {
namespace {

// A plugin that calls `exit` is unlikely to choose these.
constexpr int own_failure_status = 113;
constexpr int hung_status = 114;

constexpr Duration watch_interval = std::chrono::milliseconds{500};

/// Ends the process if one call of the plugin outlasts its timeout. It counts ticks, not time, so a
/// process that was stopped or a machine that slept is not taken for a hung plugin.
void watch_plugin(const actors::PluginPulse& pulse, const os::Fd& ticker,
                  transport::Router& router) {
  router.watch(ticker.get(), [&, seen = std::uint64_t{}, stuck = Duration{}]() mutable {
    os::take_ticks(ticker);
    const auto crossings = pulse.crossings.load();
    stuck = std::exchange(seen, crossings) == crossings && crossings % 2 == 1
                ? stuck + watch_interval
                : Duration{};
    if (stuck >= pulse.timeout.load()) std::_Exit(hung_status);
    return true;
  });
}

}  // namespace

int serve_as_actor(Role role, const os::Folder& folder, const os::Fd& lifeline) {
  // A signal to a whole service reaches the queue too, which needs this actor in order to stop.
  const auto ignored = os::catch_signals({SIGTERM, SIGINT, SIGHUP, SIGPIPE});
  const Address self{role};
  const auto link =
      transport::dial(self, [&] { return std::optional{transport::Access{folder.endpoint()}}; });
  const auto log = actors::log_as(role == Role::policy ? "policy" : "resource");
  transport::Router router{*link, self, log};
  // It has nothing to save, and to wait for its actor could be to wait for a hung plugin.
  router.watch(lifeline.get(), []() -> bool { std::_Exit(0); });
  // A second connection is to another epoch's queue, or follows a gap in this one's messages.
  router.on_connected([&, connections = 0]() mutable {
    if (++connections > 1) throw Error("lost the connection to the queue");
  });
  actors::PluginPulse pulse;
  const auto ticker = role == Role::policy ? os::make_ticker(watch_interval) : os::Fd{};
  if (ticker) watch_plugin(pulse, ticker, router);
  actors::ActorHost::Machines cast;
  cast.emplace_back(self, role == Role::policy ? actors::make_policy(pulse)
                                               : std::make_unique<resource::Allocator>());
  const actors::ActorHost stage{router, std::move(cast)};
  log(router.run().message);
  return own_failure_status;
}

std::optional<std::string> plugin_fault(int status) {
  // Only somebody else sends KILL.
  if (status == own_failure_status || status == signal_exit_base + SIGKILL) return std::nullopt;
  if (status == hung_status) return "hung for longer than plugin-timeout";
  if (status > signal_exit_base)
    return fmt::format("crashed ({})", strsignal(status - signal_exit_base));
  return fmt::format("exited with status {}", status);
}

}  // namespace rota::daemon
