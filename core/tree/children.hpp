#pragma once

#include "core/jobs/running_attempts.hpp"
#include "core/tree/child_requests.hpp"

namespace rota::tree {

/// Describes one attempt of a child's job.
struct RunningChild {
  ChildId id;
  std::optional<AttemptId> attempt;  ///< It is unset once the attempt has ended.
  bool has_connected = false;
  /// In this epoch, the parent has collected the child's news to the end at least once.
  bool is_caught_up = false;
  bool is_asked_to_drain = false;

  bool is_running() const { return attempt.has_value(); }
};

/// Tracks the attempts of the jobs that are child instances, and tells the child router of them.
/// Invariant: a child is here while its attempt runs, and afterwards until it has accounted for all
/// the tasks that it was given. Its job is not offered again during that time.
class Children {
 public:
  Children(jobs::JobTable& jobs, const jobs::RunningAttempts& attempts, ChildRequests& requests)
      : jobs_(jobs), attempts_(attempts), requests_(requests) {}

  /// `is_recovered` says that an earlier epoch started the attempt.
  void on_started(const jobs::RunningAttempt& attempt, bool is_recovered);
  void on_ended(JobId child);
  /// Returns false if that attempt of the child is not known.
  bool on_connected(const ChildId& child);
  void on_caught_up(JobId child) { existing(children_, child).is_caught_up = true; }
  /// Keeps a child in the table that may have ended in an earlier epoch, since it has a portion.
  void expect_news_from(const ChildId& child);
  /// Forgets a child that has ended, and lets its job be offered again.
  void remove(JobId child);

  /// Sends a request to the child, or to its records if it has ended.
  void ask(const RunningChild& child, ToChild::Request request, AttemptId portion = {});
  /// Asks a running child once to finish its tasks and start no more.
  void ask_to_drain(JobId child);
  /// Returns a row for each unfinished child job. The caller fills in `resize_state`.
  std::vector<ChildRow> rows() const;
  /// Sends the rows to the child router, and returns true, if they differ from the last ones.
  bool announce(std::vector<ChildRow> rows, Outbox& out);

  const std::map<JobId, RunningChild>& all() const { return children_; }
  const RunningChild& at(JobId child) const { return existing(children_, child); }
  const RunningChild* find(JobId child) const;
  /// Returns null unless an attempt of the child is running.
  const RunningChild* find_running(JobId child) const;
  /// Returns the row of a running child's attempt, which says what the child holds.
  const AttemptRow& row_of(const RunningChild& child) const;
  /// Returns what a running child may use: no more than it is to have, nor than it holds.
  Request usable_by(const RunningChild& child) const;
  /// Returns the unfinished job that is the child of this name, if there is one.
  std::optional<JobId> find_by_name(const std::string& name) const;
  /// Returns the child's name, or its id if its job has left memory.
  std::string name_of(JobId child) const;

  void check_invariants() const;

 private:
  jobs::JobTable& jobs_;
  const jobs::RunningAttempts& attempts_;
  ChildRequests& requests_;
  std::map<JobId, RunningChild> children_;
  std::optional<std::vector<ChildRow>> announced_;
};

}  // namespace rota::tree
