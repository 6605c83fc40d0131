#include "daemon/instance_process.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "actors/files/file_server.hpp"
#include "actors/host.hpp"
#include "actors/journal/journal.hpp"
#include "actors/journal/ownership.hpp"
#include "actors/log.hpp"
#include "actors/metrics/accountant.hpp"
#include "actors/policy/actor.hpp"
#include "actors/policy/stand_in.hpp"
#include "actors/tree/child_router.hpp"
#include "actors/tree/root_link.hpp"
#include "actors/tree/uplink.hpp"
#include "core/model/errors.hpp"
#include "core/queue/queue.hpp"
#include "daemon/actor_process.hpp"
#include "daemon/instance/child_processes.hpp"
#include "daemon/instance/dead_workers.hpp"
#include "daemon/instance/folder_watch.hpp"
#include "daemon/instance/own_worker.hpp"
#include "daemon/instance/policy_mover.hpp"
#include "daemon/instance/ports.hpp"
#include "daemon/instance/restarts.hpp"
#include "daemon/instance/split_actors.hpp"
#include "os/system.hpp"
#include "os/wakeup.hpp"
#include "transport/key_ring.hpp"
#include "transport/versions.hpp"

namespace rota::daemon {
namespace {

using namespace std::chrono_literals;

/// Describes where the instance runs. The addresses of its ports are filled in as they open.
Site site_of(const os::Folder& folder, const InstanceSetup& setup) {
  Site site{.folder = folder.path(),
            .host = os::host_name(),
            .pid = getpid(),
            .split = setup.split,
            .version = transport::release()};
  if (const auto& child = setup.child_info) {
    site.path = child->path;
    site.size = {child->job.request, child->elasticity};
    site.instance = child->id().number_below(child->parent);
    site.parent = child->parent;
    site.job = child->job.id;
    site.has_command = child->has_command.value_or(false);
  }
  return site;
}

/// Returns the task keys of the instance and its ancestors, whose spread jobs run here too.
std::map<std::string, std::string> task_keys_of(const Site& site, const os::Folder& root) {
  const transport::KeyRing ring{root.keys()};
  std::map<std::string, std::string> keys;
  for (Path path = site.path; !keys.contains("/"); path = path.parent_path())
    keys[path] = ring.task_key_of(path);
  return keys;
}

/// Returns the roles whose actors run in the scheduler's process and get messages from other
/// processes.
std::set<Role> roles_in_this_process(const std::vector<std::string>& elsewhere) {
  std::set roles{Role::queue, Role::metrics, Role::child_router, Role::file_server};
  if (std::ranges::count(elsewhere, "policy") == 0) roles.insert(Role::policy);
  if (std::ranges::count(elsewhere, "resource") == 0) roles.insert(Role::resource);
  return roles;
}

/// Owns what lasts from `rota start` to `rota stop`: the claim to the folder, the ports and the
/// instance's own worker.
///
/// The actors last for only one epoch. If one of them dies under `--split`, they all begin again
/// from the journal, as they do after any other crash. So they do when a child's policy actor
/// moves.
class Instance {
 public:
  Instance(const os::Folder& folder, const InstanceSetup& setup)
      : folder_(folder),
        setup_(setup),
        settings_(setup.settings),
        site_(site_of(folder, setup)),
        last_owner_(folder.owner()) {}

  /// Runs one epoch after another, until the instance is stopped.
  void serve() {
    metrics_ = open_metrics_port(folder_, setup_, last_owner_);
    if (metrics_) site_.metrics = public_address(metrics_->address(), site_.host);
    if (setup_.takes_over && last_owner_ && !last_owner_->stopped)
      ownership_.take_over(*last_owner_);

    RestartLimit restart_limit;
    auto quit = run_epoch();
    while (quit.status == Quit::restart) {
      log_(quit.message + "; restarting from the journal");
      const auto& move = quit.policy_move;
      if (move && move->exit_status && is_a_crash_or_hang(*move->exit_status))
        plugin_blame_.on_policy_ended(*move->exit_status);
      policy_mover_.on_epoch_ended(move, os::steady_now());
      site_.policy_worker = policy_mover_.worker_name();
      replace_plugin_if_to_blame();
      if (!move && !restart_limit.allows_restart(os::steady_now()))
        throw Error(quit.message + ", again and again");
      quit = run_epoch();
    }
    finish(quit);
  }

