#pragma once

#include <vector>

#include "config/source.hpp"
#include "core/model/worker_info.hpp"

namespace rota::config {

/// The workers of a replay.
using Cluster = std::vector<WorkerInfo>;

/// Memory or disk that a worker of a replay does not state never runs short.
inline constexpr std::int64_t ample_bytes = std::int64_t{1} << 61U;

/// One worker with that many CPUs.
Cluster machine_of(std::int64_t procs);
/// `[[worker]]` tables, whose keys are the worker options, `labels` and `count`.
Cluster read_cluster(Source source);

}  // namespace rota::config
