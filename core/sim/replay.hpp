// The replay behind `rota sim`.
#pragma once

#include "core/policy/policy.hpp"
#include "core/sim/workload.hpp"

namespace rota::sim {

struct ReplaySetup {
  Settings settings;
  policy::PluginSource plugins;
  Duration until = endless;  ///< The replay stops after the pass at this time.
  /// Reads a real clock. Passes are timed by it, and only `delays_starts` lets it matter.
  std::function<Duration()> stopwatch = [] { return Duration{}; };
  bool times_actors = false;  ///< This makes the replay measure all of `Replayed::costs`.
  /// A pass takes its measured time on the virtual clock too. Its starts come at its end, and the
  /// next pass sees all that has happened meanwhile.
  bool delays_starts = false;
};

struct Replayed {
  Schedule schedule;
  PolicyState policy;  ///< This is the policy's state at the end.
  Counters counters;
  std::uint64_t passes = 0;
  Duration slowest_pass{};
  Costs costs;  ///< Only `busy_ns` is set, and only for the queue and schedule terms.

  /// Sets `passes` and `counters`, or else the fault of the plugin with that name.
  void take_figures_of(const rota::policy::Policy& machine, const std::string& plugin);
};

/// Runs the workload through the live queue, policy and resource machines, on a virtual clock. It
/// stands in for the client, the journal and the workers, which all take no time. At each instant
/// tasks end first, then jobs arrive, and then comes one pass. Throws `InputError` for a job that
/// the queue refuses.
Replayed replay(const Workload& workload, const ReplaySetup& setup);

}  // namespace rota::sim
