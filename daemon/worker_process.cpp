#include "daemon/worker_process.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "actors/files/stager.hpp"
#include "actors/host.hpp"
#include "actors/log.hpp"
#include "actors/worker/gpu_gate.hpp"
#include "actors/worker/launcher.hpp"
#include "actors/worker/slurm_end.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "core/worker/emulator.hpp"
#include "keeper/job_folder.hpp"
#include "keeper/result_folder.hpp"
#include "os/files.hpp"
#include "os/system.hpp"
#include "terminal/protocol.hpp"

namespace rota::daemon {
namespace {

/// Returns the GPUs that the worker must lock before it gives them to tasks.
std::vector<actors::GpuDevice> devices_to_guard(const WorkerSetup& setup,
                                                const actors::VisibleGpus& visible) {
  std::vector<actors::GpuDevice> devices;
  if (setup.emulated > 0) return devices;
  const auto scope = os::environment_variable("ROTA_GPU_SCOPE").value_or("");
  for (const auto& gpu : visible.gpus)
    devices.push_back({gpu.name, keeper::gpu_lock_for(gpu.device, scope)});
  return devices;
}

/// The process of a child's policy actor reaches the root as this worker does, and has its
/// variables.
Spawn describe_policy_process(const client::Destination& root) {
  constexpr std::uint32_t private_files = 0077;
  Spawn spawn{
      .command = join_words({os::library_folder() / "rotad", "remote-policy", root.option()}),
      .cwd = "/",
      .umask = private_files};
  for (char** variable = environ; *variable != nullptr; ++variable)
    spawn.environment.append(*variable).push_back('\0');
  return spawn;
}

/// Finds what the worker offers, and applies what its user has declared.
worker::Hardware describe_hardware(const WorkerSetup& setup, const actors::VisibleGpus& gpus) {
  const bool is_emulated = setup.emulated > 0;
  auto hardware = actors::detect_hardware(
      setup.declared, gpus, is_emulated ? Path{} : actors::prepare_memory_cgroup(setup.declared));
  if (is_emulated) {
    hardware.info.memory_method.clear();
    if (!setup.declared.name) hardware.info.name = "emulated";
  }
  hardware.supervisor = join_words({os::library_folder() / "rotad", "supervise"});
  hardware.interpreter_script = os::library_folder() / "python/rota/_interpreter/__main__.py";
  if (const auto& instance = setup.instance; !instance.is_local())
    hardware.access_file = absolute(instance.access_file ? *instance.access_file
                                                         : os::Folder{instance.folder}.access());
  hardware.rank_starter =
      join_words({os::library_folder() / "rotad", "ranks", setup.instance.option()});
  hardware.step_server = join_words({os::library_folder() / "slurm/srun", "--step-server"});
  hardware.terminal_host = join_words(terminal::host_command());
  hardware.policy_process = share(describe_policy_process(setup.instance));
  hardware.idle_timeout = setup.declared.idle_timeout;
  try {
    hardware.lifetime = setup.declared.lifetime ? *setup.declared.lifetime
                                                : actors::usable_part(actors::time_left_in_slurm());
  } catch (const Error& error) {
    actors::log_as("worker " + hardware.info.name)("cannot tell when the Slurm allocation ends (" +
                                                   printable(error.what()) +
                                                   "): --lifetime would say");
  }
  hardware.info.is_transient =
      is_emulated || hardware.lifetime != endless || hardware.idle_timeout != endless;
  return hardware;
}

/// Carries out the worker's orders. An order passes the stager, which fetches the task's files, and
/// then the gate, which locks its GPUs, and reaches the launcher, which starts it. Events pass the
/// other way, and are posted to the worker.
class OrderChain {
 public:
  OrderChain(const WorkerSetup& setup, const actors::VisibleGpus& gpus, const Path& cgroup,
             transport::Router& router, Address self)
      : stager_(
            setup.instance, absolute(setup.declared.workdir),
            [this](const ToKeeper& order) { gate_->on_order(order); },
            [&router, self](FromKeeper event) {
              router.post(
                  Envelope{.from = {Role::launcher}, .to = self, .message = std::move(event)});
            }) {
    gate_.emplace(
        devices_to_guard(setup, gpus),
        [this](const ToKeeper& order) { launcher_->on_order(order); },
        [this](FromKeeper event) { stager_.on_event(std::move(event)); });
    launcher_.emplace(
        router, [this](FromKeeper event) { gate_->on_event(std::move(event)); }, cgroup,
        absolute(setup.declared.workdir));
  }
  OrderChain(const OrderChain&) = delete;
  OrderChain& operator=(const OrderChain&) = delete;
  // Even after an exception, the gate's thread must not call a launcher that has gone.
  ~OrderChain() { gate_->silence(); }

