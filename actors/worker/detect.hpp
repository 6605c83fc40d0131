// These functions find what this process may really use, which can be less than the machine has.
#pragma once

#include <optional>

#include "actors/worker/gpu_detection.hpp"
#include "actors/worker/memory_cgroup.hpp"
#include "config/worker_options.hpp"
#include "core/worker/environment.hpp"
#include "os/fd.hpp"

namespace rota::actors {

/// Describes the worker. What the user has declared overrides what is detected. `cgroup` is where
/// the keepers may make control groups, and may be empty.
worker::Hardware detect_hardware(const config::Declared& declared, const VisibleGpus& visible,
                                 const Path& cgroup);

struct CgroupLimits {
  std::optional<std::int64_t> cpus_milli;
  std::optional<std::int64_t> mem_bytes;
};
/// Returns the tightest limits of the groups in `membership`, and of their ancestors. `membership`
/// has the format of /proc/self/cgroup. Both cgroup v1 and v2 count.
CgroupLimits read_cgroup_limits(std::string_view membership, const Path& mounts);

}  // namespace rota::actors
