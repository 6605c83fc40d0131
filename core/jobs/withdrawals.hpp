#pragma once

#include <deque>
#include <string_view>

#include "core/jobs/commits.hpp"
#include "core/jobs/phase.hpp"
#include "core/jobs/running_attempts.hpp"

namespace rota::jobs {

/// Gathers the tasks that one change takes back from the policy and the resource actor.
struct Withdrawal {
  Withdraw message;
  Verb verb = Verb::update;      ///< The queue's own changes count as updates, unless they cancel.
  std::optional<Caller> caller;  ///< This client gets `done` once the change holds and is durable.
  Done done;
  /// The tasks that still wait at the acknowledgement are cancelled then, and no others.
  bool cancels_waiting = false;
  bool is_filtered = false;  ///< This is as in `Control`.

  /// Adds the tasks to the message, and makes the offered ones among them idle again.
  void take_back(Job& job, const TaskSet& tasks);
  /// Takes back all the job's offered tasks, if it has any.
  void take_back_offered(Job& job);
  /// Adds a warning about the job to the reply, unless that has many already.
  void warn(JobId job, std::string_view text);
  /// Warns that the change does nothing to the job, unless only a filter has chosen that.
  void note_unchanged(JobId job, std::string_view why);
};

/// Holds the reply to a change that children have yet to hear of, because they have some tasks.
struct ReplyAwaitingChildren {
  Caller caller;
  Done done;
  std::set<JobId> jobs;
};

/// Takes tasks back from the policy and the resource actor, and finishes each change when the
/// resource actor has acknowledged it. From then on, no task can start against the change.
/// Invariant: each job's `open_withdrawals` counts its entries in the unacknowledged messages, and
/// those are in the order of their serial numbers.
class Withdrawals {
 public:
  Withdrawals(JobTable& jobs, Commits& commits, RunningAttempts& attempts, const Phase& phase)
      : jobs_(jobs), commits_(commits), attempts_(attempts), phase_(phase) {}

  /// Marks the unfinished ones of the tasks as being cancelled. The waiting ones end when the
  /// withdrawal is acknowledged, and the running ones when they have stopped.
  void cancel(Job& job, const TaskSet& tasks, Reason reason, Withdrawal& withdrawal);
  /// Gives the job new options, if they differ, and takes back its tasks to offer them with those.
  void change_options(Job& job, JobOptions options, Withdrawal& withdrawal);
  /// Returns a withdrawal that repeats every cancellation that has yet to finish.
  Withdrawal unfinished_cancellations() const;

  /// Sends the withdrawal. If it takes nothing back, its caller waits only for the open batch.
  void send(Withdrawal withdrawal, Outbox& out);
  /// Finishes every change up to its serial number. It returns the replies that must wait longer.
  std::vector<ReplyAwaitingChildren> on_withdrawn(const Withdrawn& news, TimePoint now);
  /// Forgets the jobs from `first` on, whose submissions have been retracted.
  void retract(JobId first);

  /// Offers and withdrawals share one sequence of serial numbers.
  Serial take_serial() { return ++latest_serial_; }
  Serial latest_serial() const { return latest_serial_; }
  bool are_all_acknowledged() const { return unacknowledged_.empty(); }
  /// Returns a number that grows whenever a withdrawal is sent or acknowledged.
  std::uint64_t revision() const { return revision_; }

  void check_invariants() const;

 private:
  void finish(Withdrawal& withdrawal, Job& job, const TaskSet& tasks, TimePoint now);
  /// Ends those of the tasks that are being cancelled, and are known not to have started.
  void end_cancelled(Job& job, const TaskSet& tasks, TimePoint now);

  JobTable& jobs_;
  Commits& commits_;
  RunningAttempts& attempts_;
  const Phase& phase_;
  std::deque<Withdrawal> unacknowledged_;
  std::map<JobId, TaskSet> unsettled_;  ///< A silent worker may have started these tasks.
  Serial latest_serial_ = 0;
  std::uint64_t revision_ = 0;
};

}  // namespace rota::jobs
