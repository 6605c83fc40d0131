// What this process may really use, as opposed to what the machine has.
#pragma once

#include <optional>

#include "core/worker/environment.hpp"
#include "os/fd.hpp"

namespace rota {

/// What a user states instead.
struct Declared {
  std::optional<std::string> name;
  std::optional<std::int64_t> cpus_milli;
  std::optional<std::int64_t> mem_bytes;
  std::optional<std::int64_t> gpus_milli;
  std::optional<std::int64_t> disk_bytes;
  Resources counts;
  std::map<std::string, std::string> labels;
  Path workdir;
};

Hardware detect_hardware(const Declared& declared);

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
