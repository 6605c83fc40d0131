// `rota start` decides an instance's settings, claims its folder, and runs it in this process.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/worker/gpu_detection.hpp"
#include "cli/output/terminal.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "daemon/choose_settings.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/commands/started_by.hpp"
#include "daemon/instance/kept_options.hpp"
#include "daemon/instance/stored_choice.hpp"
#include "daemon/instance_process.hpp"
#include "daemon/worker_process.hpp"
#include "os/files.hpp"
#include "os/system.hpp"
#include "transport/codec.hpp"

namespace rota::daemon {
namespace {

/// Returns the options for the instance's own worker, or nothing if it is to have no worker.
std::optional<std::vector<std::string>> own_worker_options(const config::Options& options) {
  // The worker would report a mistake only in the log, so its options are checked here too.
  actors::check_declared_gpus(prepare_worker(options));
  auto words = config::worker_arguments(options);
  if (!options.has("no-worker")) return words;
  if (!words.empty())
    throw InputError(in_quotes(words[0]) + " is for the local worker, but --no-worker starts none");
  return std::nullopt;
}

/// Takes the scheduler's lock of the folder. Throws if the folder belongs to another scheduler.
os::Fd claim_folder(const os::Folder& folder, bool take_over) {
  if (const auto host = folder.other_host(); host && !take_over) {
    throw Error(
        fmt::format("the instance in {} belongs to the host {}: start it there, or if it no longer "
                    "runs there, add --take-over",
                    folder.path().string(), *host));
  }
  if (exists(folder.backup_mark()) && !take_over) {
    throw Error(folder.path().string() +
                " is a backup, and starting it would run its jobs and change it: to restore it, "
                "add --take-over");
  }
  folder.prepare();
  os::Fd lock;
  const auto take_lock = [&] {
    lock = os::try_lock(folder.scheduler_lock());
    return static_cast<bool>(lock);
  };
  // A scheduler that was killed a moment ago may still hold the lock.
  if (!os::wait_until(take_lock, std::chrono::milliseconds{500})) {
    const auto owner = folder.owner().value_or(os::Folder::Owner{.host = os::host_name()});
    throw Error(
        fmt::format("an instance is already running in {} (pid {} on {}): `rota stop` stops it",
                    folder.path().string(), owner.pid, owner.host));
  }
  return lock;
}

void rotate_long_log(const os::Folder& folder) {
  constexpr std::uintmax_t longest_log_bytes = std::uintmax_t{16} << 20U;
  std::error_code missing;
  if (file_size(folder.log(), missing) > longest_log_bytes && !missing)
    std::filesystem::rename(folder.log(), folder.log().string() + ".old");
}

/// Refuses to start while a worker of the first release still runs in the folder. That worker can
/// neither join this scheduler nor hand its results over, so its tasks would run twice. Starting
/// would also migrate the journal, which the only program that can finish those tasks would then
/// refuse.
///
/// The first release is known by the claim that its record of the owner lacks.
void refuse_worker_of_first_release(const os::Folder& folder) {
  const auto owner = folder.owner();
  if (!owner || !owner->claim.empty() || folder.other_host() || !folder.own_worker()) return;
  throw Error("a worker of an earlier version of Rota still runs in " + folder.path().string() +
              ": let its tasks finish with that version, or end it with `rota stop`, after which "
              "they run again");
}

/// Lets go of the terminal and the working folder, and tells the parent process to go on. It sends
/// `+` if the parent should wait for a local worker, and `-` otherwise.
void report_ready(const os::Folder& folder, bool has_worker) {
  dup2(os::open_file("/dev/null", O_RDONLY).get(), STDIN_FILENO);
  dup2(os::open_file(folder.log(), O_WRONLY | O_CREAT | O_APPEND).get(), STDERR_FILENO);
  std::ignore = chdir("/");
  os::write_all(parent_descriptor, has_worker ? "+" : "-");
}

/// Makes all of the setup but the functions that write to the folder.
InstanceSetup make_instance_setup(const config::Options& given, const StartOptions& merged,
                                  const Settings& settings, const os::Folder& folder) {
  const auto starter = started_by(given);
  const bool is_child = starter == StartedBy::parent;
  const auto& in_use = merged.in_use;
  InstanceSetup setup{
      .settings = settings,
      .may_listen_again = !merged.forgets_listen,
      .needs_metrics = given.has("metrics"),
      .split = in_use.has("split"),
      .worker_options = own_worker_options(in_use),
      .has_new_worker_options = merged.worker_has_changed,
      // A parent always passes `--take-over`, although its child has seldom moved.
      .takes_over = given.has("take-over") && (!is_child || folder.other_host()),
      .lifeline = os::Fd{starter == StartedBy::rota_run || is_child ? parent_descriptor : -1},
      .warn = cli::warn};
  if (const auto address = in_use.get("listen"))
    setup.listen = transport::HostPort::parse(*address);
  if (const auto address = in_use.get("metrics"))
    setup.metrics = transport::HostPort::parse(*address);
  setup.child_info = actors::ChildInfo::read(folder);
  if (setup.child_info.has_value() != is_child) {
    throw Error(
        is_child ? folder.child_info().string() + " is missing or damaged"
                 : fmt::format("{} holds the queue of the child {}, which only its parent starts",
                               folder.path().string(), setup.child_info->path));
  }
  return setup;
}

void serve_folder(const config::Options& options, const os::Folder& folder) {
  const auto starter = started_by(options);
  const auto stored = read_stored_choice(folder);
  const auto chosen = choose_settings(options, options.get("preset"), stored);
  const auto merged = merge_with_kept(options, folder);
  if (!merged.kept.entries().empty() && !folder.is_running()) {
    cli::complain("kept from the last start: " + options_text(merged.kept) +
                  " (`--forget OPTION` drops one)");
  }
  if (!merged.original_ports.entries().empty() && options.has("take-over")) {
    cli::warn(
        "a backup starts on free ports, so that it gets none of its original's workers: to "
        "take the original's place, stop this instance and start it with " +
        options_text(merged.original_ports));
  }

  auto setup = make_instance_setup(options, merged, chosen.resolved.settings, folder);
  setup.store_choice = [&](const Choice& choice) { store_choice(choice, folder); };
  // The choice and the options are stored only now, so a start that fails does not change them.
  setup.on_ready = [&] {
    if (starter == StartedBy::rota_run) {
      os::open_file(folder.private_mark(), O_WRONLY | O_CREAT);
    } else {
      if (!stored || transport::encode(*stored) != transport::encode(chosen.choice))
        store_choice(chosen.choice, folder);
      if (starter != StartedBy::parent) keep_options(merged.stored, folder);
      if (remove(folder.backup_mark())) os::sync_folder(folder.path());
    }
    if (starter != StartedBy::user && starter != StartedBy::parent)
      report_ready(folder, setup.worker_options.has_value());
  };

  const auto lock = claim_folder(folder, options.has("take-over"));
  rotate_long_log(folder);
  refuse_worker_of_first_release(folder);
  umask(S_IRWXG | S_IRWXO);
  serve_as_instance(folder, setup);
}

/// Removes the folder of a private instance when the instance ends, even by an exception.
class FolderRemover {
 public:
  explicit FolderRemover(Path folder) : folder_(std::move(folder)) {}
  FolderRemover(const FolderRemover&) = delete;
  FolderRemover& operator=(const FolderRemover&) = delete;
  ~FolderRemover() {
    std::error_code ignored;
    remove_all(folder_, ignored);
  }

 private:
  Path folder_;
};

}  // namespace

int start_command(const cli::Invocation& call) {
  const auto destination = call.destination();
  if (destination.access_file)
    throw InputError("an instance starts in a folder of this machine: give --dir, not --access");
  const os::Folder folder{destination.folder};
  std::optional<FolderRemover> remover;
  if (started_by(call.options) == StartedBy::rota_run) remover.emplace(folder.path());
  serve_folder(call.options, folder);
  return 0;
}

}  // namespace rota::daemon
