#include "actors/tree/supervisor.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "actors/journal/store.hpp"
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

/// For a command that has stopped its own instance, and is about to end.
constexpr Duration command_patience = 2s;

/// Runs the child from its start until its scheduler has ended.
class Supervisor {
 public:
  Supervisor(const SupervisorSetup& setup, const os::Folder& folder, const os::Fd& signals)
      : setup_(setup),
        folder_(folder),
        signals_(signals),
        worker_("worker", Respawned::Zero::is_no_end,
                [this] {
                  return start_slice(setup_, "--dir=" + folder_.path().string(), folder_.log());
                }),
        scheduler_("scheduler", Respawned::Zero::is_the_end, [this] { return start_scheduler(); }),
        client_({folder.path(), {}}, client::Client::Waits::for_ever),
        watchdog_({folder.path(), {}}) {}

  int run() {
    if (!setup_.command.empty()) ask_at_ = {};
    while (!scheduler_.has_ended()) {
      if (!stopping_) worker_.has_ended();
      advance();
      const auto due = std::min({ask_at_, hurry_at_, worker_.restart_at(), watchdog_.look_at()});
      std::array<pollfd, 1> watched{{{signals_.get(), POLLIN}}};
      if (const auto reply = client_.wait(watched, std::max(due - os::steady_time(), Duration{})))
        on_reply(*reply);
      if (watched[0].revents != 0 && os::take_signal(signals_) == SIGTERM) stop();
    }
    return conclude();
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
    os::Child process{{command, {-1, -1, STDERR_FILENO, theirs.get()}}};
    theirs.close();
    if (std::string ready; os::read_some(ours.get(), ready, 1) != 1 && process.wait() <= 2)
      throw Error("the child's scheduler could not start");
    return process;
  }

  void advance() {
    if (watchdog_.barks()) {
      os::write_all(
          STDERR_FILENO,
          "rota: the child's scheduler has been silent for its worker-timeout; killing it\n");
      scheduler_.kill();
    }
    if (os::steady_time() >= hurry_at_) {
      hurry_at_ = endless;
      worker_.terminate();  // It is leaving already, so this kills its tasks.
    }
    if (stopping_) return;
    if (os::steady_time() >= ask_at_) {
      ask_at_ = endless;
      client_.send(ListWorkers{});
    }
    if (command_ && !command_status_) command_status_ = command_->poll();
    if (command_status_ && !std::exchange(awaits_end_, true))
      client_.send(Stop{StopMode::drain, true});
  }

  void on_reply(const Message& reply) {
    const auto* workers = std::get_if<WorkerList>(&reply);
    if (workers == nullptr || stopping_) return;
    if (std::ranges::count(workers->rows, "up", &WorkerList::Row::state) >=
        workers->due.value_or(setup_.birth.row.request.nodes)) {
      start_command();
    } else {
      pause_ = std::min<Duration>(pause_ + pause_ / 4, 200ms);
      ask_at_ = os::steady_time() + pause_;
    }
  }

  void start_command() {
    auto words = setup_.command;
    std::vector<std::string> variables{"ROTA_DIR=" + folder_.path().string()};
    for (char** entry = environ; *entry != nullptr; ++entry) {
      // It holds none of the child's slots, so it is none of its tasks.
      if (const std::string_view variable = *entry;
          !variable.starts_with("ROTA_DIR=") && !variable.starts_with("ROTA_JOB_ID="))
        variables.emplace_back(variable);
    }
    try {
      const auto path =
          words[0].find('/') != std::string::npos ? words[0] : os::find_program(words[0]);
      if (!path) throw Error("cannot run " + in_quotes(words[0]) + ": no such program on the PATH");
      words[0] = *path;
      command_.emplace(
          os::ChildSetup{words, {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}, variables});
    } catch (const Error& error) {
      os::write_all(STDERR_FILENO, "rota: " + printable(error.what()) + "\n");
      command_status_ = not_found;
    }
  }

  /// Half of the grace is for the child's tasks, and half for handing its records over.
  void stop() {
    if (std::exchange(stopping_, true)) return;
    ask_at_ = endless;
    hurry_at_ = os::steady_time() + setup_.birth.row.request.grace / 2;
    end_command();
    scheduler_.terminate();
    worker_.terminate();
  }

  void end_command() {
    if (command_ && !command_->poll()) kill(-command_->pid(), SIGTERM);
  }

  int conclude() {
    if (stopping_) return signal_exit_base + SIGTERM;
    if (setup_.command.empty()) return 0;
    if (command_ && os::wait_until([&] { return command_->poll().has_value(); }, command_patience))
      command_status_ = command_->poll();
    end_command();
    if (!command_status_) throw Error("the child was stopped before its command had ended");
    if (*command_status_ != 0) return *command_status_;
    const auto totals = Store{folder_.journal()}.meta().totals();
    auto tasks = totals.all;
    tasks.add(totals.borrowed, -1);  // What comes of those is the parent's business.
    const auto& path = setup_.birth.path;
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
  Respawned worker_;
  Respawned scheduler_;
  client::Client client_;
  Watchdog watchdog_;
  std::optional<os::Child> command_;
  std::optional<int> command_status_;

  Duration pause_ = 1ms;
  Duration ask_at_ =
      endless;  ///< Whether the workers have joined. By `steady_time`, like the next.
  Duration hurry_at_ = endless;
  bool awaits_end_ = false;
  bool stopping_ = false;
};

/// Calls `put` with each piece that `get` gives for the place after the piece before, the last too.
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
  auto birth = setup.birth;
  const ChildId id{birth.row.job, birth.row.attempt};
  const auto parent = birth.parent();
  // Beside its parent, it works in the folder in which its records will stay.
  const auto passing = parent.is_local() ? nullptr : std::make_unique<PassingFolder>(setup.workdir);
  const os::Folder folder =
      passing ? os::Folder{passing->path()} : os::Folder{parent.folder}.child(id.job);
  // A command submits its jobs anew. Without one, the child goes on where it was stopped.
  const bool resumes = id.attempt > 1 && setup.command.empty();
  if (!resumes && !passing) fs::remove_all(folder.path());
  fs::create_directories(folder.locks());
  if (resumes && passing) {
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
  birth.write(folder);

  int status = 1;
  try {
    status = Supervisor{setup, folder, signals}.run();
  } catch (const Error& error) {
    os::write_all(STDERR_FILENO, "rota: " + printable(error.what()) + "\n");
  }
  folder.drop_reserve();  // Or each ended child would keep 2M.
  birth.ended = true;
  birth.write(folder);
  if (passing) {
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

}  // namespace rota::actors
