#pragma once

#include "core/jobs/dependants.hpp"
#include "core/tree/tree.hpp"

namespace rota::queue {

/// Carries out `cancel`, `hold`, `release`, `update`, `retry`, `requeue` and `signal`.
/// Invariant: a request that names anything wrongly changes nothing. Any other is answered only
/// when the resource actor has taken it in, so that no task starts against it, and when it is
/// durable.
class Controls {
 public:
  Controls(jobs::JobTable& jobs, jobs::Commits& commits, const jobs::WorkerTable& workers,
           jobs::Dependants& dependants, jobs::Withdrawals& withdrawals, tree::Tree& tree)
      : jobs_(jobs),
        commits_(commits),
        workers_(workers),
        dependants_(dependants),
        withdrawals_(withdrawals),
        tree_(tree) {}

  /// Deals with the request, unless it needs jobs from the journal. In that case it returns the
  /// look-up, whose answer must go to `apply`.
  std::optional<Lookup> on_control(const Caller& caller, Control&& request, TimePoint now,
                                   Outbox& out);
  /// Deals with the request. `stored` has the jobs that the journal has sent for it, in order of
  /// id, and they must be in memory by now.
  void apply(const Caller& caller, const Control& request, const std::vector<StoredJob>& stored,
             TimePoint now, Outbox& out);

 private:
  /// Holds the tasks that one of a request's ids names.
  struct Selection {
    jobs::Job* job = nullptr;
    TaskSet tasks;
  };

  /// Returns the tasks that the request is to change, or why it may change none.
  std::variant<std::vector<Selection>, Failure> select(const Control& request,
                                                       const std::vector<StoredJob>& stored,
                                                       jobs::Withdrawal& withdrawal);
  std::optional<Failure> check(const Target& target, const Control& request,
                               const std::vector<StoredJob>& stored) const;
  std::optional<Failure> check_retry(const jobs::Job& job,
                                     const std::vector<StoredJob>& stored) const;
  void hold(jobs::Job& job, const TaskSet& tasks, jobs::Withdrawal& withdrawal);
  void release(jobs::Job& job, const TaskSet& tasks, jobs::Withdrawal& withdrawal);
  void update(jobs::Job& job, const Control& request, TimePoint now, jobs::Withdrawal& withdrawal);
  /// Requeues or signals those of the tasks that run.
  void reach_running(jobs::Job& job, const TaskSet& tasks, const Control& request,
                     jobs::Withdrawal& withdrawal);

  /// Retries the selected tasks, and the tasks that were cancelled for depending on them.
  void retry(const std::vector<Selection>& selections, const Control& request,
             const std::vector<StoredJob>& stored, TimePoint now, jobs::Withdrawal& withdrawal);
  /// Retries tasks that the request names, with its new options. It returns those that wait again.
  TaskSet retry_named(jobs::Job& job, const StoredJob& stored, const TaskSet& tasks,
                      const Control& request, jobs::Withdrawal& withdrawal);
  /// Makes unsuccessful tasks wait again, and returns them. Unless they are empty, `states` and
  /// `reason` choose the tasks by how they ended.
  TaskSet reopen(jobs::Job& job, const StoredJob& stored, const TaskSet& among,
                 const std::vector<State>& states, std::optional<Reason> reason);
  /// Blocks the tasks and reviews their dependencies anew. It returns those that are cancelled.
  TaskSet block_again(jobs::Job& job, const TaskSet& tasks, TimePoint now);

  jobs::JobTable& jobs_;
  jobs::Commits& commits_;
  const jobs::WorkerTable& workers_;
  jobs::Dependants& dependants_;
  jobs::Withdrawals& withdrawals_;
  tree::Tree& tree_;
};

}  // namespace rota::queue
