// `rota purge` in the journal. The queue has the last word between these two steps.
#pragma once

#include "actors/journal/store.hpp"

namespace rota::actors {

/// Fills in the next page of the ended jobs that the request names.
void find_purgeable(Store& store, const Purge& request, Lookup& lookup);
/// Needs an open transaction. The room comes back with `reclaim`.
void erase_jobs(Store& store, const record::Purged& purged);

}  // namespace rota::actors