 private:
  /// Recovers the state from the journal, and runs the actors until one of them quits.
  Quit run_epoch() {
    auto journal = open_journal();
    auto recovery = recover(*journal);
    // A child hears from its parent which workers have gone.
    const auto dead_workers = site_.is_child() ? std::vector<WorkerId>{}
                                               : find_dead_workers(folder_, recovery, site_.host);
    remove_stale_worker_locks(folder_, recovery.workers);

    const auto elsewhere = actors_elsewhere();
    const auto local_roles = roles_in_this_process(elsewhere);
    const auto hub = transport::open_hub(folder_.endpoint(), local_roles);
    tcp_port_.open(*hub, recovery, site_);
    if (const auto& address = tcp_port_.address())
      site_.listen = public_address(*address, site_.host);
    record_owner(/*stopped=*/false);
    recovery.task_keys = task_keys_of(site_, root_folder());

    auto machines = make_machines(std::move(recovery), std::move(journal));
    if (!has_started_) complete_start();
    SplitActors split_actors;
    if (!elsewhere.empty()) split_actors.start(folder_, elsewhere);
    if (local_roles.contains(Role::policy))
      machines.emplace_back(Address{Role::policy}, make_policy());
    if (local_roles.contains(Role::resource))
      machines.emplace_back(Address{Role::resource}, policy_mover_.make_allocator());
    log_(fmt::format("epoch {} with preset {}", epoch_, settings_.preset));
    return run_actors(*hub, std::move(machines), split_actors, dead_workers);
  }

  /// Names the actors that get processes of their own. Nobody can give a child `--split`, so a
  /// child always keeps a user's plugin apart, where its crash or hang does no harm.
  std::vector<std::string> actors_elsewhere() const {
    if (setup_.split) return {"policy", "resource"};
    if (site_.is_child() && settings_.has_users_plugin() && !policy_mover_.is_on_a_worker())
      return {"policy"};
    return {};
  }

  std::unique_ptr<Machine> make_policy() {
    if (!policy_mover_.is_on_a_worker()) return actors::make_policy(pulse_);
    return std::make_unique<actors::PolicyStandIn>(policy_mover_.place().address);
  }

  std::unique_ptr<actors::Journal> open_journal() {
    ownership_.exit_if_lost();
    folder_.make_room();
    // The journal's thread calls this when `rota preset use` has chosen another preset.
    const auto on_new_preset = [this](const UsePreset& change) {
      setup_.store_choice(change.choice);
      const bool had_all_actors = actors_elsewhere().empty();
      settings_ = change.settings;
      if (had_all_actors && !actors_elsewhere().empty()) needs_other_processes_.signal();
      plugin_blame_.on_new_preset();
    };
    return std::make_unique<actors::Journal>(folder_, settings_, on_new_preset);
  }

  /// Reads the journal, which begins the next epoch.
  Recovery recover(actors::Journal& journal) {
    auto recovery = journal.recover(epoch_);
    epoch_ = recovery.epoch;
    journal.guard_commits([this] { ownership_.exit_if_lost(); });
    const bool resumes_old_journal = !has_started_ && epoch_ != 1;
    if (resumes_old_journal) {
      if (const auto damage = journal.look_for_damage()) setup_.warn(*damage);
    }
    return recovery;
  }

  /// Makes the machines that run in this process even under `--split`.
  actors::ActorHost::Machines make_machines(Recovery recovery,
                                            std::unique_ptr<actors::Journal> journal) {
    // The private instance of `rota run` stores no overhead, because its folder is temporary.
    const auto overhead_file = is_private() ? Path{} : folder_.overhead();
    actors::ActorHost::Machines machines;
    machines.emplace_back(Address{Role::queue},
                          std::make_unique<queue::Queue>(std::move(recovery), settings_, site_));
    machines.emplace_back(Address{Role::journal}, std::move(journal));
    machines.emplace_back(Address{Role::metrics},
                          std::make_unique<actors::Accountant>(overhead_file));
    machines.emplace_back(
        Address{Role::child_router},
        std::make_unique<actors::ChildRouter>(folder_, site_.path,
                                              start_child_processes(site_, root_folder().path())));
    return machines;
  }

