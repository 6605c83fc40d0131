#pragma once

#include <vector>

#include "config/source.hpp"
#include "core/model/worker_info.hpp"

namespace rota::config {

/// A cluster is the set of workers on which a workload is replayed.
using Cluster = std::vector<WorkerInfo>;

/// A worker of a replay that states no memory or no disk has this much, which never runs short.
inline constexpr std::int64_t ample_bytes = std::int64_t{1} << 61U;

/// Returns a cluster of one worker with that many CPUs.
Cluster machine_of(std::int64_t procs);
/// Reads a TOML file of `[[worker]]` tables. Their keys are the worker options, `labels`,
/// `resources`, `taints` and `count`.
Cluster read_cluster(Source source);

}  // namespace rota::config
