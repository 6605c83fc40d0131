// One workload under several presets, for `rota sim` and `rota report`.
#pragma once

#include "cli/output/json.hpp"
#include "config/options.hpp"
#include "core/sim/replay.hpp"

namespace rota::daemon {

/// From `--preset`, `--config` and `--set [PRESET:]K=V`; without a `--preset`, those in
/// `otherwise`.
std::vector<Settings> choose_presets(const config::Options& options,
                                     std::vector<std::string> otherwise);

/// With the installed plugins and a real stopwatch.
sim::ReplaySetup usual_replay_setup();
/// Replays, and warns of whatever makes the figures less than they seem.
std::pair<cli::ReplayRow, sim::Replayed> replay_preset(const sim::Workload& workload,
                                                       std::int64_t skipped,
                                                       const sim::ReplaySetup& setup);

/// A row of presets' names, then a row for each figure, which begins with its label.
std::vector<std::vector<std::string>> comparison_table(const std::vector<cli::ReplayRow>& rows);

}  // namespace rota::daemon
