#pragma once

#include <map>
#include <string>

#include "core/model/resources.hpp"

namespace rota::inline model {

/// Sums up what the attempts of one group have held, and how long its tasks have waited.
struct GroupUse {
  double cpu_s = 0;
  double gpu_s = 0;
  std::int64_t tasks = 0;  ///< So many tasks have started.
  double wait_s = 0;       ///< Those tasks have waited this long in all for their first start.

  void add_run(const Request& request, Duration length) {
    const auto node_s = in_seconds(std::max(length, Duration{})) * request.nodes;
    cpu_s += node_s * static_cast<double>(request.each.cpus_milli) / whole;
    gpu_s += node_s * static_cast<double>(request.each.gpus_milli) / whole;
  }
  void add_task(Duration wait) {
    ++tasks;
    wait_s += in_seconds(std::max(wait, Duration{}));
  }

  ROTA_FIELDS(cpu_s, gpu_s, tasks, wait_s)
};

using UseByGroup = std::map<std::string, GroupUse, std::less<>>;

}  // namespace rota::inline model