  void on_order(ToKeeper&& order) { stager_.on_order(std::move(order)); }
  /// Stops the parts from calling each other and the router.
  void silence() {
    stager_.silence();
    gate_->silence();
    launcher_->silence();
  }

 private:
  // The launcher is destroyed first, so that no task is left in a sandbox that is being removed, or
  // on a GPU that has been released.
  std::optional<actors::GpuGate> gate_;
  actors::Stager stager_;
  std::optional<actors::Launcher> launcher_;
};

}  // namespace

config::Declared prepare_worker(const config::Options& options) {
  auto declared = config::parse_worker_options(options);
  // The look-up throws if the control group cannot be used.
  if (declared.cgroup) actors::find_memory_cgroup(declared);
  std::error_code error;
  if (options.has("workdir")) create_directories(declared.workdir, error);
  if (error)
    throw InputError(fmt::format("cannot use --workdir {}: {}",
                                 in_quotes(declared.workdir.string()), error.message()));
  return declared;
}

void serve_as_worker(const WorkerSetup& setup) {
  const auto signals = os::catch_signals({SIGTERM, SIGINT, SIGHUP, SIGPIPE});
  if (setup.emulated == 0) actors::check_declared_gpus(setup.declared);
  // The default folder is `TMPDIR`, which this machine may lack. If it cannot be made, only the
  // tasks that need it fail.
  std::error_code ignored;
  create_directories(setup.declared.workdir, ignored);
  keeper::JobFolder::remove_abandoned(absolute(setup.declared.workdir));
  keeper::ResultFolder::remove_abandoned(absolute(setup.declared.workdir));
  const auto gpus = actors::find_visible_gpus();
  auto hardware = describe_hardware(setup, gpus);
  const auto self = Address::of(hardware.info.id);
  const auto log = actors::log_as("worker " + hardware.info.name);

  // This lock lets a restarted instance on this machine see at once that the worker is alive.
  os::Fd worker_lock;
  const auto check_folder = [&] {
    if (os::is_deleted(setup.own_lock)) throw Error("the instance's folder has been deleted");
  };
  const auto link = transport::dial(self, [&, locate = client::locator(setup.instance)] {
    check_folder();
    return locate();
  });
  transport::Router router{*link, self, log};
  OrderChain orders{setup, gpus, hardware.cgroup, router, self};
  router.attach(Role::launcher, [&](Envelope&& envelope) {
    orders.on_order(std::get<ToKeeper>(std::move(envelope.message)));
  });
  router.on_connected([&, id = hardware.info.id] {
    // The connection may lead to a new instance in the same place, which has a worker of its own.
    check_folder();
    if (worker_lock || setup.instance.access_file) return;
    const os::Folder folder{setup.instance.folder};
    if (!folder.other_host()) worker_lock = os::try_lock(folder.worker_lock(id));
  });
  router.watch(signals.get(), [&] {
    if (os::take_signal(signals) != SIGPIPE) router.post(Role::worker, Leave{});
    return true;
  });
  if (setup.lifeline) {
    router.watch(setup.lifeline.get(), [&] {
      router.post(Role::process, Quit{});
      return false;
    });
  }
  log("waiting for the instance at " + setup.instance.text());

  actors::ActorHost::Machines machines;
  if (setup.emulated > 0) {
    machines.emplace_back(self, std::make_unique<worker::Emulator>(hardware, setup.emulated));
  } else {
    machines.emplace_back(self, std::make_unique<worker::Host>(
                                    std::move(hardware), worker::ids_after(WorkerId{self.id}, 1)));
  }
  const actors::ActorHost host{router, std::move(machines)};
  const auto quit = router.run();
  orders.silence();
  if (quit.status != 0) throw Error(quit.message);
}

}  // namespace rota::daemon
