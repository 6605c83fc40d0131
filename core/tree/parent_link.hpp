#pragma once

#include "core/jobs/withdrawals.hpp"
#include "core/jobs/worker_table.hpp"

namespace rota::tree {

/// Knows this instance's place in the tree, and plays its part as a child. It keeps the slice that
/// the parent has given it, and looks after the portions that the parent has sent. A portion is a
/// job like any other, except that what happens to it is also recorded for the parent to collect,
/// and that a task which is not to start here goes back to the parent.
/// Invariant: the slice is that of the latest `SetSlices` for this attempt of the child's job.
class ParentLink {
 public:
  /// `stored_slices` is the last message of that kind in the journal.
  ParentLink(Site site, const std::optional<SetSlices>& stored_slices, jobs::JobTable& jobs,
             jobs::Commits& commits, const jobs::WorkerTable& workers,
             jobs::Withdrawals& withdrawals, const jobs::Phase& phase);

  const Site& site() const { return site_; }
  /// Returns whether this instance is the root, or else is large enough for the request.
  bool has_room_for(const Request& request) const;
  /// Takes in a new size from the parent. It returns whether the size is newer than the last.
  bool on_set_slices(const Caller& caller, SetSlices&& slices);

  /// Notes whether a portion fits neither a child of this instance nor what the children leave.
  void set_unplaceable(JobId portion, bool is_unplaceable);
  /// Returns the tasks of a portion that are to go back to the parent unless they have started. It
  /// returns none for any other job.
  TaskSet unwanted(const jobs::Job& job) const;
  /// Ends the unwanted tasks as returned, after taking back any that are on offer.
  void give_back_unwanted(TimePoint now, Outbox& out);
  /// Adds to the open batch what that batch says of each portion, for the parent to collect.
  void record_news();

  void forget(JobId job) { unplaceable_.erase(job); }
  std::size_t job_entries() const { return unplaceable_.size(); }

 private:
  jobs::JobTable& jobs_;
  jobs::Commits& commits_;
  const jobs::WorkerTable& workers_;
  jobs::Withdrawals& withdrawals_;
  const jobs::Phase& phase_;
  Site site_;
  std::uint64_t latest_resize_serial_ = 0;
  std::set<JobId> unplaceable_;
};

}  // namespace rota::tree
