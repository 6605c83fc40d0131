#pragma once

#include "core/jobs/running_attempts.hpp"
#include "core/jobs/unique_numbers.hpp"
#include "core/tree/child_requests.hpp"

namespace rota::tree {

/// Describes a child whose scheduler is needed.
struct Child {
  ChildId id;
  std::uint64_t life = 0;            ///< See `ChildRow::life`.
  std::optional<AttemptId> attempt;  ///< This is set while the child's job runs.
  bool has_connected = false;
  /// In this epoch, the parent has collected the child's news to the end at least once.
  bool is_caught_up = false;
  /// The child's job or its one run has ended, and its scheduler is to stop.
  bool has_ended = false;
  bool has_exited = false;  ///< The scheduler has ended for good, so nothing can be asked of it.
  std::optional<TimePoint> borrows_until;

  bool is_running() const { return attempt.has_value(); }
  /// Says whether the child may start tasks.
  bool is_at_work() const { return is_running() && !has_exited; }
};

/// Holds the children whose schedulers are needed, and tells the child router and the resource
/// actor of them. `ChildLives` decides when each comes and goes.
/// Invariant: a child is here while its job runs, and while it has any portion.
class Children {
 public:
  Children(jobs::JobTable& jobs, const jobs::RunningAttempts& attempts,
           jobs::UniqueNumbers& numbers, ChildRequests& requests)
      : jobs_(jobs), attempts_(attempts), numbers_(numbers), requests_(requests) {}

  /// Adds a child, unless its job has one here already. `is_recovered` says that an earlier epoch
  /// may have given it portions.
  Child& add(const ChildId& id, bool is_recovered);
  /// Calls for a new scheduler in place of one that has exited.
  void revive(JobId child);
  /// Forgets a child that has ended, and lets its job be offered again.
  void remove(JobId child);
  /// Returns false if that child is not known.
  bool on_connected(const ChildId& child);
  void on_caught_up(JobId child) { at(child).is_caught_up = true; }

  void ask(const Child& child, ToChild::Request request, AttemptId portion = {});
  /// Drops the unanswered requests to the child, but for those that go with their portions.
  void stop_asking(JobId child);

  /// Returns a row for each of these children and each unfinished child job. The caller fills in
  /// `resize_state`.
  std::vector<ChildRow> rows() const;
  /// Sends the list, and returns true, if it differs from the last one.
  bool announce(messages::Children list, Outbox& out);

  const std::map<JobId, Child>& all() const { return children_; }
  const Child& at(JobId child) const { return existing(children_, child); }
  Child& at(JobId child) { return existing(children_, child); }
  const Child* find(JobId child) const;
  /// Returns null unless an attempt of the child is running.
  const Child* find_running(JobId child) const;
  /// Returns the row of a running child's attempt, which says what a fixed child holds.
  const AttemptRow& row_of(const Child& child) const;
  /// Returns when a running child reaches its time limit.
  TimePoint deadline_of(const Child& child) const;
  /// Returns the size that the child's job, which must be in memory, asks for.
  ChildSize size_of(JobId child) const;
  /// Returns what a running fixed child is to hold if its job asks for `asked`. Memory that is not
  /// stated stays in proportion to the CPUs.
  Request to_hold(const Child& child, Request asked) const;
  /// Returns what a running fixed child may use: no more than it is to have, nor than it holds.
  Request usable_by(const Child& child) const;
  /// Returns the unfinished job that is the child of this name, if there is one.
  std::optional<JobId> find_by_name(const std::string& name) const;
  /// Returns the child's name, or its id if its job has left memory.
  std::string name_of(JobId child) const;

  void check_invariants() const;

 private:
  ChildRow row_for(JobId id) const;

  jobs::JobTable& jobs_;
  const jobs::RunningAttempts& attempts_;
  jobs::UniqueNumbers& numbers_;
  ChildRequests& requests_;
  std::map<JobId, Child> children_;
  std::optional<messages::Children> announced_;
};

}  // namespace rota::tree
