// These functions find the control group in which a worker's keepers make groups with a memory
// limit.
//
// In cgroup v2, a group that has processes cannot give its children the memory controller. So its
// processes first move into a leaf, where they are still under all of the group's limits.
#pragma once

#include "config/worker_options.hpp"

namespace rota::actors {

/// Returns this process's group for memory, or the group above if the process is in the leaf. The
/// path is empty if it has none.
Path own_memory_cgroup();

/// Returns the group that `--cgroup` names, or else this process's own, because any other would
/// take tasks out of this process's limits. The path is empty if no group can be used. It changes
/// nothing, and throws `InputError` if the declared group cannot be used.
Path find_memory_cgroup(const config::Declared& declared);

/// Does what `find_memory_cgroup` does, and also makes the group ready for use.
Path prepare_memory_cgroup(const config::Declared& declared);

/// Returns the name of the way in which a worker with that group, or with none, enforces `--mem`.
std::string memory_method_of(const Path& group);

}  // namespace rota::actors
