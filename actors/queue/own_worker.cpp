#include "actors/queue/own_worker.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "os/files.hpp"
#include "os/system.hpp"

namespace rota {

OwnWorker::OwnWorker(const Folder& folder, const std::vector<std::string>& options, bool tied) {
  const auto lock = try_lock(folder.own_worker_lock());
  if (!lock) return;
  std::vector<std::string> command{library_folder() / "rotad", "worker", "--dir", folder.path()};
  command.insert(command.end(), options.begin(), options.end());
  Pipe lifeline;
  if (tied) lifeline = make_pipe();
  command.emplace_back(tied ? "--child=private" : "--child=detached");
  // Not this process's stderr, which a worker that outlives it would hold open.
  const auto log = open_file(folder.log(), O_WRONLY | O_CREAT | O_APPEND);
  // The worker inherits the lock, and so holds it for exactly as long as it lives.
  std::ignore = ftruncate(lock.get(), 0);
  child_.emplace(ChildSetup{command, {-1, log.get(), log.get(), lifeline.read.get(), lock.get()}});
  write_all(lock.get(), std::to_string(child_->pid()));
  lifeline_ = std::move(lifeline.write);
}

OwnWorker::~OwnWorker() {
  if (child_ && !child_->poll()) child_->detach();
}

bool OwnWorker::has_ended() { return child_ && child_->poll(); }

}  // namespace rota
