#include "daemon/instance_process.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <list>

#include "actors/files/file_server.hpp"
#include "actors/host.hpp"
#include "actors/journal/journal.hpp"
#include "actors/journal/ownership.hpp"
#include "actors/log.hpp"
#include "actors/metrics/accountant.hpp"
#include "actors/metrics/endpoint.hpp"
#include "actors/policy/actor.hpp"
#include "actors/tree/child_router.hpp"
#include "actors/tree/uplink.hpp"
#include "core/model/errors.hpp"
#include "core/queue/queue.hpp"
#include "core/resource/allocator.hpp"
#include "daemon/actor_process.hpp"
#include "daemon/folder_watch.hpp"
#include "daemon/own_worker.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::daemon {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// So many restarts in so short a time will not be mended by another.
constexpr std::size_t most_restarts = 20;
constexpr Duration restart_span = 2s;

/// Owns what lasts from `rota start` to `rota stop`. The actors last for one epoch: if one of them
/// dies under `--split`, all begin again from the journal, just as after any other crash.
class Instance {
 public:
  Instance(const os::Folder& folder, const InstanceSetup& setup)
      : folder_(folder),
        setup_(setup),
        settings_(setup.settings),
        site_{folder.path(), os::host_name(), getpid(), {}, setup.split},
        earlier_(folder.owner()) {
    if (!setup.birth) return;
    site_.path = setup.birth->path;
    site_.slice = setup.birth->row.request;
    site_.attempt = setup.birth->row.attempt;
  }

  void serve() {
    serve_metrics();
    if (setup_.takes_over && earlier_ && !earlier_->stopped) ownership_.take_over(*earlier_);
    std::deque<TimePoint> restarts;
    auto quit = run_epoch();
    for (; quit.status == Quit::restart; quit = run_epoch()) {
      log_(quit.message + "; restarting from the journal");
      if (const auto fault = blame_plugin(); fault && settings_.fault.empty()) {
        settings_ = actors::fall_back(settings_, *fault);
        log_(settings_.fault);
      }
      restarts.push_back(os::wall_clock());
      if (restarts.size() <= most_restarts) continue;
      if (restarts.back() - restarts.front() < restart_span)
        throw Error(quit.message + ", again and again");
      restarts.pop_front();
    }
    finish(quit);
  }

 private:
  void serve_metrics() {
    if (!setup_.metrics) return;
    // Given the choice, take the port that is being scraped.
    std::vector addresses{*setup_.metrics};
    if (setup_.metrics->port == 0 && earlier_ && !earlier_->metrics.empty()) {
      addresses.insert(addresses.begin(),
                       transport::HostPort{setup_.metrics->host,
                                           transport::HostPort::parse(earlier_->metrics).port});
    }
    std::string problem;
    for (const auto& address : addresses) {
      try {
        if (!metrics_) metrics_.emplace(folder_, address);
      } catch (const Error& error) {
        problem = error.what();
      }
    }
    if (!metrics_) {
      if (setup_.needs_metrics) throw Error(problem);
      setup_.warn(problem + "; going on without metrics");
      return;
    }
    const auto& bound = metrics_->address();
    site_.metrics =
        transport::HostPort{bound.is_wildcard() ? site_.host : bound.host, bound.port}.text();
  }

  void record_owner(bool stopped) {
    ownership_.record({.listen = bound_ ? bound_->text() : "",
                       .stopped = stopped,
                       .epoch = epoch_,
                       .metrics = metrics_ ? metrics_->address().text() : ""});
  }

  std::optional<std::string> blame_plugin() {
    // One KILL may be anybody's. Again and again, it is the kernel's answer to a plugin that leaks.
    constexpr int most_ends = 3;
    const auto status = std::exchange(policy_status_, std::nullopt);
    if (!status) return std::nullopt;
    const bool is_suspect =
        ++policy_ends_ >= most_ends && settings_.plugin.find('/') != std::string::npos;
    const auto fault = plugin_fault(*status);
    return !fault && is_suspect ? "had its process killed again and again (out of memory?)" : fault;
  }

  void finish(const Quit& quit) {
    if (quit.status != 0) throw Error(quit.message);
    ownership_.exit_if_lost();
    // It has been dismissed, unless it had yet to join or is frozen.
    if (!quit.keep_workers) folder_.end_own_worker(200ms);
    record_owner(true);
    log_("stopped");
  }

