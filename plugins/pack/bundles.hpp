#pragma once

#include "batches.hpp"

namespace rota::plugin {

/// For a batch that cannot all start: gives each worker in turn the set of tasks that keeps most of
/// it busy, by those weights. Counts what it starts off the items.
void start_bundles(Pass& pass, const Sizer& sizer, const Size& weights, Batch& batch);

}  // namespace rota::plugin
