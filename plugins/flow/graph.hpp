// The flow problem of a wiring. A unit of flow is a task:
//
//   group ──▶ cell ──▶ sink     at a cost that rises with the load of the cell's workers
//   group ──▶ worker ──▶ sink   for a cell that is split; it then flows through its workers too
//   group ──▶ sink              it stays waiting, which costs the more the longer it has waited
//
// Starting a task outweighs waiting time, that outweighs preferences, and those outweigh load.
#pragma once

#include "wiring.hpp"

namespace rota::plugin {

struct Solution {
  struct Share {
    Route route;
    std::int64_t tasks = 0;
  };
  std::vector<Share> shares;
  std::int64_t placed = 0;
  std::int64_t left_waiting = 0;
  bool has_idle_room = false;  ///< Some cell could take more, or has no route to it.
  std::size_t arcs = 0;
  Duration solve_time{};
};

/// `first` is the first item of the batch.
Solution solve(const Wiring& wiring, const std::vector<Group>& groups, const Cells& cells,
               const Item& first, std::size_t most_arcs);

}  // namespace rota::plugin
