// The journal's list of the jobs that have ended badly without the user being told. A `rota wait`
// with no id covers them.
#pragma once

#include "actors/journal/store.hpp"

namespace rota::actors {

// These two need an open transaction.
void note_if_unreported(Store& store, const record::TasksEnded& ended);
/// Strikes off each job of which the targets cover every task that ended badly.
void remove_reported(Store& store, const Reported& reported);

/// Portions are left out, since the parent reports their tasks.
Unreported list_unreported(Store& store, const ListUnreported& request);

}  // namespace rota::actors
