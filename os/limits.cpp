#include "os/limits.hpp"

#include <sys/resource.h>

#include <algorithm>

namespace rota::os {

SoftLimits own_soft_limits() {
  SoftLimits limits;
  for (std::int32_t resource = 0; resource < RLIM_NLIMITS; ++resource) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) limits[resource] = limit.rlim_cur;
  }
  return limits;
}

void set_soft_limits(const SoftLimits& limits) {
  for (const auto& [resource, wanted] : limits) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0) continue;
    limit.rlim_cur = std::min<rlim_t>(wanted, limit.rlim_max);
    setrlimit(resource, &limit);
  }
}

}  // namespace rota::os
