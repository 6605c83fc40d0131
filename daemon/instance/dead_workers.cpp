#include "daemon/instance/dead_workers.hpp"

#include <algorithm>

#include "os/files.hpp"

namespace rota::daemon {

std::vector<WorkerId> find_dead_workers(const os::Folder& folder, const Recovery& recovery,
                                        const std::string& host) {
  const bool is_restored = recovery.backup_epoch > 0 && recovery.epoch == recovery.backup_epoch + 1;
  std::vector<WorkerId> dead;
  for (const auto& worker : recovery.workers) {
    const auto lock = folder.worker_lock(worker.id);
    if (is_restored || (worker.host == host && exists(lock) && !os::is_locked(lock)))
      dead.push_back(worker.id);
  }
  return dead;
}

void remove_stale_worker_locks(const os::Folder& folder,
                               const std::vector<WorkerInfo>& registered) {
  for (const auto& entry : std::filesystem::directory_iterator{folder.locks()}) {
    const auto& lock = entry.path();
    if (!lock.filename().string().starts_with("worker-")) continue;
    const bool is_registered = std::ranges::any_of(registered, [&](const WorkerInfo& worker) {
      return folder.worker_lock(worker.id) == lock;
    });
    if (!is_registered && !os::is_locked(lock)) std::filesystem::remove(lock);
  }
}

}  // namespace rota::daemon
