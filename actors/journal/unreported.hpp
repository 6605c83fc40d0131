// The journal's list of the jobs that have ended badly without the user being told. A `rota wait`
// with no id reports them.
#pragma once

#include "actors/journal/store.hpp"

namespace rota::actors {

/// Adds the job to the list if these tasks ended badly. It needs an open transaction.
void note_if_unreported(Store& store, const record::TasksEnded& ended);
/// Removes each job whose bad tasks are all among the targets. It needs an open transaction.
void remove_reported(Store& store, const Reported& reported);

/// Returns the list. It leaves portions out, since the parent reports their tasks.
Unreported list_unreported(Store& store, const ListUnreported& request);

}  // namespace rota::actors
