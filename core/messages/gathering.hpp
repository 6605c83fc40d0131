// The barriers of an MPI program on several workers. Whoever starts its ranks on each asks the
// resource actor, as a client.
#pragma once

#include <map>
#include <string>

#include "core/model/ids.hpp"

namespace rota::inline messages {

using RankValues = std::map<std::string, std::string>;

/// Answered with `Gathered` once every node has reached the barrier that it awaits. A node always
/// has one under way, with all that it has to say, so a restarted instance needs nothing from
/// before.
struct Gather {
  AttemptId attempt{};
  std::uint32_t node = 0;
  std::uint32_t nodes = 0;
  std::uint64_t reached = 0;  ///< Barriers count from 1.
  std::uint64_t awaits = 0;
  RankValues values;  ///< All that its own ranks have put.
  ROTA_FIELDS(attempt, node, nodes, reached, awaits, values)
};

struct Gathered {
  RankValues values;
  ROTA_FIELDS(values)
};

}  // namespace rota::inline messages
