#pragma once

#include "core/policy/policy.hpp"
#include "core/sim/workload.hpp"

namespace rota::sim {

struct ReplaySetup {
  Settings settings;
  policy::PluginSource plugins;
  Duration until = endless;  ///< It stops after the pass at this time.
  /// Reads a real clock. Passes are timed by it, and nothing else depends on it.
  std::function<Duration()> stopwatch = [] { return Duration{}; };
  bool times_actors = false;  ///< For `Replayed::costs`.
};

struct Replayed {
  Schedule schedule;
  PolicyState policy;  ///< At the end.
  Counters counters;
  std::uint64_t passes = 0;
  Duration slowest_pass{};
  Costs costs;  ///< Only of the queue and schedule terms, and only `busy_ns`.
};

/// Runs the workload through the live queue, policy and resource machines, on a virtual clock. It
/// stands in for the client, the journal and the workers, which all take no time. Each instant has
/// its ends, then its arrivals, then one pass. Throws `InputError` for a job that the queue
/// refuses.
Replayed replay(const Workload& workload, const ReplaySetup& setup);

}  // namespace rota::sim
