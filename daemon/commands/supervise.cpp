// A worker runs `rotad supervise` around the command of `rota nest -- COMMAND`. It starts the
// command once the child has its workers, and ends once the child has run all that was submitted.

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "client/client.hpp"
#include "core/model/text.hpp"
#include "daemon/commands/commands.hpp"
#include "os/command.hpp"
#include "os/fd.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

namespace rota::daemon {
namespace {

using namespace std::chrono_literals;

/// A command gets this long to end, once somebody has stopped its instance.
constexpr Duration command_timeout = 2s;
constexpr Duration stop_check_interval = 500ms;

/// Names the child by way of its parent, which holds each request until the child has started.
client::Destination way_to_child() {
  auto child = client::Destination::from_environment();
  if (child.access_file) return child;
  return {.folder = child.folder.parent_path().parent_path(), .at = child.folder.filename()};
}

void await_workers(client::Client& child) {
  for (Duration pause = 1ms;; pause = std::min<Duration>(pause + pause / 4, 200ms)) {
    const auto workers = child.ask(ListWorkers{});
    if (workers.due &&
        std::ranges::count(workers.rows, "up", &WorkerList::Row::state) >= *workers.due)
      return;
    child.wait({}, pause);
  }
}

/// Returns nothing, and says why, if the command cannot be started.
std::optional<os::Child> launch(std::vector<std::string> words) {
  try {
    const auto path =
        words[0].find('/') != std::string::npos ? words[0] : os::find_program(words[0]);
    if (!path) throw Error("cannot run " + in_quotes(words[0]) + ": no such program on the PATH");
    words[0] = *path;
    return os::Child{
        {.command = words, .descriptors = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}}};
  } catch (const Error& error) {
    cli::complain(printable(error.what()));
    return std::nullopt;
  }
}

/// Runs the command, and returns its exit status.
int run_command(std::vector<std::string> words, client::Client& child) {
  const auto signals = os::catch_signals({SIGTERM, SIGCHLD});
  auto started = launch(std::move(words));
  if (!started) return not_found;
  auto& command = *started;
  auto check_at = os::awake_time() + stop_check_interval;
  while (!command.poll()) {
    std::array<pollfd, 1> watched{{{signals.get(), POLLIN}}};
    const auto reply = child.wait(
        watched, check_at == endless ? endless : std::max(check_at - os::awake_time(), Duration{}));
    // The command has had the same TERM, and has the job's grace.
    if (watched[0].revents != 0 && os::take_signal(signals) == SIGTERM) {
      command.wait();
      std::_Exit(signal_exit_base + SIGTERM);
    }
    if (os::awake_time() >= check_at) {
      child.send(GetStatus{});
      check_at = endless;
    }
    if (!reply) continue;
    check_at = os::awake_time() + stop_check_interval;
    if (std::get<Status>(*reply).phase == "stopped" &&
        !os::wait_until([&] { return command.poll().has_value(); }, command_timeout))
      throw Error("the child was stopped before its command had ended");
  }
  sigset_t term{};
  sigaddset(&term, SIGTERM);
  pthread_sigmask(SIG_UNBLOCK, &term, nullptr);
  return command.wait();
}

void check_that_all_went_well(const Status& status) {
  auto tasks = status.tasks;
  // The parent answers for the tasks of portions.
  tasks.add(status.in_portions, -1);
  const auto& path = status.site.path;
  if (const auto failures = tasks[State::failed] + tasks[State::timeout]; failures > 0)
    throw Error(fmt::format("{} of {} failed or timed out", counted(failures, "task"), path));
  if (tasks.unfinished() > 0)
    throw Error(fmt::format("{} was stopped with {} unfinished", path,
                            counted(tasks.unfinished(), "task")));
}

}  // namespace

int supervise_command(const cli::Invocation& call) {
  client::Client child{way_to_child(), client::Client::Waits::for_ever};
  await_workers(child);
  const auto status = run_command(call.operands, child);
  child.ask(Stop{.mode = StopMode::drain, .when_empty = true, .stays = true});
  if (status == 0) check_that_all_went_well(child.ask(GetStatus{}));
  return status;
}

}  // namespace rota::daemon
