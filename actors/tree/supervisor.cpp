#include "actors/tree/supervisor.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "actors/journal/store.hpp"
#include "actors/tree/restarting_process.hpp"
#include "actors/tree/slice_worker.hpp"
#include "actors/tree/watchdog.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/command.hpp"
#include "os/files.hpp"
#include "os/system.hpp"
#include "transport/codec.hpp"

namespace rota::actors {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using AfterSuccess = RestartingProcess::AfterSuccess;

constexpr const char* temporary_prefix = "rota-child-";

/// A command that has stopped its own instance gets this long to end.
constexpr Duration command_timeout = 2s;

/// Runs the child from its start until its scheduler has ended.
class Supervisor {
 public:
  Supervisor(const SupervisorSetup& setup, const os::Folder& folder, const os::Fd& signals)
      : setup_(setup),
        folder_(folder),
        signals_(signals),
        worker_("worker", AfterSuccess::restart,
                [this] {
                  return start_slice_worker(setup_, "--dir=" + folder_.path().string(),
                                            folder_.log());
                }),
        scheduler_("scheduler", AfterSuccess::stay_ended, [this] { return start_scheduler(); }),
        client_({.folder = folder.path()}, client::Client::Waits::for_ever),
        watchdog_({.folder = folder.path()}) {}

  int run() {
    if (!setup_.command.empty()) check_workers_at_ = {};
    while (scheduler_.keep_running()) {
      if (!stopping_) worker_.keep_running();
      advance();
      const auto due = std::min(
          {check_workers_at_, kill_tasks_at_, worker_.restart_at(), watchdog_.next_check()});
      std::array<pollfd, 1> watched{{{signals_.get(), POLLIN}}};
      if (const auto reply = client_.wait(watched, std::max(due - os::awake_time(), Duration{})))
        on_reply(*reply);
      if (watched[0].revents != 0 && os::take_signal(signals_) == SIGTERM) stop();
    }
    return exit_status();
  }

 private:
  os::Child start_scheduler() const {
    const std::vector<std::string> command{os::library_folder() / "rotad",
                                           "start",
                                           "--dir=" + folder_.path().string(),
                                           "--child=nested",
                                           "--no-worker",
                                           "--take-over"};

    auto [ours, theirs] = os::make_socket_pair();
    os::Child process{{.command = command, .descriptors = {-1, -1, STDERR_FILENO, theirs.get()}}};
    theirs.close();
    if (std::string ready; os::read_some(ours.get(), ready, 1) != 1 && process.wait() <= 2)
      throw Error("the child's scheduler could not start");
    return process;
  }

  /// Does whatever has become due.
  void advance() {
    if (watchdog_.finds_scheduler_hung()) {
      os::write_all(
          STDERR_FILENO,
          "rota: the child's scheduler has been silent for its worker-timeout; killing it\n");
      scheduler_.kill();
    }
    if (os::awake_time() >= kill_tasks_at_) {
      kill_tasks_at_ = endless;
      // The worker is leaving already, so this second TERM kills its tasks.
      worker_.terminate();
    }
    if (stopping_) return;
    if (os::awake_time() >= check_workers_at_) {
      check_workers_at_ = endless;
      client_.send(ListWorkers{});
    }
    if (command_ && !command_status_) command_status_ = command_->poll();
    if (command_status_ && !std::exchange(has_asked_to_drain_, true))
      client_.send(Stop{StopMode::drain, true});
  }

  /// Starts the command once all the child's workers have joined.
  void on_reply(const Message& reply) {
    const auto* workers = std::get_if<WorkerList>(&reply);
    if (workers == nullptr || stopping_) return;
    if (std::ranges::count(workers->rows, "up", &WorkerList::Row::state) >=
        workers->due.value_or(setup_.child_info.row.request.nodes)) {
      start_command();
    } else {
      check_interval_ = std::min<Duration>(check_interval_ + check_interval_ / 4, 200ms);
      check_workers_at_ = os::awake_time() + check_interval_;
    }
  }

