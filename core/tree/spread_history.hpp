#pragma once

#include <map>

#include "core/model/ids.hpp"
#include "core/model/time.hpp"

namespace rota::tree {

/// Remembers what has been learned while spreading each job: how long its tasks take, and how each
/// child has coped with them. None of it outlasts a restart.
/// Invariant: a child counts as crowded for twice as long each time, until it starts a task. So
/// tasks do not go back and forth between children that are all busy.
class SpreadHistory {
 public:
  /// Describes how one child has coped with one job.
  struct ChildRecord {
    TimePoint last_start{};
    TimePoint crowded_until{};
    std::int64_t room_while_crowded = 0;
    Duration next_backoff = std::chrono::seconds{1};
    bool has_refused = false;  ///< It gave tasks back unasked, and gets none while it is crowded.

    bool is_crowded(TimePoint now) const { return now < crowded_until; }
  };

  void on_task_started(JobId job, JobId child, TimePoint now);
  /// The task has run `levels` below this instance.
  void on_task_ended(JobId job, Duration run_time, std::int64_t levels = 1);
  /// Notes that a child must give back tasks that it has not started beside those `running`.
  void on_recalled(JobId job, JobId child, std::int64_t running, TimePoint now);
  /// Notes that a child has given tasks back unasked.
  void on_refused(JobId job, JobId child, TimePoint now);

  /// Returns 0 until a task of the job has ended in a child.
  Duration mean_run_time(JobId job) const;
  /// Returns how far below this instance the job's tasks have run, at most.
  std::int64_t levels(JobId job) const;
  ChildRecord record_of(JobId job, JobId child) const;

  void forget(JobId job) { jobs_.erase(job); }
  std::size_t job_entries() const { return jobs_.size(); }

 private:
  struct JobRecord {
    Duration mean_run_time{};
    std::int64_t levels = 1;
    std::map<JobId, ChildRecord> by_child;
  };

  std::map<JobId, JobRecord> jobs_;
};

}  // namespace rota::tree
