#include "actors/worker/serve.hpp"

#include <csignal>

#include "actors/data/stager.hpp"
#include "actors/log.hpp"
#include "actors/stage.hpp"
#include "actors/worker/gpu_gate.hpp"
#include "actors/worker/launcher.hpp"
#include "actors/worker/slurm_end.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "core/worker/emulator.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace rota {
namespace {

GpuSupply gpu_supply_of(const WorkerSetup& setup, const VisibleGpus& visible) {
  if (setup.emulated > 0) return {};
  if (setup.declared.is_slice)
    return {.parents_list = environment_variable("ROTA_GPU_LIST").value_or("")};
  GpuSupply supply;
  const auto scope = environment_variable("ROTA_GPU_SCOPE").value_or("");
  for (const auto& gpu : visible.gpus)
    supply.detected.push_back({gpu.name, gpu_lock_for(gpu.device, scope)});
  return supply;
}

}  // namespace

void serve_as_worker(const WorkerSetup& setup) {
  const auto signals = catch_signals({SIGTERM, SIGINT, SIGHUP, SIGPIPE});
  if (setup.emulated == 0 && !setup.declared.is_slice) check_declared_gpus(setup.declared);
  // The default is `TMPDIR`, which this machine may lack. Only tasks that need it fail without it.
  std::error_code ignored;
  std::filesystem::create_directories(setup.declared.workdir, ignored);
  const auto gpus = find_visible_gpus();
  auto hardware = detect_hardware(
      setup.declared, gpus, setup.emulated > 0 ? Path{} : prepare_memory_cgroup(setup.declared));
  if (setup.emulated > 0) hardware.info.memory_method.clear();
  if (setup.emulated > 0 && !setup.declared.name) hardware.info.name = "emulated";
  const auto self = Address::of(hardware.info.id);
  const auto name = "worker " + hardware.info.name;
  hardware.supervisor =
      join_words({library_folder() / "rotad", "supervise", setup.instance.option(),
                  "--workdir=" + absolute(setup.declared.workdir).string()});
  hardware.rank_starter =
      join_words({library_folder() / "rotad", "ranks", setup.instance.option()});
  hardware.idle_timeout = setup.declared.idle_timeout;
  try {
    hardware.lifetime =
        setup.declared.lifetime ? *setup.declared.lifetime : usable_part(time_left_in_slurm());
  } catch (const Error& error) {
    log_as(name)("cannot tell when the Slurm allocation ends (" + printable(error.what()) +
                 "): --lifetime would say");
  }

  // It lets a restarted instance on this machine see at once whether this worker is still alive.
  Fd life_sign;
  const auto check_folder = [&] {
    if (is_deleted(setup.own_lock)) throw Error("the instance's folder has been deleted");
  };
  const auto link = dial(self, [&, locate = locator(setup.instance)] {
    check_folder();
    return locate();
  });
  Router router{*link, self, log_as(name)};
  // Orders pass the stager and the gate on their way to the launcher. The launcher is destroyed
  // first, so that no task is left in a sandbox that is being removed, or on a GPU that is
  // released.
  std::optional<GpuGate> gate;
  Launcher* hands = nullptr;
  Stager stager{setup.instance, absolute(setup.declared.workdir),
                [&](const ToKeeper& order) { gate->obey(order); },
                [&](FromKeeper event) {
                  router.post({{Role::launcher}, self, 0, std::move(event)});
                }};
  gate.emplace(
      gpu_supply_of(setup, gpus), [&](const ToKeeper& order) { hands->obey(order); },
      [&](FromKeeper event) { stager.on_event(std::move(event)); });
  Launcher launcher{router, [&](FromKeeper event) { gate->on_event(std::move(event)); },
                    hardware.cgroup};
  hands = &launcher;
  // Even after an exception, the gate's thread must not call a launcher that has gone.
  const std::unique_ptr<GpuGate, void (*)(GpuGate*)> gate_silencer{
      &*gate, [](GpuGate* silenced) { silenced->silence(); }};
  router.attach(Role::launcher, [&](Envelope&& envelope) {
    stager.obey(std::get<ToKeeper>(std::move(envelope.message)));
  });
  router.on_connected([&, id = hardware.info.id] {
    check_folder();  // This may be a new instance in its place, which has a worker of its own.
    if (life_sign || setup.instance.access_file) return;
    const Folder folder{setup.instance.folder};
    if (!folder.other_host()) life_sign = try_lock(folder.worker_lock(id));
  });
  router.watch(signals.get(), [&] {
    if (take_signal(signals) != SIGPIPE) router.post(Role::worker, Leave{});
    return true;
  });
  if (setup.lifeline) {
    router.watch(setup.lifeline.get(), [&] {
      router.post(Role::process, Quit{});
      return false;
    });
  }
  log_as(name)("waiting for the instance at " + setup.instance.text());

  Stage::Cast cast;
  if (setup.emulated > 0) {
    cast.emplace_back(self, std::make_unique<Emulator>(hardware, setup.emulated));
  } else {
    cast.emplace_back(self, std::make_unique<Worker>(std::move(hardware)));
  }
  const Stage stage{router, std::move(cast)};
  const auto quit = router.run();
  stager.silence();
  gate->silence();
  launcher.silence();
  if (quit.status != 0) throw Error(quit.message);
}

}  // namespace rota
