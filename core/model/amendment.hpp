// `rota retry` can give some of a job's tasks another size or environment than the rest have.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/resources.hpp"
#include "core/model/task_set.hpp"

namespace rota::inline model {

/// Holds what a task has in place of its job's own options.
struct TaskChanges {
  std::optional<std::int64_t> cpus_milli;
  std::optional<std::int64_t> gpus_milli;
  std::optional<std::int64_t> mem_bytes;
  std::optional<Duration> limit;
  std::vector<std::string> env;  ///< These `K=V` pairs follow those of the job.

  bool empty() const { return *this == TaskChanges{}; }
  /// Adds changes that were made later, which replace any earlier ones of the same kind.
  void add(const TaskChanges& later);
  Request applied_to(Request request) const;

  bool operator==(const TaskChanges&) const = default;
  ROTA_FIELDS(cpus_milli, gpus_milli, mem_bytes, limit, env)
};

/// Holds the changes of some of one job's tasks.
/// Invariant: no task is in two entries, and no two entries have equal changes.
struct Amendments {
  struct Entry {
    TaskSet tasks;
    TaskChanges changes;
    ROTA_FIELDS(tasks, changes)
  };
  static constexpr std::size_t most_entries = 1000;

  std::vector<Entry> entries;

  /// Returns null if the task has the job's own options.
  const Entry* find(Position position) const;
  /// Adds the changes to those that the tasks have already.
  void add(TaskSet tasks, const TaskChanges& changes);
  /// Drops the time limits or the amounts of memory, because the whole job has got a new one.
  void forget(bool limits, bool memory);

  ROTA_FIELDS(entries)

 private:
  void insert(Entry entry);
};

/// Holds those tasks of one job that have the same request.
struct TasksOfOneSize {
  Request request;
  TaskSet tasks;
};

/// Divides the tasks by their request. Those that have the job's own come first, even if there are
/// none.
std::vector<TasksOfOneSize> split_by_size(TaskSet tasks, const Request& own,
                                          const Amendments* amendments);

}  // namespace rota::inline model