  Quit run_epoch() {
    ownership_.exit_if_lost();
    folder_.make_room();
    auto journal =
        std::make_unique<actors::Journal>(folder_, settings_, [this](const UsePreset& change) {
          setup_.keep_choice(change.choice);
          settings_ = change.settings;
          policy_ends_ = 0;
        });
    auto recovery = journal->recover(epoch_);
    epoch_ = recovery.epoch;
    journal->guard_commits([this] { ownership_.exit_if_lost(); });
    if (const auto damage = started_ || epoch_ == 1 ? std::nullopt : journal->look_for_damage())
      setup_.warn(*damage);
    const auto dead_workers = find_dead(recovery.workers);
    const auto hub = transport::open_hub(
        folder_.endpoint(),
        setup_.split ? std::set{Role::queue, Role::metrics, Role::child_router, Role::file_server}
                     : std::set{Role::queue, Role::metrics, Role::child_router, Role::file_server,
                                Role::policy, Role::resource});
    listen(*hub, recovery);
    record_owner(false);
    const auto opening = fmt::format("epoch {} with preset {}", recovery.epoch, settings_.preset);

    actors::ActorHost::Machines cast;
    cast.emplace_back(Address{Role::queue},
                      std::make_unique<queue::Queue>(std::move(recovery), settings_, site_));
    cast.emplace_back(Address{Role::journal}, std::move(journal));
    cast.emplace_back(Address{Role::metrics}, std::make_unique<actors::Accountant>(
                                                  setup_.lifeline ? Path{} : folder_.overhead()));
    cast.emplace_back(Address{Role::child_router},
                      std::make_unique<actors::ChildRouter>(folder_, site_.path));
    const auto lifeline = os::make_pipe();
    std::list<std::pair<std::string, os::Child>> actors;
    if (!std::exchange(started_, true)) start_up();
    if (setup_.split) {
      for (const char* role : {"policy", "resource"}) {
        actors.emplace_back(role, os::ChildSetup{{os::library_folder() / "rotad", "actor", role,
                                                  "--dir", folder_.path()},
                                                 {-1, -1, STDERR_FILENO, lifeline.read.get()}});
      }
    } else {
      cast.emplace_back(Address{Role::policy}, actors::make_policy(pulse_));
      cast.emplace_back(Address{Role::resource}, std::make_unique<resource::Allocator>());
    }
    log_(opening);

    transport::Router router{*hub, {Role::process}, log_};
    watch(router, actors);
    // A child ends with its parent, and its supervisor would only make the folder again.
    std::optional<FolderWatch> folder_watch;
    if (!setup_.birth) folder_watch.emplace(router, folder_, log_, [this] { on_tick(); });
    std::optional<actors::Uplink> uplink;
    if (setup_.birth) uplink.emplace(router, *setup_.birth, folder_);
    actors::FileServer depot{router, folder_, site_.path, setup_.birth ? &*setup_.birth : nullptr};
    const actors::ActorHost stage{router, std::move(cast)};
    if (uplink) uplink->start();
    for (const auto worker : dead_workers)
      router.post(Role::resource, Disconnected{Address::of(worker), true});
    if (asked_to_stop_) router.post(Role::queue, Stop{});
    auto quit = router.run();
    depot.finish();
    if (uplink) uplink->finish();
    // The stage would wait for ever for a plugin that hangs in this process.
    if (quit.status == 0 && !os::wait_until([&] { return pulse_.crossings % 2 == 0; }, 2s)) {
      finish(quit);

      std::_Exit(0);
    }
    return quit;
  }

  void on_tick() {
    ownership_.exit_if_lost();
    if (!own_worker_ || setup_.lifeline || asked_to_stop_) return;
    try {
      if (own_worker_->restart_if_killed()) log_("the local worker was killed; starting another");
    } catch (const Error& error) {
      log_(std::string{"cannot start another local worker yet: "} + error.what());
    }
  }

  void start_up() {
    if (setup_.worker_options) {
      own_worker_.emplace(folder_, *setup_.worker_options, static_cast<bool>(setup_.lifeline));
      if (own_worker_->is_adopted() && setup_.has_new_worker_options) {
        setup_.warn(
            "the local worker is still running, and keeps the options that it was started with");
      }
    }
    os::raise_descriptor_limit();  // Only now, so that the worker knows the user's own.
    setup_.on_ready();
  }

