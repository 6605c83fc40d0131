// Starts the tasks of a batch. Both functions start only what really fits, and take each task that
// they start off its item's count.
#pragma once

#include "graph.hpp"

namespace rota::plugin {

/// Starts the tasks where the solution puts them, and returns how many have started.
std::int64_t carry_out(Pass& pass, Solution solution, const std::vector<Group>& groups,
                       const Cells& cells);
/// Starts one task at a time, each on the least loaded of the workers that it likes best.
void start_singly(Pass& pass, const Sizer& sizer, const std::vector<Worker>& workers,
                  const std::vector<Item*>& items);

}  // namespace rota::plugin
