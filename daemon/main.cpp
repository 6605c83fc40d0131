// `rotad` is the large half of `rota`: the instance, the worker, and whatever loads plugins.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/journal/checksum.hpp"
#include "cli/output/terminal.hpp"
#include "config/units.hpp"
#include "core/model/text.hpp"
#include "daemon/actor_process.hpp"
#include "daemon/commands/choose.hpp"
#include "daemon/commands/overhead.hpp"
#include "daemon/commands/sim.hpp"
#include "daemon/instance_process.hpp"
#include "daemon/mpi/starter.hpp"
#include "daemon/nest/command.hpp"
#include "daemon/own_worker.hpp"
#include "daemon/provision/command.hpp"
#include "daemon/report/command.hpp"
#include "daemon/storage/kept_options.hpp"
#include "daemon/storage/salvage.hpp"
#include "daemon/worker_process.hpp"
#include "os/files.hpp"
#include "os/system.hpp"
#include "transport/codec.hpp"

namespace rota::daemon {
namespace {

namespace fs = std::filesystem;

/// Where a parent of Rota's own passes the line whose closing means that it has gone.
constexpr int parent_line = 3;
constexpr int own_worker_lock = 4;
/// They share one connection, whose queue must hold a message for each.
constexpr std::int64_t most_emulated = 10'000;
constexpr std::uintmax_t longest_log_bytes = std::uintmax_t{16} << 20U;

/// Also makes the folder that `--workdir` names.
config::Declared prepare_worker(const config::Options& options) {
  auto declared = config::parse_worker_options(options);
  if (declared.cgroup) actors::find_memory_cgroup(declared);  // It throws for one that will not do.
  std::error_code error;
  if (options.has("workdir")) fs::create_directories(declared.workdir, error);
  if (error)
    throw InputError(fmt::format("cannot use --workdir {}: {}",
                                 in_quotes(declared.workdir.string()), error.message()));
  return declared;
}

int worker_command(const cli::Invocation& call) {
  const auto emulate = call.options.get("emulate");
  const auto emulated =
      emulate ? config::parse_integer("--emulate", *emulate, 1, most_emulated) : 0;
  if (emulate)
    cli::warn("emulated workers take any job of the instance at " + call.destination().text() +
              ", and report it completed without running it");
  const auto child = call.options.get("child");
  const bool is_own = child && child != "slice";
  WorkerSetup setup{call.destination(),
                    {},
                    static_cast<std::size_t>(emulated),
                    os::Fd{child == "private" ? parent_line : -1},
                    os::Fd{is_own ? own_worker_lock : -1}};
  // Whether it returns or throws, it was not killed, and so is not to be started again.
  const auto note_departure = [](const os::Fd* lock) { OwnWorker::note_departure(lock->get()); };
  const std::unique_ptr<const os::Fd, decltype(note_departure)> departure{is_own ? &setup.own_lock
                                                                                 : nullptr};
  setup.declared = prepare_worker(call.options);
  setup.declared.is_slice = child == "slice";
  serve_as_worker(setup);
  return 0;
}

std::optional<std::vector<std::string>> own_worker_options(const config::Options& options) {
  // So that a mistake is reported here, not in the log.
  actors::check_declared_gpus(prepare_worker(options));
  auto words = config::worker_arguments(options);
  if (!options.has("no-worker")) return words;
  if (!words.empty())
    throw InputError(in_quotes(words[0]) + " is for the local worker, but --no-worker starts none");
  return std::nullopt;
}

std::optional<Choice> read_choice(const os::Folder& folder) {
  const auto bytes = os::try_read_file(folder.settings());
  try {
    return bytes ? std::optional{transport::decode<Choice>(
                       actors::checked_content(*bytes).value_or(""))}
                 : std::nullopt;
  } catch (const transport::DecodeError&) {
    throw Error(folder.settings().string() + " is damaged: remove it, and give the preset again");
  }
}

os::Fd claim_folder(const os::Folder& folder, bool take_over) {
  if (const auto host = folder.other_host(); host && !take_over) {
    throw Error(
        fmt::format("the instance in {} belongs to the host {}: start it there, or if it no longer "
                    "runs there, add --take-over",
                    folder.path().string(), *host));
  }
  folder.prepare();
  os::Fd lock;
  // A scheduler that was killed a moment ago may still be dying.
  if (!os::wait_until(
          [&] { return static_cast<bool>(lock = os::try_lock(folder.scheduler_lock())); },
          std::chrono::milliseconds{500})) {
    const auto owner = folder.owner().value_or(os::Folder::Owner{os::host_name()});
    throw Error(
        fmt::format("an instance is already running in {} (pid {} on {}): `rota stop` stops it",
                    folder.path().string(), owner.pid, owner.host));
  }
  std::error_code missing;
  if (fs::file_size(folder.log(), missing) > longest_log_bytes && !missing) {
    fs::rename(folder.log(), folder.log().string() + ".old");
  }
  return lock;
}

/// A worker of the first release can neither join nor hand its tasks over, and a journal that has
/// been migrated would be closed to the program that can finish them. That release wrote no claim.
void refuse_worker_of_first_release(const os::Folder& folder) {
  const auto owner = folder.owner();
  if (!owner || !owner->claim.empty() || folder.other_host() || !folder.own_worker()) return;
  throw Error("a worker of an earlier version of Rota still runs in " + folder.path().string() +
              ": let its tasks finish with that version, or end it with `rota stop`, after which "
              "they run again");
}

/// Lets go of the terminal and the working folder, and tells the parent to go on: with `+` if there
/// is a local worker to wait for, and otherwise with `-`.
void report_ready(const os::Folder& folder, bool has_worker) {
  dup2(os::open_file("/dev/null", O_RDONLY).get(), STDIN_FILENO);
  dup2(os::open_file(folder.log(), O_WRONLY | O_CREAT | O_APPEND).get(), STDERR_FILENO);
  std::ignore = chdir("/");
  os::write_all(parent_line, has_worker ? "+" : "-");
}

void serve_folder(const cli::Invocation& call, const os::Folder& folder) {
  const auto& options = call.options;
  const auto child = options.get("child");
  const auto earlier = read_choice(folder);
  const auto chosen = choose_settings(options, options.get("preset"), earlier);
  const auto lasting = merge_with_kept(options, folder);
  if (!lasting.kept.entries().empty() && !folder.is_running()) {
    cli::complain("kept from the last start: " + options_text(lasting.kept) +
                  " (`--forget OPTION` drops one)");
  }
  const auto& in_use = lasting.in_use;
  InstanceSetup setup{
      .settings = chosen.resolved.settings,
      .may_listen_again = !lasting.forgets_listen,
      .needs_metrics = options.has("metrics"),
      .split = in_use.has("split"),
      .worker_options = own_worker_options(in_use),
      .has_new_worker_options = lasting.worker_has_changed,
      // A child is always given the option, and has seldom moved.
      .takes_over = options.has("take-over") && (child != "nested" || folder.other_host()),
      .lifeline = os::Fd{child == "private" ? parent_line : -1},
      .warn = cli::warn};
  if (const auto address = in_use.get("listen"))
    setup.listen = transport::HostPort::parse(*address);
  if (const auto address = in_use.get("metrics"))
    setup.metrics = transport::HostPort::parse(*address);
  if (child == "nested") setup.birth = actors::ChildInfo::read(folder);
  setup.keep_choice = [&](const Choice& choice) {
    folder.make_room();
    os::write_file(folder.settings(), actors::with_checksum(transport::encode(choice)));
    os::sync_folder(folder.path());
  };
  setup.on_ready = [&] {
    if (child != "private" &&
        (!earlier || transport::encode(*earlier) != transport::encode(chosen.choice)))
      setup.keep_choice(chosen.choice);
    if (child != "private" && child != "nested") keep_options(lasting.stored, folder);
    if (child == "private") os::open_file(folder.private_mark(), O_WRONLY | O_CREAT);
    if (child) report_ready(folder, setup.worker_options.has_value());
  };
  const auto lock = claim_folder(folder, options.has("take-over"));
  refuse_worker_of_first_release(folder);
  umask(S_IRWXG | S_IRWXO);
  serve_as_instance(folder, setup);
}

int start_command(const cli::Invocation& call) {
  const auto destination = call.destination();
  if (destination.access_file)
    throw InputError("an instance starts in a folder of this machine: give --dir, not --access");
  const os::Folder folder{destination.folder};
  const auto remove = [](const os::Folder* temporary) {
    std::error_code ignored;
    fs::remove_all(temporary->path(), ignored);
  };
  const std::unique_ptr<const os::Folder, decltype(remove)> cleaner{
      call.options.get("child") == "private" ? &folder : nullptr};
  serve_folder(call, folder);
  return 0;
}

int actor_command(const cli::Invocation& call) {
  return serve_as_actor(call.operands[0] == "policy" ? Role::policy : Role::resource,
                        os::Folder{call.destination().folder}, os::Fd{parent_line});
}

int dispatch(const cli::Invocation& call) {
  static const std::map<std::string, int (*)(const cli::Invocation&)> commands{
      {"start", start_command},
      {"worker", worker_command},
      {"preset list", preset_list_command},
      {"preset show", preset_show_command},
      {"preset use", preset_use_command},
      {"salvage", salvage_command},
      {"sim", sim_command},
      {"overhead", overhead_command},
      {"metrics", metrics_command},
      {"report", report_command},
      {"provision slurm", provision_command},
      {"nest", nest_command},
      {"deploy", deploy_command},
      {"supervise", supervise_command},
      {"ranks", mpi::ranks_command},
      {"actor", actor_command}};
  const auto found = commands.find(call.command);
  if (found == commands.end()) throw InputError("run `rota " + call.command + "` instead");
  return found->second(call);
}

}  // namespace
}  // namespace rota::daemon

int main(int argc, char** argv) {
  return rota::cli::run_program(argc, argv, rota::daemon::dispatch);
}
