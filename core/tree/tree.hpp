#pragma once

#include "core/tree/child_lives.hpp"
#include "core/tree/collector.hpp"
#include "core/tree/delayed_replies.hpp"
#include "core/tree/resizer.hpp"
#include "core/tree/spreader.hpp"

namespace rota::tree {

/// Gives the queue its one way to everything about its parent, its children and `--spread`. It owns
/// the other classes of this folder, and passes each event to those that it concerns.
class Tree {
 public:
  Tree(Site site, jobs::JobTable& jobs, jobs::Commits& commits, const jobs::WorkerTable& workers,
       jobs::RunningAttempts& attempts, jobs::Dependants& dependants,
       jobs::Withdrawals& withdrawals, const jobs::Sizer& sizer, jobs::Outcomes& outcomes,
       const jobs::Readiness& readiness, jobs::UniqueNumbers& numbers, const jobs::Phase& phase);
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;

  // The queue asks these questions.

  const Site& site() const { return parent_.site(); }
  /// Says why a job with these options cannot be this instance's. The text is empty if it can.
  std::string check_job(const JobOptions& options) const;
  /// Returns the job's tasks that must not be offered here.
  TaskSet withheld(const jobs::Job& job) const;
  /// Returns the part that answers questions about spread jobs.
  const Spreader& spreader() const { return spreader_; }
  /// Returns a warning if the job could run only once a child has ended that has no time limit.
  std::string describe_blockage(const Request& request) const;
  void blame_parent(const Request& task, Explanation& why, TimePoint now) const {
    parent_.blame_parent(task, why, now);
  }
  /// Returns whether the folder of that child's job is needed for spread tasks.
  bool expects_news_from(JobId child) const { return portions_.are_any_with(child); }
  bool has_portions_in_children() const { return !portions_.empty(); }

  // The queue reports these events.

  /// `is_recovered` says that an earlier epoch started the attempt.
  void on_child_started(const jobs::RunningAttempt& attempt, bool is_recovered);
  /// Keeps the end of a child's attempt for `take_progress`, and returns false for any other.
  bool keep_end(const Progress::Ended& ended) { return lives_.keep_end(ended); }
  void on_child_ended(JobId child);
  void on_child_exited(const ChildExited& news, TimePoint now, Outbox& out) {
    lives_.on_exited(news, now, out);
  }
  /// Takes in what the resource actor says of the leases, of the children and of this instance.
  void on_lease_news(const Progress& progress);
  /// Has the children requeue or signal those of the running tasks that they have.
  void pass_on(const jobs::Job& job, const TaskSet& tasks, const Control& request) {
    portions_.pass_on(job, tasks, request);
  }
  void on_child_connected(const ChildId& child);
  /// `number` is that of the request which the child has answered.
  void on_child_answered(std::uint64_t number, FromChild&& answer, TimePoint now, Outbox& out);
  /// `backup_epoch` is that of `Recovery`.
  void on_job_recovered(jobs::Job& job, std::uint64_t backup_epoch, TimePoint now, Outbox& out);
  void on_workers_changed() { resizer_.on_workers_changed(); }
  void on_resize(const Caller& caller, const Resize& request, TimePoint now, Outbox& out) {
    resizer_.on_resize(caller, request, now, out);
  }
  void on_allocation_resized(AllocationResized&& news, Outbox& out) {
    resizer_.on_allocation_resized(std::move(news), out);
  }
  void on_set_slices(const Caller& caller, SetSlices&& slices, Outbox& out) {
    parent_.on_set_slices(caller, std::move(slices), out);
    spreader_.reconsider();
  }
  /// Notes that other tasks may be ready to spread, or must come back.
  void reconsider_spreading() { spreader_.reconsider(); }
  void delay_reply(jobs::ReplyAwaitingChildren reply, TimePoint now) {
    delayed_replies_.add(std::move(reply), now);
  }

  /// Returns the starts and ends of children's attempts that are due. It comes before `advance`.
  Progress take_progress(TimePoint now) { return lives_.take_progress(now); }
  /// Does all the work that the events have left. It returns when it must be called again.
  TimePoint advance(TimePoint now, Outbox& out);
  /// Must be called as a batch closes, after every record of an attempt has been added to it.
  void before_write() { parent_.record_news(); }

  /// Drops all that is kept for a job that has left memory.
  void forget(JobId job);
  std::size_t job_entries() const { return parent_.job_entries() + history_.job_entries(); }
  void check_invariants() const;

 private:
  void announce_children(Outbox& out);

  const jobs::WorkerTable& workers_;
  const jobs::Phase& phase_;

  // Each part refers only to those above it.
  ParentLink parent_;
  ChildRequests requests_;
  Children children_;
  SpreadHistory history_;
  Portions portions_;
  Resizer resizer_;
  Collector collector_;
  ChildLives lives_;
  DelayedReplies delayed_replies_;
  Spreader spreader_;
};

}  // namespace rota::tree
