// The control group in which a worker's keepers make groups with a memory limit.
//
// In cgroup v2, a group that has processes cannot give its children the memory controller. So its
// processes first move into a leaf, where they are still under all of the group's limits.
#pragma once

#include "config/worker_options.hpp"

namespace rota::actors {

/// This process's group for memory, or if it is in the leaf, the group above. Empty if it has none.
Path own_memory_cgroup();

/// The group that `--cgroup` names, or else this process's own: any other would take tasks out of
/// its limits. Empty if there is none that could be used. It changes nothing. Throws `InputError`
/// if the one that is declared will not do.
Path find_memory_cgroup(const config::Declared& declared);

/// Like `find_memory_cgroup`, but it also makes the group ready for use.
Path prepare_memory_cgroup(const config::Declared& declared);

/// How a worker with that group, or with none, enforces `--mem`.
std::string memory_method_of(const Path& group);

}  // namespace rota::actors
