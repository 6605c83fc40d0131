#pragma once

#include <map>
#include <optional>

#include "core/jobs/commits.hpp"
#include "core/jobs/phase.hpp"
#include "core/jobs/readiness.hpp"
#include "core/jobs/withdrawals.hpp"
#include "core/tree/children.hpp"
#include "core/tree/collector.hpp"

namespace rota::tree {

/// Decides when each child's scheduler is needed, and when the job of an elastic child runs.
///
/// A child without a command has a scheduler from its submission until its job has ended. One with
/// a command has a new scheduler for each attempt. Either is stopped before it is let go.
///
/// An elastic child without a command needs nothing of any worker. So this class starts and ends
/// its attempts, and reports them as the resource actor reports any other.
///
/// Invariant: a child's attempt ends only after all its leases have.
class ChildLives {
 public:
  ChildLives(jobs::JobTable& jobs, jobs::Commits& commits, jobs::RunningAttempts& attempts,
             jobs::Withdrawals& withdrawals, const jobs::Readiness& readiness,
             jobs::UniqueNumbers& numbers, const jobs::Phase& phase, Children& children,
             Collector& collector)
      : jobs_(jobs),
        commits_(commits),
        attempts_(attempts),
        withdrawals_(withdrawals),
        readiness_(readiness),
        numbers_(numbers),
        phase_(phase),
        children_(children),
        collector_(collector) {}

  /// `is_recovered` says that an earlier epoch started the attempt.
  void on_started(const jobs::RunningAttempt& attempt, bool is_recovered);
  /// Keeps the end of a child's attempt, until `take_progress` gives it back. Returns false if it
  /// is the end of any other attempt.
  bool keep_end(const Progress::Ended& ended);
  void on_ended(JobId id);
  /// A scheduler that has restarted has forgotten that it was asked to drain.
  void on_connected(JobId child) { lives_[child].is_asked_to_drain = lives_[child].has_drained; }
  void on_borrowers(const std::vector<JobId>& borrowers);
  void on_exited(const ChildExited& news, TimePoint now, Outbox& out);
  /// Takes in the child's answer to a `Stop`.
  void on_halted(JobId id, const Stop& request, Outbox& out);

  /// Returns whether the child's job must not be offered to the policy.
  bool withholds(const jobs::Job& job) const;
  /// Returns the starts and ends of children's attempts that are due.
  Progress take_progress(TimePoint now);
  /// Adds, stops and removes children. Returns when to call it again.
  TimePoint advance(TimePoint now, Outbox& out);

 private:
  struct Life {
    Batch started_in = 0;  ///< An elastic child borrows only once this batch is durable.
    /// The resource actor has been told that the child borrows, and has yet to confirm that.
    bool awaits_listing = false;
    bool is_asked_to_drain = false;
    bool has_drained = false;
    bool is_asked_to_stop = false;
    bool has_stopped = false;
    std::optional<Progress::Ended> end;  ///< The attempt has ended, but leases may be left.
    std::optional<Result> verdict;  ///< The scheduler has exited, which ends the job like this.
    std::optional<AttemptId> stopped_attempt;  ///< This was stopped because of the verdict.
    bool may_have_news = false;  ///< It exited in good order, so its journal can be read.
  };

  bool is_durable(JobId job) const;
  bool may_have_leases(const Child& child, const Life& life) const;
  /// Returns the end of an attempt without parts, if it is due.
  std::optional<Result> end_of(const Child& child, const Life& life, TimePoint now) const;
  bool may_start_here(const jobs::Job& job, const Life& life, TimePoint now) const;
  void add_lasting_children();
  void stop_job(const Child& child, Life& life, Outbox& out);
  TimePoint advance_running(Child& child, Life& life, TimePoint now);
  /// Takes the next step with a child that has ended, and returns whether it can be removed.
  bool wind_up(Child& child, Life& life, TimePoint now, Outbox& out);

  jobs::JobTable& jobs_;
  jobs::Commits& commits_;
  jobs::RunningAttempts& attempts_;
  jobs::Withdrawals& withdrawals_;
  const jobs::Readiness& readiness_;
  jobs::UniqueNumbers& numbers_;
  const jobs::Phase& phase_;
  Children& children_;
  Collector& collector_;

  std::map<JobId, Life> lives_;
  /// These children have elastic leases. It is unset until the resource actor knows.
  std::optional<std::vector<JobId>> borrowers_;
};

}  // namespace rota::tree
