#pragma once

#include "actors/journal/store.hpp"

namespace rota::actors {

/// Says which jobs and states a listing wants, and uses the journal's indexes to skip the jobs and
/// tasks that cannot match. It never skips a match, but the caller must still test each task.
class ListingFilter {
 public:
  ListingFilter(Store& store, const ListTasks& request);

  bool wants(State state) const { return wanted_states_.at(raw(state)); }
  bool wants(const Store::JobRow& job) const;
  /// Returns the first job from `from` on that may have a wanted state and name.
  std::optional<Store::JobRow> next_job(JobId from);
  /// Returns an id, from `from` on, before which every job has ended before the request's `since`.
  /// This costs a search for each day since then.
  JobId skip_old_jobs(JobId from);
  /// Returns the first of the job's tasks from `from` on that may have a wanted state.
  Position next_task(const Store::JobRow& job, Position from);

 private:
  /// Returns the first column of the statement's first row, or `past_all` if it has none.
  template <class... Values>
  JobId first_job(const char* sql, const Values&... values);
  JobId next_unfinished(JobId from);
  JobId next_with_state(JobId from);
  JobId next_with_name(JobId from);

  static constexpr JobId past_all{unlimited};

  Store& store_;
  const ListTasks& request_;
  std::array<bool, all_states.size()> wanted_states_{};
  bool wants_unfinished_ = false;
  std::vector<State> bad_states_;  ///< These are the wanted states of tasks that ended badly.
};

}  // namespace rota::actors
