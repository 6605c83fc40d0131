// These messages serve the barriers of an MPI program on several workers. The starter of the ranks
// on each worker asks the resource actor, as a client.
#pragma once

#include <map>
#include <string>

#include "core/model/ids.hpp"

namespace rota::inline messages {

using RankValues = std::map<std::string, std::string>;

/// The answer comes once every node has reached the barrier that this node awaits. A node always
/// has one such request under way, with all that it has to say, so a restarted instance needs
/// nothing from before.
struct Gather {
  AttemptId attempt{};
  std::uint32_t node = 0;
  std::uint32_t nodes = 0;
  std::uint64_t reached = 0;  ///< Barriers count from 1.
  std::uint64_t awaits = 0;
  RankValues values;  ///< These are all the values that the node's own ranks have put.
  ROTA_FIELDS(attempt, node, nodes, reached, awaits, values)
};

struct Gathered {
  RankValues values;
  ROTA_FIELDS(values)
};

}  // namespace rota::inline messages
