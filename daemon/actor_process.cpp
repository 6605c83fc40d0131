#include "daemon/actor_process.hpp"

#include <fmt/core.h>

#include <csignal>
#include <cstring>
#include <utility>

#include <unistd.h>
#include "actors/host.hpp"
#include "actors/log.hpp"
#include "actors/policy/actor.hpp"
#include "actors/policy/remote_policy.hpp"
#include "core/model/errors.hpp"
#include "core/resource/allocator.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::daemon {
namespace {

// The process ends with these statuses of its own accord. A plugin that calls `exit` is unlikely to
// choose them.
constexpr int own_failure_status = 113;
constexpr int hung_status = 114;

constexpr Duration watch_interval = std::chrono::milliseconds{500};

/// Ends the process if one call of the plugin outlasts its timeout. The watch counts ticks and does
/// not read a clock, so a stopped process or a sleeping machine is not taken for a hung plugin.
void watch_plugin(const actors::PluginActivity& pulse, const os::Fd& ticker,
                  transport::Router& router) {
  router.watch(ticker.get(), [&, last_crossings = std::uint64_t{}, stuck = Duration{}]() mutable {
    os::take_ticks(ticker);
    // The count rises when a call of the plugin begins and when it ends, so it is odd during a
    // call.
    const auto crossings = pulse.crossings.load();
    const bool is_in_same_call = crossings == last_crossings && crossings % 2 == 1;
    last_crossings = crossings;
    stuck = is_in_same_call ? stuck + watch_interval : Duration{};
    if (stuck >= pulse.timeout.load()) std::_Exit(hung_status);
    return true;
  });
}

}  // namespace

int serve_as_actor(Role role, const os::Folder& folder, const os::Fd& lifeline) {
  // A signal to a whole service also reaches the queue, which needs this actor in order to stop. So
  // this process ignores such signals.
  const auto ignored = os::catch_signals({SIGTERM, SIGINT, SIGHUP, SIGPIPE});
  const Address self{role};
  const auto link =
      transport::dial(self, [&] { return std::optional{transport::Access{folder.endpoint()}}; });
  const auto log = actors::log_as(role == Role::policy ? "policy" : "resource");
  transport::Router router{*link, self, log};
  // The process exits at once. It has nothing to save, and its actor may be stuck in a hung plugin.
  router.watch(lifeline.get(), []() -> bool { std::_Exit(0); });
  // A second connection leads to the queue of another epoch, or follows a gap in the messages. In
  // both cases this actor's state is out of date.
  router.on_connected([&, connections = 0]() mutable {
    if (++connections > 1) throw Error("lost the connection to the queue");
  });
  actors::PluginActivity pulse;
  const auto ticker = role == Role::policy ? os::make_ticker(watch_interval) : os::Fd{};
  if (ticker) watch_plugin(pulse, ticker, router);
  actors::ActorHost::Machines machines;
  if (role == Role::policy) {
    machines.emplace_back(self, actors::make_policy(pulse));
  } else {
    machines.emplace_back(self, std::make_unique<resource::Allocator>());
  }
  const actors::ActorHost host{router, std::move(machines)};
  log(router.run().message);
  return own_failure_status;
}

int serve_as_remote_policy(const client::Destination& root, InstanceId child, WorkerId self) {
  // A signal to a whole service also reaches the worker, which then ends this process.
  const auto ignored = os::catch_signals({SIGTERM, SIGINT, SIGHUP, SIGPIPE});
  const auto log = [](const std::string& line) { os::write_all(STDERR_FILENO, line + "\n"); };
  try {
    const auto link = transport::dial(Address::of(self), client::locator(root));
    transport::Router router{*link, Address::of(self), log};
    // The one machine here gets the mail, and takes this process's figures to the child.
    for (const auto role : {Role::worker, Role::metrics})
      router.attach(role,
                    [&](Envelope&& sent) { router.post(Role::policy, std::move(sent.message)); });
    actors::PluginActivity pulse;
    const auto ticker = os::make_ticker(watch_interval);
    watch_plugin(pulse, ticker, router);
    actors::ActorHost::Machines machines;
    machines.emplace_back(Address{Role::policy},
                          std::make_unique<actors::RemotePolicy>(child, self, pulse));
    const actors::ActorHost host{router, std::move(machines)};
    log(router.run().message);
    std::_Exit(own_failure_status);  // The destructor of `host` would wait for a hung plugin.
  } catch (const Error& error) {
    log(error.what());
    return own_failure_status;
  }
}

bool is_a_crash_or_hang(int status) {
  return status == hung_status ||
         (status > signal_exit_base && status != signal_exit_base + SIGKILL);
}

std::optional<std::string> plugin_fault(int status) {
  // A KILL comes from outside the process, so it does not show a fault in the plugin.
  if (status == own_failure_status || status == signal_exit_base + SIGKILL) return std::nullopt;
  if (status == hung_status) return "hung for longer than plugin-timeout";
  if (status > signal_exit_base)
    return fmt::format("crashed ({})", strsignal(status - signal_exit_base));
  return fmt::format("exited with status {}", status);
}

}  // namespace rota::daemon
