// One workload under several presets, for `rota sim` and `rota report`.
#pragma once

#include "cli/json.hpp"
#include "config/options.hpp"
#include "core/sim/replay.hpp"

namespace rota {

/// From `--preset`, `--config` and `--set [PRESET:]K=V`; without a `--preset`, those in
/// `otherwise`.
std::vector<Settings> choose_presets(const Options& options, std::vector<std::string> otherwise);

/// With the installed plugins and a real stopwatch.
ReplaySetup usual_replay_setup();
/// Replays, and warns of whatever makes the figures less than they seem.
std::pair<ReplayRow, Replayed> replay_preset(const Workload& workload, std::int64_t skipped,
                                             const ReplaySetup& setup);

/// A row of presets' names, then a row for each figure, which begins with its label.
std::vector<std::vector<std::string>> comparison_table(const std::vector<ReplayRow>& rows);

}  // namespace rota
