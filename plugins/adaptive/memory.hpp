#pragma once

#include <array>
#include <deque>
#include <rota/sizes.hpp>
#include <unordered_map>

namespace rota::plugin {

/// A run that is shorter than this counts as this long, as it does in the bounded slowdown.
inline constexpr double shortest_run_s = 10;

/// Describes how long a task may run, as weighted samples. All times are in seconds.
class Estimate {
 public:
  static constexpr std::size_t most_samples = 18;

  void add(double run_s, double weight);

  bool empty() const { return count_ == 0; }
  double mean() const { return run_s_ / weight_; }
  /// Returns how much each second of waiting adds to the task's expected slowdown.
  double urgency() const { return urgency_ / weight_; }
  /// Returns the mean time by which the task would outlast that length, with 0 where it would not.
  double mean_past(double length_s) const;
  /// Returns how long a task should run in all, given that it has run so long already.
  double total_after(double age_s) const;

 private:
  struct Sample {
    double run_s = 0;
    double weight = 0;
  };

  std::array<Sample, most_samples> samples_{};
  std::size_t count_ = 0;
  // These three are weighted sums over the samples.
  double weight_ = 0;
  double run_s_ = 0;
  double urgency_ = 0;
};

/// Remembers the last few runs of each category of each group, and of each group as a whole.
/// Invariant: it learns only from tasks that have ended by themselves or at their limits.
class Memory {
 public:
  /// Holds all that an estimate depends on. It outlasts the pass, which a `JobInfo` does not.
  struct Subject {
    std::uint64_t group = 0;
    std::uint64_t category = 0;  ///< This number differs between groups.
    std::uint32_t width = 0;     ///< Tasks with equal CPUs, GPUs and nodes have the same number.
    double limit_s = 0;          ///< This leaves the grace out, and is 0 without a limit.

    static Subject of(const JobInfo& job);
    double within_limit(double run_s) const {
      return limit_s > 0 ? std::min(run_s, limit_s) : run_s;
    }
  };

  void learn(const TaskEnd& end);
  /// Returns a number that changes whenever the subject's estimate does.
  std::uint64_t revision_of(const Subject& subject) const;
  /// Returns only what past runs say, which may be nothing.
  Estimate recall(const Subject& subject) const;
  /// Returns the past runs, with the chances that the task fails at once, and that it runs to its
  /// limit.
  Estimate estimate(const Subject& subject) const;

  std::string save() const;
  void restore(std::istream& text);

 private:
  struct Run {
    double run_s = 0;
    double limit_s = 0;
    std::uint32_t width = 0;
  };
  struct Runs {
    std::deque<Run> latest_first;
    std::uint64_t revision = 0;
  };

  /// Returns the runs of the subject's category, or else those of its group, or else null.
  const Runs* runs_for(const Subject& subject) const;
  void add(std::uint64_t key, const Run& run);
  void forget_oldest();

  std::unordered_map<std::uint64_t, Runs> runs_;
  std::uint64_t latest_revision_ = 0;
};

}  // namespace rota::plugin
