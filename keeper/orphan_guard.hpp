#pragma once

#include <map>
#include <vector>

#include "os/fd.hpp"

namespace rota::keeper {

/// Has the kernel kill a task's process groups when this process dies, however it dies. That covers
/// a worker and its keepers that are killed together, when nobody is left to clean up.
///
/// For each group it holds both ends of a socket pair, and each end is set to send SIGKILL to the
/// group when the other closes. The kernel remembers the group itself and not its number, so a
/// number that is used again is safe. Destroying this object kills the groups too.
class OrphanGuard {
 public:
  /// Guards the groups of these processes, and no others.
  void cover(const std::vector<pid_t>& processes);

 private:
  std::map<pid_t, std::pair<os::Fd, os::Fd>> groups_;
};

}  // namespace rota::keeper
