#pragma once

#include "core/jobs/readiness.hpp"
#include "core/tree/tree.hpp"

namespace rota::queue {

/// Tells the policy and the resource actor which tasks may start.
/// Invariant: the resource actor hears of a task, and has its job's current program, before the
/// policy hears of it. No more of a job's tasks can run at once than its `-j` allows.
class Offers {
 public:
  Offers(jobs::JobTable& jobs, const jobs::WorkerTable& workers, jobs::Withdrawals& withdrawals,
         const jobs::Sizer& sizer, jobs::Readiness& readiness, const jobs::Phase& phase,
         const tree::Tree& tree)
      : jobs_(jobs),
        workers_(workers),
        withdrawals_(withdrawals),
        sizer_(sizer),
        readiness_(readiness),
        phase_(phase),
        tree_(tree) {}

  /// Offers the ready tasks of the jobs that are marked as offerable. It returns the time at which
  /// the next delayed job arrives.
  TimePoint make(TimePoint now, Outbox& out);
  /// Takes back the tasks that were offered beyond a `-j` which the workers could now exceed. It
  /// must be called before the resource actor may use any more CPUs.
  void restore_limits(Outbox& out);
  /// Lets the resource actor drop the programs of these jobs, which have left memory.
  void retire(const std::vector<JobId>& ids);

  void forget(JobId job) { offered_past_limit_.erase(job); }
  std::size_t job_entries() const { return offered_past_limit_.size(); }
  void check_invariants() const;

 private:
  void mark_arrivals_offerable(TimePoint now);
  bool could_exceed_its_limit(const jobs::Job& job) const;
  TaskSet choose_tasks(const jobs::Job& job, TimePoint now, Outbox& out);
  void add_offer(jobs::Job& job, TaskSet tasks, Offer& offer, Ready& ready);
  /// Moves the tasks that are to avoid some workers out of the entry, into entries of their own.
  void split_off_retries(Ready::Job& entry, const Offer::Job& offered, Ready& ready) const;

  jobs::JobTable& jobs_;
  const jobs::WorkerTable& workers_;
  jobs::Withdrawals& withdrawals_;
  const jobs::Sizer& sizer_;
  jobs::Readiness& readiness_;
  const jobs::Phase& phase_;
  const tree::Tree& tree_;
  std::set<std::pair<TimePoint, JobId>> delayed_;  ///< These jobs arrive at those times.
  /// These jobs were offered beyond their `-j`, because the workers could not run more than that
  /// anyway. Otherwise each task is offered only as another ends, which costs a round trip.
  std::set<JobId> offered_past_limit_;
  std::vector<JobId> retired_;
};

}  // namespace rota::queue
