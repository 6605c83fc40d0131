// Both start only what really fits, and count it off the items.
#pragma once

#include "graph.hpp"

namespace rota::plugin {

/// Returns how many tasks have started.
std::int64_t carry_out(Pass& pass, Solution solution, const std::vector<Group>& groups,
                       const Cells& cells);
/// One task at a time, each on the least loaded of the workers that it likes best.
void start_singly(Pass& pass, const Sizer& sizer, const std::vector<Item*>& items);

}  // namespace rota::plugin
