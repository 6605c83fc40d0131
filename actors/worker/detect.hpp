// What this process may really use, as opposed to what the machine has.
#pragma once

#include <optional>

#include "config/worker_options.hpp"
#include "core/worker/environment.hpp"
#include "os/fd.hpp"

namespace rota {

Hardware detect_hardware(const Declared& declared);

/// The control group in which groups with a memory limit can be made; empty if there is none. Only
/// this process's own is tried unasked, because any other would take tasks out of its limits.
/// Throws `InputError` if the one that is declared will not do.
Path find_memory_cgroup(const Declared& declared);

struct CgroupLimits {
  std::optional<std::int64_t> cpus_milli;
  std::optional<std::int64_t> mem_bytes;
};
/// The tightest limits of the groups in `membership`, which reads as /proc/self/cgroup does, and of
/// their ancestors. Versions 1 and 2 both count.
CgroupLimits read_cgroup_limits(std::string_view membership, const Path& mounts);

/// The GPUs that a value of CUDA_VISIBLE_DEVICES leaves visible.
std::vector<std::string> parse_visible_gpus(std::string_view list);

}  // namespace rota
