// Rebuilds the queue's state from the journal: all that is unfinished when an epoch begins, and
// ended jobs when a request needs them again.
#pragma once

#include "actors/journal/store.hpp"

namespace rota::actors {

/// Reads all that the queue starts from, and durably begins the next epoch.
Recovery recover_queue(Store& store);
/// Adds the jobs that the lookup names. For a submission, it also says whether that is a repeat.
void fill_lookup(Store& store, Lookup& lookup);

}  // namespace rota::actors
