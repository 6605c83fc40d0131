// Breaks the figures of a replay down by group or by size, for `rota sim --by`.
#pragma once

#include "cli/output/replay_json.hpp"
#include "core/sim/workload.hpp"

namespace rota::daemon {

/// Divides a workload's jobs into named parts.
class Breakdown {
 public:
  /// Throws `InputError` unless `by` is `group` or `size`.
  static void check(const std::string& by);
  Breakdown(const sim::Workload& workload, std::string by);

  std::vector<sim::Summary> summarise(const sim::Schedule& schedule) const;
  /// Returns a copy of the row for each part, with that part's figures.
  std::vector<cli::ReplayRow> rows_of(const cli::ReplayRow& all,
                                      const sim::Schedule& schedule) const;
  /// Returns a table with a line for each part under each variant. `rows` has what `rows_of` has
  /// given for each variant.
  std::vector<std::vector<std::string>> table(
      const std::vector<std::vector<cli::ReplayRow>>& rows) const;

 private:
  const sim::Workload& workload_;
  std::string by_;
  std::vector<std::string> names_;
  std::vector<std::size_t> part_of_job_;
};

}  // namespace rota::daemon
