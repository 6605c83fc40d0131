// Turns the file of `rota deploy` into the tree of a replay.
#pragma once

#include "core/sim/tree.hpp"
#include "core/sim/workload.hpp"
#include "daemon/nest/wanted_tree.hpp"

namespace rota::daemon {

/// Reads the file of `--tree`, and makes the checks of `rota deploy` that need no workers. Throws
/// `InputError`.
WantedInstance read_tree_to_replay(const config::Options& options);
/// Throws `InputError` if the top level promises more than the workers have.
void check_room_for_tree(const WantedInstance& top, const std::vector<WorkerInfo>& workers);
sim::Tree replay_tree_of(const WantedInstance& top);

}  // namespace rota::daemon
