#pragma once

#include "core/jobs/sizer.hpp"
#include "core/tree/children.hpp"
#include "core/tree/parent_link.hpp"

namespace rota::tree {

/// Holds what the parent knows of a `Portion` beyond what it journals.
struct PortionState {
  JobId job{};
  /// These are the tasks' positions in the spread job, in the order that they have in the portion.
  std::vector<Position> positions;
  /// The portion is sent once this batch is durable. It is 0 for a portion of an earlier epoch.
  Batch batch = 0;
  /// No task of the portion has started before this. After a restart, it is the job's submission.
  TimePoint assigned_at{};
  bool is_sent = false;
  TimePoint accepted_at = never;
  Shared<JobOptions> options_in_child;  ///< It is null if they are not known.
  TaskSet wanted_back;                  ///< Another child has room for these tasks.
  TimePoint wanted_back_at{};
  TaskSet recalled;   ///< The child has been asked to give these tasks back.
  TaskSet cancelled;  ///< The child has been asked to cancel these tasks.
};

/// Makes the portions of spread jobs, and tells each child what it must know about its portions.
/// Invariant: a portion is durable before its child hears of it, and each of its tasks stays the
/// child's until the child has said what came of it, or has ended. So no task is ever with two
/// children.
class Portions {
 public:
  Portions(jobs::JobTable& jobs, jobs::Commits& commits, const jobs::Sizer& sizer,
           jobs::UniqueNumbers& numbers, const jobs::Phase& phase, const ParentLink& parent,
           ChildRequests& requests, Children& children)
      : jobs_(jobs),
        commits_(commits),
        sizer_(sizer),
        numbers_(numbers),
        phase_(phase),
        parent_(parent),
        requests_(requests),
        children_(children) {}

  /// Gives the tasks to the child, as one or more new portions.
  void assign(jobs::Job& job, const ChildId& child, TaskSet tasks, TimePoint now);
  /// Takes in the portions that an earlier epoch has made of the job.
  void restore(jobs::Job& job, TimePoint now);
  /// Chooses up to `count` waiting tasks that the child is to give back.
  void want_back(const jobs::Job& job, JobId child, std::int64_t count, TimePoint now);
  /// Tells the children whatever they have yet to hear about the job's portions.
  void instruct_children(const jobs::Job& job);
  /// Sends the request's verb and signal to each child that has some of the tasks.
  void pass_on(const jobs::Job& job, const TaskSet& tasks, const Control& request);
  /// Notes the id that the portion has in its child. It returns whether that is news.
  bool on_accepted(AttemptId id, JobId id_in_child, TimePoint now);
  /// Forgets the job's portions that have no open task left.
  void drop_closed(jobs::Job& job);

  /// Returns null if the portion has been dropped.
  Portion* find(AttemptId id);
  const PortionState& state_of(AttemptId id) const { return existing(states_, id); }
  bool empty() const { return states_.empty(); }
  bool are_any_with(JobId child) const { return count_by_child_.contains(child); }
  std::vector<AttemptId> with(JobId child) const;
  /// Returns whether a portion has become durable and has yet to be sent.
  bool are_any_ready_to_send() const;
  /// Returns whether some child has yet to get or to answer a request about these jobs.
  bool await_a_child(const std::set<JobId>& jobs) const;

  void check_invariants() const;

 private:
  PortionState& add_state(const jobs::Job& job, const Portion& portion, Batch batch);
  Submit submission_of(const jobs::Job& job, const Portion& portion, bool is_repeat) const;
  /// Passes on cancellations, recalls and new options for a portion that the child has accepted.
  void send_changes(const jobs::Job& job, const Portion& portion, PortionState& state,
                    const Child& child);

  jobs::JobTable& jobs_;
  jobs::Commits& commits_;
  const jobs::Sizer& sizer_;
  jobs::UniqueNumbers& numbers_;
  const jobs::Phase& phase_;
  const ParentLink& parent_;
  ChildRequests& requests_;
  Children& children_;
  std::map<AttemptId, PortionState> states_;
  std::map<JobId, std::size_t> count_by_child_;  ///< A child without portions has no entry.
};

}  // namespace rota::tree
