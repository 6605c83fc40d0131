// Each worker on the scheduler's machine holds a lock in the instance's folder while it lives. So a
// scheduler that starts can tell which of them have died, and need not wait for their timeout.
#pragma once

#include <vector>

#include "core/messages/journalling.hpp"
#include "os/folder.hpp"

namespace rota::daemon {

/// Returns the registered workers of the machine `host` that no longer hold their locks. At the
/// first start of a backup it returns them all, because they belong to the original.
std::vector<WorkerId> find_dead_workers(const os::Folder& folder, const Recovery& recovery,
                                        const std::string& host);

/// Removes the lock files of workers that are neither registered nor alive.
void remove_stale_worker_locks(const os::Folder& folder, const std::vector<WorkerInfo>& registered);

}  // namespace rota::daemon