  void start_command() {
    auto words = setup_.command;
    std::vector<std::string> variables{"ROTA_DIR=" + folder_.path().string()};
    for (char** entry = environ; *entry != nullptr; ++entry) {
      // The command holds none of the child's resources, so it must not pass for one of its tasks.
      if (const std::string_view variable = *entry;
          !variable.starts_with("ROTA_DIR=") && !variable.starts_with("ROTA_JOB_ID="))
        variables.emplace_back(variable);
    }
    try {
      const auto path =
          words[0].find('/') != std::string::npos ? words[0] : os::find_program(words[0]);
      if (!path) throw Error("cannot run " + in_quotes(words[0]) + ": no such program on the PATH");
      words[0] = *path;
      command_.emplace(os::ChildSetup{.command = words,
                                      .descriptors = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO},
                                      .environment = variables});
    } catch (const Error& error) {
      os::write_all(STDERR_FILENO, "rota: " + printable(error.what()) + "\n");
      command_status_ = not_found;
    }
  }

  /// Stops the child. Half of the grace is for its tasks, and half for handing its records over.
  void stop() {
    if (std::exchange(stopping_, true)) return;
    check_workers_at_ = endless;
    kill_tasks_at_ = os::awake_time() + setup_.child_info.row.request.grace / 2;
    end_command();
    scheduler_.terminate();
    worker_.terminate();
  }

  void end_command() {
    if (command_ && !command_->poll()) kill(-command_->pid(), SIGTERM);
  }

  int exit_status() {
    if (stopping_) return signal_exit_base + SIGTERM;
    if (setup_.command.empty()) return 0;
    if (command_ && os::wait_until([&] { return command_->poll().has_value(); }, command_timeout))
      command_status_ = command_->poll();
    end_command();
    if (!command_status_) throw Error("the child was stopped before its command had ended");
    if (*command_status_ != 0) return *command_status_;
    const auto totals = Store{folder_.journal()}.meta().totals();
    auto tasks = totals.all;
    // The parent answers for the tasks of portions.
    tasks.add(totals.in_portions, -1);
    const auto& path = setup_.child_info.path;
    if (const auto failures = tasks[State::failed] + tasks[State::timeout]; failures > 0)
      throw Error(fmt::format("{} of {} failed or timed out", counted(failures, "task"), path));
    if (tasks.unfinished() > 0)
      throw Error(fmt::format("{} was stopped with {} unfinished", path,
                              counted(tasks.unfinished(), "task")));
    return 0;
  }

  const SupervisorSetup& setup_;
  const os::Folder& folder_;
  const os::Fd& signals_;
  RestartingProcess worker_;
  RestartingProcess scheduler_;
  client::Client client_;
  Watchdog watchdog_;
  std::optional<os::Child> command_;
  std::optional<int> command_status_;

  Duration check_interval_ = 1ms;
  // These two are by `awake_time`.
  Duration check_workers_at_ = endless;
  Duration kill_tasks_at_ = endless;
  bool has_asked_to_drain_ = false;
  bool stopping_ = false;
};

/// Calls `put` with each piece that `get` gives, including the empty piece that marks the end.
void copy_records(const std::function<RecordsPart(const std::string&, std::uint64_t)>& get,
                  const std::function<void(const RecordsPart&)>& put) {
  RecordsPart part;
  do {
    part = get(part.name, part.offset + part.bytes.size());
    put(part);
  } while (!part.name.empty());
}

}  // namespace

