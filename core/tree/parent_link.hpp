#pragma once

#include "core/jobs/withdrawals.hpp"
#include "core/jobs/worker_table.hpp"
#include "core/messages/explaining.hpp"

namespace rota::tree {

/// Knows this instance's place in the tree, and plays its part as a child. It keeps the size that
/// the parent has given it, and looks after the portions that the parent has sent. A portion is a
/// job like any other, except that what happens to it is also recorded for the parent to collect,
/// and that a task which is not to start here goes back to the parent.
/// Invariant: no task of a portion starts in this epoch before the parent has said which portions
/// it still counts on.
class ParentLink {
 public:
  ParentLink(Site site, jobs::JobTable& jobs, const jobs::WorkerTable& workers,
             jobs::Withdrawals& withdrawals, const jobs::Phase& phase)
      : jobs_(jobs),
        workers_(workers),
        withdrawals_(withdrawals),
        phase_(phase),
        site_(std::move(site)) {}

  const Site& site() const { return site_; }
  /// Returns whether this instance is the root, or else is large enough for the request.
  bool has_room_for(const Request& request) const;
  /// Takes in a size from the parent, unless it is older than the last.
  void on_set_slices(const Caller& caller, SetSlices&& slices, Outbox& out);
  void on_job_recovered(const jobs::Job& job);
  void on_parent_wait(ParentWait wait) { wait_ = wait; }
  /// Lets an explanation from the policy name the parent, if that is what the task waits for.
  void blame_parent(const Request& task, Explanation& why, TimePoint now) const;

  /// Notes whether a portion fits neither a child of this instance nor what the children leave.
  void set_unplaceable(JobId portion, bool is_unplaceable);
  /// Returns the tasks of a portion that are to go back to the parent unless they have started. It
  /// returns none for any other job.
  TaskSet unwanted(const jobs::Job& job) const;
  /// Ends the unwanted tasks as returned, after taking back any that are on offer.
  void give_back_unwanted(TimePoint now, Outbox& out);
  /// Adds to the open batch what that batch says of each portion, for the parent to collect.
  void record_news();

  /// Returns the job's tasks that must not start, which include the unwanted ones.
  TaskSet withheld(const jobs::Job& job) const {
    return unconfirmed_.contains(job.id) ? job.all_tasks() : unwanted(job);
  }

  void forget(JobId job) {
    unplaceable_.erase(job);
    unconfirmed_.erase(job);
  }
  std::size_t job_entries() const { return unplaceable_.size() + unconfirmed_.size(); }

 private:
  jobs::JobTable& jobs_;
  const jobs::WorkerTable& workers_;
  jobs::Withdrawals& withdrawals_;
  const jobs::Phase& phase_;
  Site site_;
  std::uint64_t latest_resize_serial_ = 0;
  ParentWait wait_ = ParentWait::not_started;
  std::set<JobId> unplaceable_;
  /// These portions are from an earlier epoch, and the parent has not said that it counts on them.
  /// It has given them up if it has sent any size.
  std::set<JobId> unconfirmed_;
};

}  // namespace rota::tree
