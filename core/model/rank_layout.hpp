#pragma once

#include <algorithm>
#include <cstdint>

namespace rota::inline model {

/// Says how an MPI program's ranks lie on its nodes. They lie in blocks, and the larger blocks come
/// first.
struct RankLayout {
  std::uint32_t ranks = 1;
  std::uint32_t nodes = 1;

  std::uint32_t count_on(std::uint32_t node) const {
    return ranks / nodes + (node < ranks % nodes ? 1 : 0);
  }
  std::uint32_t first_on(std::uint32_t node) const {
    return ranks / nodes * node + std::min(node, ranks % nodes);
  }
};

}  // namespace rota::inline model
