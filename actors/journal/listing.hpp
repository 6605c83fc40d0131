// Answers questions about tasks from the journal alone, which has the waiting tasks as well as the
// ended ones. Each function throws `InputError` for an unknown id.
#pragma once

#include "actors/journal/store.hpp"

namespace rota::actors {

/// Counts the tasks that the request names, by their state.
Tally tally(Store& store, const Wait& request);
/// Returns one page of the listing. Its cost is bounded, however large the jobs are.
TaskList list_tasks(Store& store, const ListTasks& request);

/// A job, and those of its tasks that a reference names.
struct FoundJob {
  Store::JobRow row;
  TaskSet tasks;
};
FoundJob find_job(Store& store, const JobRef& ref);
TaskRow describe_task(Store& store, const Store::JobRow& job, Position position);

}  // namespace rota::actors
