#pragma once

#include "core/jobs/readiness.hpp"
#include "core/tree/balancing.hpp"
#include "core/tree/portions.hpp"
#include "core/tree/spread_history.hpp"

namespace rota::tree {

/// Decides which child gets which tasks of the jobs with `--spread`. Those tasks bypass this
/// instance's policy and resource actor, since each child has its own.
/// Invariant: only ready tasks are spread, and jobs of higher priority get the
/// children's room first.
class Spreader {
 public:
  Spreader(jobs::JobTable& jobs, const jobs::Commits& commits, const jobs::WorkerTable& workers,
           jobs::Withdrawals& withdrawals, const jobs::Readiness& readiness,
           const jobs::Phase& phase, ParentLink& parent, const Children& children,
           Portions& portions, SpreadHistory& history)
      : jobs_(jobs),
        commits_(commits),
        workers_(workers),
        withdrawals_(withdrawals),
        readiness_(readiness),
        phase_(phase),
        parent_(parent),
        children_(children),
        portions_(portions),
        history_(history) {}

  /// Makes the next `advance` look at every spread job.
  void reconsider() { must_reconsider_ = true; }
  /// Hands out and recalls tasks, if anything may have changed. It returns when to call it again.
  TimePoint advance(TimePoint now, Outbox& out);

  /// Returns whether a child that runs, or is about to, is large enough for such a task. A child
  /// that has lately refused tasks of `job` does not count. For a new job, `job` is 0.
  bool has_child_for(const Request& request, JobId job, TimePoint now) const;
  /// Returns how many of a spread job's tasks may be offered or run on this instance's own workers.
  std::int64_t own_share(const jobs::Job& job, TimePoint now) const;
  /// Says why a task of a spread job waits. The reason is `none` if the task is for this instance's
  /// own workers.
  Explanation explain(const jobs::Job& job, Position position, TimePoint now) const;

 private:
  /// Maps each child that takes tasks to the thousandths of CPUs that earlier jobs have left it.
  using FreeCpus = std::map<JobId, std::int64_t>;

  /// Returns whether anything has changed since the last round, or the next one is due.
  bool take_reason_for_round(TimePoint now);
  std::vector<jobs::Job*> jobs_by_priority();
  FreeCpus cpus_of_children() const;
  /// Takes from `free_cpus` what the job's tasks fill. The children have `all_cpus` when idle.
  void spread(jobs::Job& job, const FreeCpus& all_cpus, FreeCpus& free_cpus, TimePoint now);
  std::int64_t stock_per_slot(const jobs::Job& job, std::span<const ChildLoad> loads,
                              TimePoint now) const;
  ChildLoad load_of(const jobs::Job& job, const Child& child, std::int64_t free_cpus,
                    TimePoint now) const;
  TaskSet ready_tasks(const jobs::Job& job) const;
  /// Tasks are spread one size at a time: the first for which there is a child.
  TasksOfOneSize size_to_spread(const jobs::Job& job) const;
  /// Returns how many such tasks a running child could run at once, with so many CPUs at most.
  std::int64_t slots_of(const Child& child, const Request& task, std::int64_t free_cpus,
                        TimePoint now) const;
  /// Returns what a fixed child has on the workers that the task's `--require` allows.
  Request usable_for(const Child& child, const Request& task) const;
  /// Returns how many such tasks fit in what the children leave of the workers.
  std::int64_t spare_slots(const Request& request) const;

  jobs::JobTable& jobs_;
  const jobs::Commits& commits_;
  const jobs::WorkerTable& workers_;
  jobs::Withdrawals& withdrawals_;
  const jobs::Readiness& readiness_;
  const jobs::Phase& phase_;
  ParentLink& parent_;
  const Children& children_;
  Portions& portions_;
  SpreadHistory& history_;
  bool must_reconsider_ = false;
  std::uint64_t withdrawals_seen_ = 0;
  TimePoint next_round_ = never;
  TimePoint last_round_{};
};

}  // namespace rota::tree
