// Builds and solves the flow problem of a wiring. A unit of flow is a task:
//
//   group ──▶ cell ──▶ sink     The cost rises with the load of the cell's workers.
//   group ──▶ worker ──▶ sink   In a split cell, the cell's own flow takes this way too.
//   group ──▶ sink              The task stays waiting, which costs more the older it is.
//
// Starting a task outweighs waiting time, that outweighs preferences, and those outweigh load.
#pragma once

#include "wiring.hpp"

namespace rota::plugin {

struct Solution {
  /// So many tasks take this route.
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

/// An item's age is counted from its place behind `first`, which is the first of its priority.
Solution solve(const Wiring& wiring, const std::vector<Group>& groups, const Cells& cells,
               const Item& first, std::size_t most_arcs);

}  // namespace rota::plugin
