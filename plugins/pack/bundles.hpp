#pragma once

#include <rota/batches.hpp>

namespace rota::plugin {

/// Gives each worker in turn a *bundle*: the set of tasks that keeps most of it busy, by those
/// weights. This is for a batch that cannot all start. Each start is taken off its item's count.
void start_bundles(Pass& pass, const Sizer& sizer, const Size& weights, Batch& batch);

}  // namespace rota::plugin
