// Deletes the rows of purged jobs. A job's own row goes at once, and so do the other rows of a
// small job. Those of a large one become a `Leftover`, which `Cleanup` works off. Each function
// needs an open transaction, unless it says otherwise.
#pragma once

#include "actors/journal/store.hpp"

namespace rota::actors {

/// A transaction must be short, and on a full disk it must fit the reserve.
inline constexpr std::int64_t most_tasks_erased_at_once = 250;

void erase_jobs(Store& store, const record::Purged& purged);
/// Deletes some of the leftovers' rows. Returns whether more are left. It opens a transaction if it
/// needs one.
bool erase_some_leftovers(Store& store);
/// Deletes all that is left over of one job's output. Call it before the job's tasks run again, or
/// their new output would go too.
void erase_leftover_of(Store& store, JobId job);

}  // namespace rota::actors
