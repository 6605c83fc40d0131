#include "daemon/worker_process.hpp"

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
#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::daemon {
namespace {

actors::GpuSupply gpu_supply_of(const WorkerSetup& setup, const actors::VisibleGpus& visible) {
  if (setup.emulated > 0) return {};
  if (setup.declared.is_slice)
    return {.parents_list = os::environment_variable("ROTA_GPU_LIST").value_or("")};
  actors::GpuSupply supply;
  const auto scope = os::environment_variable("ROTA_GPU_SCOPE").value_or("");
  for (const auto& gpu : visible.gpus)
    supply.detected.push_back({gpu.name, keeper::gpu_lock_for(gpu.device, scope)});
  return supply;
}

}  // namespace

void serve_as_worker(const WorkerSetup& setup) {
  const auto signals = os::catch_signals({SIGTERM, SIGINT, SIGHUP, SIGPIPE});
  if (setup.emulated == 0 && !setup.declared.is_slice) actors::check_declared_gpus(setup.declared);
  // The default is `TMPDIR`, which this machine may lack. Only tasks that need it fail without it.
  std::error_code ignored;
  std::filesystem::create_directories(setup.declared.workdir, ignored);
  const auto gpus = actors::find_visible_gpus();
  auto hardware = actors::detect_hardware(
      setup.declared, gpus,
      setup.emulated > 0 ? Path{} : actors::prepare_memory_cgroup(setup.declared));
  if (setup.emulated > 0) hardware.info.memory_method.clear();
  if (setup.emulated > 0 && !setup.declared.name) hardware.info.name = "emulated";
  const auto self = Address::of(hardware.info.id);
  const auto name = "worker " + hardware.info.name;
  hardware.supervisor =
      join_words({os::library_folder() / "rotad", "supervise", setup.instance.option(),
                  "--workdir=" + absolute(setup.declared.workdir).string()});
  hardware.rank_starter =
      join_words({os::library_folder() / "rotad", "ranks", setup.instance.option()});
  hardware.idle_timeout = setup.declared.idle_timeout;
  try {
    hardware.lifetime = setup.declared.lifetime ? *setup.declared.lifetime
                                                : actors::usable_part(actors::time_left_in_slurm());
  } catch (const Error& error) {
    actors::log_as(name)("cannot tell when the Slurm allocation ends (" + printable(error.what()) +
                         "): --lifetime would say");
  }

  // It lets a restarted instance on this machine see at once whether this worker is still alive.
  os::Fd life_sign;
  const auto check_folder = [&] {
    if (os::is_deleted(setup.own_lock)) throw Error("the instance's folder has been deleted");
  };
  const auto link = transport::dial(self, [&, locate = client::locator(setup.instance)] {
    check_folder();
    return locate();
  });
  transport::Router router{*link, self, actors::log_as(name)};
  // Orders pass the stager and the gate on their way to the launcher. The launcher is destroyed
  // first, so that no task is left in a sandbox that is being removed, or on a GPU that is
  // released.
  std::optional<actors::GpuGate> gate;
  actors::Launcher* hands = nullptr;
  actors::Stager stager{setup.instance, absolute(setup.declared.workdir),
                        [&](const ToKeeper& order) { gate->obey(order); },
                        [&](FromKeeper event) {
                          router.post({{Role::launcher}, self, 0, std::move(event)});
                        }};
  gate.emplace(
      gpu_supply_of(setup, gpus), [&](const ToKeeper& order) { hands->obey(order); },
      [&](FromKeeper event) { stager.on_event(std::move(event)); });
  actors::Launcher launcher{router, [&](FromKeeper event) { gate->on_event(std::move(event)); },
                            hardware.cgroup};
  hands = &launcher;
  // Even after an exception, the gate's thread must not call a launcher that has gone.
  const std::unique_ptr<actors::GpuGate, void (*)(actors::GpuGate*)> gate_silencer{
      &*gate, [](actors::GpuGate* silenced) { silenced->silence(); }};
  router.attach(Role::launcher, [&](Envelope&& envelope) {
    stager.obey(std::get<ToKeeper>(std::move(envelope.message)));
  });
  router.on_connected([&, id = hardware.info.id] {
    check_folder();  // This may be a new instance in its place, which has a worker of its own.
    if (life_sign || setup.instance.access_file) return;
    const os::Folder folder{setup.instance.folder};
    if (!folder.other_host()) life_sign = os::try_lock(folder.worker_lock(id));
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
  actors::log_as(name)("waiting for the instance at " + setup.instance.text());

  actors::ActorHost::Machines cast;
  if (setup.emulated > 0) {
    cast.emplace_back(self, std::make_unique<worker::Emulator>(hardware, setup.emulated));
  } else {
    cast.emplace_back(self, std::make_unique<worker::Worker>(std::move(hardware)));
  }
  const actors::ActorHost stage{router, std::move(cast)};
  const auto quit = router.run();
  stager.silence();
  gate->silence();
  launcher.silence();
  if (quit.status != 0) throw Error(quit.message);
}

}  // namespace rota::daemon
