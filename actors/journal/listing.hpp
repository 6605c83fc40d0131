// Answers about tasks, from the journal alone: it has the waiting ones as well as the ended.
// An unknown id is an `InputError`.
#pragma once

#include "actors/journal/store.hpp"

namespace rota::actors {

Tally tally(Store& store, const Wait& request);
/// One page, whose cost is bounded however large the jobs are.
TaskList list_tasks(Store& store, const ListTasks& request);

struct FoundJob {
  Store::JobRow row;
  TaskSet tasks;
};
FoundJob find_job(Store& store, const JobRef& ref);
TaskRow describe_task(Store& store, const Store::JobRow& job, Position position);

}  // namespace rota::actors
