// These print the figures of replays as JSON. json.hpp has the rules for all JSON output.
#pragma once

#include "core/messages/switching.hpp"
#include "core/sim/summary.hpp"

namespace rota::cli {

/// Holds the figures of one preset's replay, or of one instance in the replay of a tree.
struct ReplayRow {
  struct InTree {
    std::string path;
    std::optional<Duration> longest_below_share;
    std::int64_t requeued = 0;
  };

  Settings asked;
  PolicyState policy;
  sim::Summary summary;
  std::int64_t skipped = 0;
  std::uint64_t passes = 0;
  Duration slowest_pass{};
  std::map<std::string, double> counters;
  std::optional<InTree> in_tree;
  std::string label;  ///< This is the preset's name, followed by any values of `--sweep`.
  /// With `--by`, this is its value, and `part` is the group or size unless the row covers all
  /// jobs.
  std::string by;
  std::optional<std::string> part;
};

/// Holds the answer of `rota preset recommend`.
struct Recommendation {
  /// Says how one choice has done at the goal, on the earlier part and on the later one.
  struct Trial {
    Settings settings;
    std::string label;
    double earlier = 0;
    double later = 0;
    double later_max_wait_s = 0;
  };

  std::string goal;
  Trial baseline;
  Trial best;        ///< This has done best on the earlier part.
  double gain = 0;   ///< On the later part, `best` beats the baseline by this fraction.
  double noise = 0;  ///< A gain or a loss up to this may be chance.
  std::size_t earlier_jobs = 0;
  std::size_t later_jobs = 0;
  Duration later_from{};
  std::string command;  ///< This switches to `best`. It is empty unless that is worth it.

  bool is_worth_a_switch() const { return gain > noise; }
  const Trial& recommended() const { return is_worth_a_switch() ? best : baseline; }
};

void print_json(const ReplayRow& row);
void print_json(const Recommendation& advice);

}  // namespace rota::cli
