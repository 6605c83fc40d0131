#pragma once

#include <map>
#include <optional>

#include "actors/journal/store.hpp"

namespace rota::actors {

/// Finds the task that is to blame when a dependency has cancelled another. It remembers its
/// answers, so it must not outlive a change to the journal.
class BrokenDependencies {
 public:
  explicit BrokenDependencies(Store& store) : store_(store) {}

  /// Follows the tasks that were themselves cancelled for a dependency, up to a bound. Returns
  /// nothing if the cause has been purged or retried.
  std::optional<BrokenBy> cause_of(const Store::JobRow& job, Position position);
  /// Does the same for the first cancelled task of a sweep, if a dependency has cancelled that.
  std::optional<BrokenBy> cause_of_first(const Store::JobRow& job);

  /// Returns how many jobs have been read since the last call.
  std::int64_t take_effort() { return std::exchange(jobs_read_, 0); }

 private:
  std::optional<BrokenBy> search(const Store::JobRow& job, Position position, int depth);
  std::optional<BrokenBy> examine(const Dependency& dependency, int depth);
  /// Returns the job's first task that has ended in that bad state.
  std::optional<Store::End> first_end(JobId job, State state);

  Store& store_;
  std::map<TaskId, std::optional<BrokenBy>> known_;
  std::int64_t jobs_read_ = 0;
};

}  // namespace rota::actors
