#include "actors/queue/own_worker.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "os/files.hpp"
#include "os/system.hpp"

namespace rota {

OwnWorker::OwnWorker(const Folder& folder, const std::vector<std::string>& options, bool tied) {
  const auto lock = try_lock(folder.own_worker_lock());
  if (!lock) return;
  std::vector<std::string> command{library_folder() / "rotad", "worker", "--dir", folder.path()};
  command.insert(command.end(), options.begin(), options.end());
  Pipe lifeline;
  if (tied) {
    lifeline = make_pipe();
    command.emplace_back("--tied");
  }
  // Not this process's stderr, which a worker that outlives it would hold open.
  const auto log = open_file(folder.log(), O_WRONLY | O_CREAT | O_APPEND);
  // The worker inherits the lock, and so holds it for exactly as long as it lives.
  std::ignore = ftruncate(lock.get(), 0);
  child_.emplace(ChildSetup{command, {-1, log.get(), log.get(), lifeline.read.get(), lock.get()}});
  write_all(lock.get(), std::to_string(child_->pid()));
  lifeline_ = std::move(lifeline.write);
}

OwnWorker::~OwnWorker() {
  reap();
  if (child_) child_->detach();
}

void OwnWorker::reap() {
  if (child_) child_->poll();
}

void OwnWorker::end(const Folder& folder) {
  using namespace std::chrono_literals;
  const auto is_gone = [&] { return !is_locked(folder.own_worker_lock()); };
  // It has been dismissed, unless it had yet to join or is frozen.
  for (const auto& [patience, signal] : {std::pair{200ms, SIGTERM}, std::pair{5000ms, SIGKILL}}) {
    if (wait_until(is_gone, patience)) return;
    if (const auto pid = folder.own_worker()) kill(*pid, signal);
  }
  wait_until(is_gone, 5s);
}

}  // namespace rota
