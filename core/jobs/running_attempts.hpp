#pragma once

#include <unordered_map>

#include "core/jobs/job_table.hpp"

namespace rota::jobs {

struct RunningAttempt {
  TaskId task;
  AttemptRow row;
  TimePoint start{};  ///< `row.start` is this time on the wall clock as it is set at present.

  /// Returns whether it runs on this instance's own workers, and not in a descendant.
  bool runs_here() const { return row.instance.empty(); }
};

/// Holds the attempts that have started and not ended, here or in a child.
/// Invariant: each task in a job's `running` set has exactly one attempt here. No other has one.
class RunningAttempts {
 public:
  explicit RunningAttempts(JobTable& jobs) : jobs_(jobs) {}

  /// Moves a waiting task to its job's `running` set. The journal does not hear of the attempt
  /// before `mark_changed` is called for it.
  const RunningAttempt& add(Job& job, Position position, AttemptRow row);
  /// Writes each attempt's start again, after the wall clock has been set. So an attempt's start
  /// and end are by the same setting, and their difference is its true run time.
  void on_wall_clock_set();
  /// Removes an attempt, if it is present. The caller passes it on to `Outcomes::conclude`.
  std::optional<RunningAttempt> take(AttemptId id);
  /// Gives the running attempts of these jobs a new time limit.
  void set_limit(const std::set<JobId>& jobs, Duration limit);
  /// Replaces what a running attempt holds by what `granted` has, on the workers of those names.
  void resize(Attempt granted, std::vector<std::string> worker_names);

  const std::unordered_map<AttemptId, RunningAttempt>& all() const { return attempts_; }
  bool contains(AttemptId id) const { return attempts_.contains(id); }
  const RunningAttempt* find(AttemptId id) const;
  const RunningAttempt& at(AttemptId id) const { return existing(attempts_, id); }

  /// Has the attempt's row written by the next `record_changes`.
  void mark_changed(AttemptId id) { unrecorded_.push_back(id); }
  /// Adds the rows of new and changed attempts to the open batch. They wait for this call so that
  /// an attempt that ends within the same batch takes only one record.
  void record_changes();

  void check_invariants() const;

 private:
  JobTable& jobs_;
  std::unordered_map<AttemptId, RunningAttempt> attempts_;
  std::vector<AttemptId> unrecorded_;
};

}  // namespace rota::jobs
