#pragma once

#include "core/jobs/outcomes.hpp"
#include "core/jobs/unique_numbers.hpp"

namespace rota::jobs {

/// Says which tasks are ready to start, here or in a child. A job's dependencies may make its
/// inputs, so for such a job this class also has the file server look for them, as each task
/// becomes ready in every other way.
/// Invariant: each job has at most one question to the file server open, and none of its tasks is
/// ready before its inputs have been found.
///
/// Each `withheld` parameter takes the tasks that the tree keeps from starting.
class Readiness {
 public:
  Readiness(JobTable& jobs, const Commits& commits, Outcomes& outcomes, UniqueNumbers& numbers)
      : jobs_(jobs), commits_(commits), outcomes_(outcomes), numbers_(numbers) {}

  /// Returns the idle tasks that may start. Unless `limit` is 0, it returns so few that at most
  /// that many tasks are offered, running or in children.
  TaskSet ready_tasks(const Job& job, std::uint32_t limit, const TaskSet& withheld) const;

  /// Asks the file server about the inputs of the next few tasks, if the job needs that.
  void look_for_inputs(const Job& job, const TaskSet& withheld, Outbox& out);
  /// Fails the tasks that lack an input. It returns false if the job was not awaiting an answer.
  bool on_inputs_found(Job& job, const InputsFound& answer, const TaskSet& withheld, TimePoint now,
                       Outbox& out);

  void forget(JobId job) { searches_.erase(job); }
  std::size_t job_entries() const { return searches_.size(); }
  void check_invariants() const;

 private:
  struct InputSearch {
    TaskSet asked;  ///< The open question is about these tasks.
    TaskSet found;
  };

  /// Returns the tasks that wait for nothing but their inputs, their job's `-j` and a place.
  TaskSet unhindered(const Job& job, const TaskSet& withheld) const;
  void fail_for_input(Job& job, Position position, std::string problem, TimePoint now, Outbox& out);

  JobTable& jobs_;
  const Commits& commits_;
  Outcomes& outcomes_;
  UniqueNumbers& numbers_;
  std::map<JobId, InputSearch> searches_;
};

}  // namespace rota::jobs
