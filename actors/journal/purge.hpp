// The journal's half of `rota purge`. It finds the jobs, the queue decides which of them may go,
// and then the journal erases those.
#pragma once

#include "actors/journal/store.hpp"
#include "os/folder.hpp"

namespace rota::actors {

/// Fills the lookup with the next page of the ended jobs that the request names.
void find_purgeable(Store& store, const os::Folder& folder, const Purge& request, Lookup& lookup);
/// Deletes the jobs' rows, and needs an open transaction. The room comes back only with `reclaim`.
void erase_jobs(Store& store, const record::Purged& purged);

}  // namespace rota::actors
