#include "daemon/own_worker.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::daemon {

OwnWorker::OwnWorker(const os::Folder& folder, const std::vector<std::string>& options, bool tied)
    : folder_(folder), options_(options), tied_(tied) {
  start();
}

// The lock file holds the worker's pid from its start until it leaves by itself. So a pid in a file
// that is not locked means a kill, even of a worker that is not this process's child.
void OwnWorker::note_departure(int lock) { std::ignore = ftruncate(lock, 0); }

bool OwnWorker::restart_if_killed() {
  using namespace std::chrono_literals;
  constexpr Duration shortest_pause = 4s;  // In which its keepers end their tasks.
  constexpr Duration longest_pause = 60s;
  if ((child_ && !has_ended()) || os::is_locked(folder_.own_worker_lock())) return false;
  if (os::try_read_file(folder_.own_worker_lock()).value_or("").empty()) return false;
  const auto now = os::steady_time();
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
  started_at_ = os::steady_time();
  std::vector<std::string> command{os::library_folder() / "rotad", "worker", "--dir",
                                   folder_.path()};
  command.insert(command.end(), options_.begin(), options_.end());
  os::Pipe lifeline;
  if (tied_) lifeline = os::make_pipe();
  command.emplace_back(tied_ ? "--child=private" : "--child=detached");
  // Not this process's stderr, which a worker that outlives it would hold open.
  const auto log = os::open_file(folder_.log(), O_WRONLY | O_CREAT | O_APPEND);
  // The worker inherits the lock, and so holds it for exactly as long as it lives.
  // Until the pid is known, 0 stands for it, so that nobody signals the last worker's.
  const auto write_pid = [&](pid_t pid) {
    const auto text = fmt::format("{:<10}", pid);
    std::ignore = pwrite(lock.get(), text.data(), text.size(), 0);
  };
  write_pid(0);
  child_.emplace(
      os::ChildSetup{command, {-1, log.get(), log.get(), lifeline.read.get(), lock.get()}});
  write_pid(child_->pid());
  lifeline_ = std::move(lifeline.write);
  return true;
}

OwnWorker::~OwnWorker() {
  if (child_ && !child_->poll()) child_->detach();
}

bool OwnWorker::has_ended() { return child_ && child_->poll(); }

}  // namespace rota::daemon
