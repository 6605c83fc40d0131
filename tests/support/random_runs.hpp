// Makes random clusters and workloads, replays them, and puts the result in the checker's terms.
#pragma once

#include "core/sim/replay.hpp"
#include "tests/support/checker.hpp"
#include "tests/support/dice.hpp"
#include "tests/support/scenario.hpp"

namespace rota::test {

using Values = std::map<std::string, std::string>;
using Observer = std::function<void(policy::Planner&)>;

/// A higher priority may put a reservation off, and so may the end of a task that another must be
/// with. `promises_hold` leaves both out.
enum class Mix : std::uint8_t { everything, promises_hold };

/// Returns a workload without jobs, for a single worker that is named `one`.
sim::Workload on_one_worker(Resources capacity);
void add_job(sim::Workload& workload, Duration submit, const JobSketch& job, Duration runtime);

sim::Workload random_workload(Dice& dice, Mix mix);
/// Gives the workers labels and taints, and the jobs placement options.
void add_random_rules(Dice& dice, Mix mix, sim::Workload& workload);
Values random_values(Dice& dice, const std::string& preset);

/// Replays the workload. Its jobs must be in order of submission, so that their ids are their
/// places.
checker::Run run_of(const sim::Workload& workload, const std::string& preset, const Values& values,
                    const Observer& before_each_pass = {});
/// Replays a random workload with random parameters. Only even seeds have placement options.
checker::Run random_run(unsigned seed, const std::string& preset, Mix mix = Mix::everything,
                        const Observer& before_each_pass = {});

}  // namespace rota::test
