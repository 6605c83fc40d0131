// Judges presets by a goal on one part of a workload, so that another part can test the choice.
#pragma once

#include <array>

#include "core/sim/summary.hpp"

namespace rota::sim {

enum class Goal : std::uint8_t { slowdown, wait, utilization, fairness };
inline constexpr std::array goal_names{"slowdown", "wait", "utilization", "fairness"};

/// Holds the two halves of a workload, each with half of its jobs.
struct Halves {
  Workload earlier;
  Workload later;  ///< Its jobs wait for none of the earlier ones.

  static Halves of(const Workload& workload);
};

/// Says how one schedule does at a goal.
class Score {
 public:
  Score(Goal goal, const Workload& workload, const Schedule& schedule);

  /// Returns the goal's figure. That of `fairness` is the geometric mean of the groups' mean
  /// bounded slowdowns, in which a group with one job counts as much as one with a million.
  double value() const { return value_; }
  const Summary& summary() const { return summary_; }
  /// Returns the fraction by which this beats the other score, which is negative if it is worse.
  double gain_over(const Score& other) const;
  /// Returns how large such a gain may be by chance.
  double noise_beside(const Score& other) const;

 private:
  Goal goal_;
  Summary summary_;
  double value_ = 0;
  std::vector<double> by_stretch_;  ///< These are the values of equal runs of jobs, in order.
  double longest_run_s_ = 0;
};

}  // namespace rota::sim
