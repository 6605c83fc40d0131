// Replays one workload under several presets, for `rota sim` and `rota report`.
#pragma once

#include "cli/output/json.hpp"
#include "config/options.hpp"
#include "core/sim/replay.hpp"

namespace rota::daemon {

/// Returns the settings of each preset that `--preset` names, or else of each of `default_names`.
/// It applies `--config` and `--set [PRESET:]K=V` to them.
std::vector<Settings> choose_presets(const config::Options& options,
                                     std::vector<std::string> default_names);

/// Returns a setup that uses the installed plugins and a real stopwatch.
sim::ReplaySetup usual_replay_setup();
/// Replays the workload, and warns of whatever makes the figures misleading. `skipped` is the
/// number of jobs that the workload's reader left out.
std::pair<cli::ReplayRow, sim::Replayed> replay_preset(const sim::Workload& workload,
                                                       std::int64_t skipped,
                                                       const sim::ReplaySetup& setup);

/// Returns a table with a column for each preset. Its first row names the presets, and each further
/// row holds a label and one figure for each.
std::vector<std::vector<std::string>> comparison_table(const std::vector<cli::ReplayRow>& rows);

}  // namespace rota::daemon