  /// Starts the instance's own worker, and reports that clients can connect. Only the first epoch
  /// of this process does so.
  void complete_start() {
    has_started_ = true;
    if (setup_.worker_options) {
      own_worker_.emplace(folder_, *setup_.worker_options, is_private());
      if (own_worker_->is_adopted() && setup_.has_new_worker_options) {
        setup_.warn(
            "the local worker is still running, and keeps the options that it was started with");
      }
    }
    // The limit is raised only now, so that the worker has inherited the user's own limit.
    os::raise_descriptor_limit();
    setup_.on_ready();
  }

  /// Connects the machines to the hub, and routes their messages until the epoch ends.
  Quit run_actors(transport::Hub& hub, actors::ActorHost::Machines machines,
                  SplitActors& split_actors, const std::vector<WorkerId>& dead_workers) {
    transport::Router router{hub, {Role::process}, log_};
    router.watch(signals_.get(), [&] {
      on_signal(os::take_signal(signals_), router, split_actors);
      return true;
    });
    if (setup_.lifeline) {
      router.watch(setup_.lifeline.get(), [&] {
        begin_stop(router);
        return false;
      });
    }
    router.watch(needs_other_processes_.descriptor(), [&] {
      needs_other_processes_.clear();
      router.post(Role::process, Quit{Quit::restart, "the new plugin gets a process of its own"});
      return true;
    });
    std::optional<actors::Uplink> uplink;
    std::optional<actors::RootLink> root_link;
    if (const auto& child = setup_.child_info) {
      uplink.emplace(router, child->id(), child->parent_folder);
      root_link.emplace(router, site_.instance, child->root_folder);
    }
    actors::FileServer file_server{router, folder_, site_.path};
    // A child does not watch its folder, and so costs nothing while it is idle.
    std::optional<FolderWatch> folder_watch;
    if (!site_.is_child()) {
      folder_watch.emplace(router, folder_, log_, [&] {
        on_tick();
        file_server.give_up_on_old_checks();
      });
    }
    const actors::ActorHost host{router, std::move(machines), site_.is_child()};
    if (uplink) uplink->start();
    if (root_link) root_link->start();
    for (const auto worker : dead_workers)
      router.post(Role::resource,
                  Disconnected{.peer = Address::of(worker), .certainly_dead = true});
    if (is_stopping_) router.post(Role::queue, Stop{});
    auto quit = router.run();

    file_server.finish();
    if (uplink) uplink->finish();
    if (root_link) root_link->finish();
    // A child's parent starts it again, with the plugin in a process of its own.
    if (quit.status != 0 && site_.is_child() && is_plugin_hung()) std::_Exit(1);
    if (quit.status == 0 && is_plugin_hung()) {
      // The destructor of `host` would wait for the plugin for ever.
      finish(quit);
      std::_Exit(0);
    }
    return quit;
  }

  /// Asks the queue to stop. If the epoch ends first, the next epoch asks again. A child only
  /// exits, and leaves its tasks running: its parent decides whether it stops, or starts again.
  void begin_stop(transport::Router& router) {
    if (site_.is_child()) {
      router.post(Role::process,
                  Quit{.status = 1, .message = "the scheduler exits, and its queue stays"});
      return;
    }
    is_stopping_ = true;
    router.post(Role::queue, Stop{});
  }

