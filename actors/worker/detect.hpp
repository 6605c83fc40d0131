// What this process may really use, as opposed to what the machine has.
#pragma once

#include <optional>

#include "actors/worker/gpu_detection.hpp"
#include "actors/worker/memory_cgroup.hpp"
#include "config/worker_options.hpp"
#include "core/worker/environment.hpp"
#include "os/fd.hpp"

namespace rota::actors {

/// `cgroup` is where the keepers may make control groups, or is empty.
worker::Hardware detect_hardware(const config::Declared& declared, const VisibleGpus& visible,
                                 const Path& cgroup);

struct CgroupLimits {
  std::optional<std::int64_t> cpus_milli;
  std::optional<std::int64_t> mem_bytes;
};
/// The tightest limits of the groups in `membership`, which reads as /proc/self/cgroup does, and of
/// their ancestors. Versions 1 and 2 both count.
CgroupLimits read_cgroup_limits(std::string_view membership, const Path& mounts);

}  // namespace rota::actors