  void watch(transport::Router& router, std::list<std::pair<std::string, os::Child>>& actors) {
    const auto stop = [this, &router] {
      asked_to_stop_ = true;
      router.post(Role::queue, Stop{});
    };
    router.watch(signals_.get(), [this, stop, &router, &actors] {
      const int signal = os::take_signal(signals_);
      if (signal == SIGTERM || signal == SIGINT || signal == SIGHUP) stop();
      // No other worker will ever join a private instance.
      if (own_worker_ && own_worker_->has_ended() && setup_.lifeline && !asked_to_stop_) {
        router.post(Role::process, Quit{1, "the worker has ended"});
      }
      for (auto& [role, child] : actors) {
        if (const auto status = child.poll()) {
          if (role == "policy") policy_status_ = status;
          router.post(
              Role::process,
              Quit{Quit::restart, fmt::format("the {} actor ended with status {}", role, *status)});
        }
      }
      return true;
    });
    if (!setup_.lifeline) return;
    router.watch(setup_.lifeline.get(), [stop] {
      stop();
      return false;
    });
  }

  /// Workers of this machine hold a lock while they live, so no timeout is needed to miss them.
  std::vector<WorkerId> find_dead(const std::vector<WorkerInfo>& workers) const {
    std::vector<WorkerId> dead;
    for (const auto& worker : workers) {
      const auto lock = folder_.worker_lock(worker.id);
      if (worker.host == site_.host && fs::exists(lock) && !os::is_locked(lock))
        dead.push_back(worker.id);
    }
    for (const auto& entry : fs::directory_iterator{folder_.locks()}) {
      const bool is_registered = std::ranges::any_of(
          workers, [&](const auto& worker) { return folder_.worker_lock(worker.id) == entry; });
      if (entry.path().filename().string().starts_with("worker-") && !is_registered &&
          !os::is_locked(entry))
        fs::remove(entry);
    }
    return dead;
  }

  void listen(transport::Hub& hub, const Recovery& recovery) {
    const auto& workers = recovery.workers;
    auto wanted = bound_ ? bound_ : setup_.listen;
    if (const auto& shape = recovery.shape; !wanted && setup_.birth) {
      const bool is_resized = shape && shape->attempt == site_.attempt;
      if (site_.slice->nodes > 1 || (is_resized && shape->size.nodes > 1))
        wanted = transport::HostPort{setup_.birth->host_to_listen_on(), 0};
    }
    const auto last = earlier_ && !earlier_->listen.empty() && earlier_->host == site_.host
                          ? std::optional{transport::HostPort::parse(earlier_->listen)}
                          : std::nullopt;
    const auto is_remote = [&](const WorkerInfo& worker) {
      return !fs::exists(folder_.worker_lock(worker.id));
    };
    if (!wanted && last && setup_.may_listen_again && std::ranges::any_of(workers, is_remote)) {
      setup_.warn("listening on " + last->text() +
                  " again, for the remote workers that are still registered");
      wanted = transport::HostPort{last->host, 0};
    }
    if (!wanted) {
      fs::remove(folder_.access());
      return;
    }
    auto keys = transport::load_or_make_keys(folder_.keys());
    // Given the choice, take the port that workers and copies of the access file know.
    const transport::HostPort preferred{wanted->host,
                                        wanted->port == 0 && last ? last->port : wanted->port};
    try {
      bound_ = hub.listen(preferred, keys);
    } catch (const Error&) {
      if (preferred.port == wanted->port) throw;
      bound_ = hub.listen(*wanted, keys);
    }
    site_.listen =
        transport::HostPort{bound_->is_wildcard() ? site_.host : bound_->host, bound_->port}.text();
    keys.access.endpoint = "tcp://" + site_.listen;
    transport::write_access(folder_.access(), keys.access);
  }

  const os::Folder& folder_;
  const InstanceSetup& setup_;
  Settings settings_;  ///< Those that the next epoch begins with.
  actors::PluginPulse pulse_;
  std::optional<int> policy_status_;  ///< If its process's end ended the epoch.
  int policy_ends_ = 0;               ///< Since the preset was chosen.
  os::Fd signals_ = os::catch_signals({SIGTERM, SIGINT, SIGHUP, SIGCHLD, SIGPIPE});
  actors::Log log_ = actors::log_as("instance");
  actors::Ownership ownership_{folder_, log_};
  Site site_;
  std::optional<os::Folder::Owner> earlier_;
  std::uint64_t epoch_ = earlier_ ? earlier_->epoch : 0;
  std::optional<transport::HostPort> bound_;
  std::optional<OwnWorker> own_worker_;
  std::optional<actors::MetricsEndpoint> metrics_;
  bool started_ = false;
  bool asked_to_stop_ = false;
};

}  // namespace

void serve_as_instance(const os::Folder& folder, const InstanceSetup& setup) {
  Instance{folder, setup}.serve();
}

}  // namespace rota::daemon