  /// Stops the instance if the signal asks for that, and looks for child processes that have ended.
  void on_signal(int signal, transport::Router& router, SplitActors& split_actors) {
    if (signal == SIGTERM || signal == SIGINT || signal == SIGHUP) begin_stop(router);
    if (signal == SIGCHLD) router.post(Role::child_router, CheckSchedulers{});
    const bool has_lost_worker = own_worker_ && own_worker_->has_ended();
    // No other worker will ever join a private instance.
    if (has_lost_worker && is_private() && !is_stopping_)
      router.post(Role::process, Quit{.status = 1, .message = "the worker has ended"});
    for (const auto& [role, status] : split_actors.ended()) {
      if (role == "policy") plugin_blame_.on_policy_ended(status);
      router.post(Role::process,
                  Quit{.status = Quit::restart,
                       .message = fmt::format("the {} actor ended with status {}", role, status)});
    }
  }

  /// Checks that the folder is still this scheduler's, and replaces a worker that was killed.
  void on_tick() {
    ownership_.exit_if_lost();
    if (!own_worker_ || is_private() || is_stopping_) return;
    try {
      if (own_worker_->restart_if_killed()) log_("the local worker was killed; starting another");
    } catch (const Error& error) {
      log_(std::string{"cannot start another local worker yet: "} + error.what());
    }
  }

  /// Says whether a plugin in this process stays inside a call for two more seconds.
  bool is_plugin_hung() const {
    return !os::wait_until([&] { return pulse_.crossings % 2 == 0; }, 2s);
  }

  /// Lets the next epoch use the fallback preset if the plugin has caused the end of the last one.
  void replace_plugin_if_to_blame() {
    const auto fault = plugin_blame_.take_fault(settings_);
    const bool is_replaced_already = !settings_.fault.empty();
    if (!fault || is_replaced_already) return;
    settings_ = actors::fall_back(settings_, *fault);
    log_(settings_.fault);
  }

  /// Marks the folder as stopped, or throws if the last epoch has failed.
  void finish(const Quit& quit) {
    // Otherwise each ended child would keep 2M of the disk.
    if (site_.is_child()) folder_.drop_reserve();
    if (quit.status != 0) throw Error(quit.message);
    ownership_.exit_if_lost();
    // The worker has been dismissed already, unless it had not yet joined or is frozen.
    if (!quit.keep_workers) folder_.end_own_worker(200ms);
    record_owner(/*stopped=*/true, quit.keep_workers);
    log_("stopped");
  }

  void record_owner(bool stopped, bool has_kept_workers = false) {
    const auto& address = tcp_port_.address();
    ownership_.record({.listen = address ? address->text() : "",
                       .stopped = stopped,
                       .epoch = epoch_,
                       .metrics = metrics_ ? metrics_->address().text() : "",
                       .has_kept_workers = has_kept_workers});
  }

  /// Says whether the instance belongs to one `rota run`, and ends with it.
  bool is_private() const { return setup_.lifeline && !setup_.child_info; }
  os::Folder root_folder() const {
    return os::Folder{setup_.child_info ? Path{setup_.child_info->root_folder} : folder_.path()};
  }

  const os::Folder& folder_;
  const InstanceSetup& setup_;
  Settings settings_;  ///< The next epoch begins with these settings.
  actors::PluginActivity pulse_;
  PluginBlame plugin_blame_;
  PolicyMover policy_mover_{setup_.child_info && setup_.child_info->has_policy_on_worker};
  os::Wakeup needs_other_processes_;
  os::Fd signals_ = os::catch_signals({SIGTERM, SIGINT, SIGHUP, SIGCHLD, SIGPIPE});
  actors::Log log_ = actors::log_as("instance");
  actors::Ownership ownership_{folder_, log_};
  Site site_;
  /// The scheduler that ran in this folder before this process left this record.
  std::optional<os::Folder::Owner> last_owner_;
  std::uint64_t epoch_ = last_owner_ ? last_owner_->epoch : 0;
  TcpPort tcp_port_{folder_, setup_, last_owner_};
  std::optional<OwnWorker> own_worker_;
  std::unique_ptr<actors::MetricsEndpoint> metrics_;
  bool has_started_ = false;
  bool is_stopping_ = false;
};

}  // namespace

void serve_as_instance(const os::Folder& folder, const InstanceSetup& setup) {
  Instance{folder, setup}.serve();
}

}  // namespace rota::daemon
