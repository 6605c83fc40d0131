// Sums up the replay of a tree, for `rota sim --tree`.
#pragma once

#include "cli/output/replay_json.hpp"
#include "config/workloads/workloads.hpp"
#include "core/sim/tree_replay.hpp"

namespace rota::daemon {

/// Returns a row for each instance, which covers its own jobs and those of its descendants. It
/// warns of whatever makes the figures misleading.
std::vector<cli::ReplayRow> tree_figures(const config::ReadWorkload& read, const sim::Tree& tree,
                                         const sim::ReplayedTree& replayed);

/// Returns a table that has a row of headings, and then a row for each instance.
std::vector<std::vector<std::string>> tree_table(const std::vector<cli::ReplayRow>& rows);

}  // namespace rota::daemon
