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

}  // namespace rota::actors
