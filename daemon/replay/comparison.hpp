// Replays one workload under several presets, for `rota sim` and `rota report`.
#pragma once

#include <span>

#include "cli/output/replay_json.hpp"
#include "core/sim/tree_replay.hpp"
#include "daemon/replay/variants.hpp"

namespace rota::daemon {

/// Returns a setup that uses the installed plugins and a real stopwatch.
sim::ReplaySetup usual_replay_setup();
/// Replays the workload. A plugin that calls `exit` fails the command.
sim::Replayed replay_guarded(const sim::Workload& workload, const sim::ReplaySetup& setup);
/// Replays the workload, and warns of whatever makes the figures misleading. `skipped` is the
/// number of jobs that the workload's reader left out.
std::pair<cli::ReplayRow, sim::Replayed> replay_preset(const sim::Workload& workload,
                                                       std::int64_t skipped, const Variant& variant,
                                                       sim::ReplaySetup setup);

/// Does the same as `replay_guarded` for a tree.
sim::ReplayedTree replay_tree_guarded(const sim::Workload& workload, const sim::Tree& tree,
                                      const sim::Destinations& destinations,
                                      const sim::ReplaySetup& setup);

// Each warning of these two begins with `subject`.
void warn_about_plugin(const cli::ReplayRow& row, const std::string& subject);
void warn_about_unstarted(const sim::Summary& summary, const sim::Schedule& schedule,
                          const std::string& subject);

// These return the cells that the table of presets and the table of a tree have in common.
std::string preset_cell(const cli::ReplayRow& row);
std::string length_cell(const cli::ReplayRow& row, double sim::Summary::*seconds);
std::string slowdown_cell(const cli::ReplayRow& row);
std::string cpu_use_cell(const cli::ReplayRow& row);
std::string gpu_use_cell(const cli::ReplayRow& row);

/// This follows the best value in a line of a table.
inline constexpr std::string_view best_mark = " *";
/// Marks the cell of the row with the lowest cost, and those that read the same, unless all do.
void mark_best(const std::vector<cli::ReplayRow>& rows,
               const std::function<double(const sim::Summary&)>& cost,
               std::span<std::string> cells);

/// Returns a table with a column for each preset. Its first row names the presets, and each further
/// row holds a label and one figure for each.
std::vector<std::vector<std::string>> comparison_table(const std::vector<cli::ReplayRow>& rows);

}  // namespace rota::daemon
