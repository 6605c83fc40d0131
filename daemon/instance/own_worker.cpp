#include "daemon/instance/own_worker.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::daemon {

OwnWorker::OwnWorker(const os::Folder& folder, const std::vector<std::string>& options,
                     bool ends_with_scheduler)
    : folder_(folder), options_(options), ends_with_scheduler_(ends_with_scheduler) {
  start();
}

// The lock file holds the worker's pid from its start until it leaves by itself. So a pid in a file
// that is not locked shows that the worker was killed, even if it was not this process's child.
void OwnWorker::note_departure(int lock) { std::ignore = ftruncate(lock, 0); }

bool OwnWorker::restart_if_killed() {
  using namespace std::chrono_literals;
  // The keepers of the dead worker end their tasks during the shortest pause.
  constexpr Duration shortest_pause = 4s;
  constexpr Duration longest_pause = 60s;
  const bool is_alive = (child_ && !has_ended()) || os::is_locked(folder_.own_worker_lock());
  if (is_alive) return false;
  const bool left_by_itself = os::try_read_file(folder_.own_worker_lock()).value_or("").empty();
  if (left_by_itself) return false;
  const auto now = os::awake_time();
  if (!restart_at_) {
    const bool died_young = now - started_at_ < longest_pause;
    pause_ = std::clamp(died_young ? 2 * pause_ : Duration{}, shortest_pause, longest_pause);
    restart_at_ = now + pause_;
  }
  if (now < restart_at_) return false;
  restart_at_.reset();
  return start();
}

bool OwnWorker::start() {
  const auto lock = os::try_lock(folder_.own_worker_lock());
  if (!lock) return false;
  started_at_ = os::awake_time();
  std::vector<std::string> command{os::library_folder() / "rotad", "worker", "--dir",
                                   folder_.path()};
  command.insert(command.end(), options_.begin(), options_.end());
  os::Pipe lifeline;
  if (ends_with_scheduler_) lifeline = os::make_pipe();
  command.emplace_back(ends_with_scheduler_ ? "--child=private" : "--child=detached");
  // The worker writes to the log. It would hold this process's stderr open if it outlived this
  // process.
  const auto log = os::open_file(folder_.log(), O_WRONLY | O_CREAT | O_APPEND);
  const auto write_pid = [&](pid_t pid) {
    const auto text = fmt::format("{:<10}", pid);
    std::ignore = pwrite(lock.get(), text.data(), text.size(), 0);
  };
  // The file holds 0 until the new pid is known, so that nobody signals the last worker's pid.
  write_pid(0);
  // The worker inherits the lock, and so holds it for exactly as long as it lives.
  child_.emplace(
      os::ChildSetup{.command = command,
                     .descriptors = {-1, log.get(), log.get(), lifeline.read.get(), lock.get()}});
  write_pid(child_->pid());
  lifeline_ = std::move(lifeline.write);
  return true;
}

OwnWorker::~OwnWorker() {
  if (child_ && !child_->poll()) child_->detach();
}

bool OwnWorker::has_ended() { return child_ && child_->poll(); }

}  // namespace rota::daemon
