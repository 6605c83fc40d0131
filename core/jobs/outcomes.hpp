#pragma once

#include "core/jobs/group_accounts.hpp"
#include "core/jobs/sizer.hpp"

namespace rota::jobs {

/// Decides what the end of an attempt means for its task: the task ends, or it waits to run again.
/// Every attempt ends here, whether it ran on this instance's workers, in a child or nowhere.
/// Invariant: a task that is to run again is offered only once the end of its attempt is durable.
class Outcomes {
 public:
  Outcomes(JobTable& jobs, Commits& commits, const WorkerTable& workers, Withdrawals& withdrawals,
           Sizer& sizer, GroupAccounts& groups)
      : jobs_(jobs),
        commits_(commits),
        workers_(workers),
        withdrawals_(withdrawals),
        sizer_(sizer),
        groups_(groups) {}

  /// Records the attempt's result, and moves its task out of the job's `running` set. `failed_on`
  /// is the worker on which the attempt failed first.
  void conclude(RunningAttempt&& attempt, const Result& result, std::optional<WorkerId> failed_on,
                TimePoint now, Outbox& out);
  /// Cancels the rest of a job in which a task has failed, if the job has `--fail-fast`.
  void fail_fast(Job& job, Outbox& out);

 private:
  /// If the task's inputs were too large for its worker and another could hold them, this makes
  /// the job ask for such a worker, and returns true.
  bool seek_larger_disk(Job& job, Position position, const Request& granted, const Result& result,
                        Outbox& out);
  /// Returns whether a worker's full disk has failed the task, and workers on which it has not
  /// failed could run it.
  bool may_evade_full_disk(const Job& job, Position position, const Result& result,
                           const History& history, TimePoint now) const;

  JobTable& jobs_;
  Commits& commits_;
  const WorkerTable& workers_;
  Withdrawals& withdrawals_;
  Sizer& sizer_;
  GroupAccounts& groups_;
};

}  // namespace rota::jobs