int supervise_first_rank(const SupervisorSetup& setup) {
  const auto signals = os::catch_signals({SIGTERM, SIGCHLD});
  auto info = setup.child_info;
  const ChildId id{info.row.job, info.row.attempt};
  const auto parent = info.parent();
  // If the parent's folder is at hand, the child works where its records will stay.
  const auto temporary =
      parent.is_local() ? nullptr
                        : std::make_unique<os::TemporaryFolder>(setup.workdir / temporary_prefix);
  const os::Folder folder =
      temporary ? os::Folder{temporary->path()} : os::Folder{parent.folder}.child(id.job);
  // A command submits its jobs anew. Without one, the child goes on where it was stopped.
  const bool resumes = id.attempt > 1 && setup.command.empty();
  if (!resumes && !temporary) fs::remove_all(folder.path());
  fs::create_directories(folder.locks());
  if (resumes && temporary) {
    client::Client client{parent, client::Client::Waits::for_ever};
    copy_records(
        [&](const auto& name, auto offset) {
          return client.ask(GetRecords{id, name, offset});
        },
        [&](const RecordsPart& part) {
          if (!part.name.empty()) write_records(folder.path(), part);
        });
  }
  if (!exists(folder.settings()))
    os::write_file(folder.settings(), transport::encode(setup.choice));
  info.write(folder);

  int status = 1;
  try {
    status = Supervisor{setup, folder, signals}.run();
  } catch (const Error& error) {
    os::write_all(STDERR_FILENO, "rota: " + printable(error.what()) + "\n");
  }
  // Otherwise each ended child would keep 2M of the disk.
  folder.drop_reserve();
  info.ended = true;
  info.write(folder);
  if (temporary) {
    client::Client client{parent, client::Client::Waits::for_ever};
    client.on_absence([&] {
      os::write_all(
          STDERR_FILENO,
          "rota: waiting for the parent; if this job is killed first, its records stay in " +
              printable(folder.path().string()) + "\n");
    });
    copy_records(
        [&](const auto& name, auto offset) { return read_records(folder.path(), name, offset); },
        [&](const RecordsPart& part) {
          client.ask(PutRecords{id, part});
        });
  }
  return status;
}

int supervise_other_rank(const SupervisorSetup& setup) {
  const auto signals = os::catch_signals({SIGTERM, SIGCHLD});
  const os::TemporaryFolder folder{setup.workdir / temporary_prefix};
  const auto access_file = folder.path() / "access";
  const auto parent = setup.child_info.parent();
  // The worker waits until its access file is there.
  RestartingProcess worker{"worker", AfterSuccess::restart, [&] {
                             return start_slice_worker(setup, "--access=" + access_file.string(),
                                                       folder.path() / "log");
                           }};
  std::optional<client::Client> client;
  std::string known_access;
  Duration pause = 5ms;
  bool had_left = false;
  for (auto ask_at = os::awake_time(); worker.keep_running();) {
    // If the worker was dismissed, the child is about to end, so the parent is asked at once.
    const bool has_left = worker.restart_at() != endless;
    if (!std::exchange(had_left, has_left) && has_left) {
      ask_at = {};
      pause = 2ms;
    }
    if (os::awake_time() >= ask_at) {
      if (!client) client.emplace(parent, client::Client::Waits::for_ever);
      client->send(GetChildAccess{{setup.child_info.row.job, setup.child_info.row.attempt}});
      ask_at = endless;
    }
    std::array<pollfd, 1> watched{{{signals.get(), POLLIN}}};
    const auto reply = client->wait(
        watched, ask_at == endless ? endless : std::max(ask_at - os::awake_time(), Duration{}));
    if (watched[0].revents != 0 && os::take_signal(signals) == SIGTERM) worker.terminate();
    const auto* child = reply ? std::get_if<ChildAccess>(&*reply) : nullptr;
    if (child == nullptr) continue;

    if (child->ended) return 0;
    if (!child->file.empty() && std::exchange(known_access, child->file) != child->file)
      write_child_access(*child, parent, access_file);
    pause = std::min<Duration>(2 * pause, known_access.empty() || has_left ? 200ms : 5s);
    ask_at = os::awake_time() + pause;
  }
  return 0;
}

}  // namespace rota::actors
