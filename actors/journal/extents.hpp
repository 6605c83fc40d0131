// Finds which parts of the packs are in use.
#pragma once

#include "actors/journal/database.hpp"
#include "actors/journal/packs.hpp"

namespace rota::actors {

using ExtentsByPack = std::map<std::int64_t, std::vector<Packs::Extent>>;

/// Appends the extent, or joins it to the last one if they touch. Joining matters because a hole
/// frees only the blocks that lie wholly within it.
void add_extent(std::vector<Packs::Extent>& extents, const Packs::Extent& extent);
/// Returns the extents that the journal's chunks refer to, in order within each pack.
ExtentsByPack used_extents(Database& database);

struct StoredChunk {
  std::int64_t attempt = 0;
  std::int64_t serial = 0;
  Packs::Extent extent;
};

/// Reads the chunks whose bytes are in use, a few at a time. Other transactions may come between.
class ChunkScan {
 public:
  std::vector<StoredChunk> next(Database& database);
  bool is_done() const { return is_done_; }

 private:
  StoredChunk last_{.attempt = -1};
  bool is_done_ = false;
};

}  // namespace rota::actors
