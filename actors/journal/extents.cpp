#include "actors/journal/extents.hpp"

#include "actors/journal/schema.hpp"

namespace rota::actors {

void add_extent(std::vector<Packs::Extent>& extents, const Packs::Extent& extent) {
  if (!extents.empty() && extents.back().pack == extent.pack &&
      extents.back().start + extents.back().length == extent.start) {
    extents.back().length += extent.length;
  } else {
    extents.push_back(extent);
  }
}

ExtentsByPack used_extents(Database& database) {
  ExtentsByPack used;
  for (auto rows = database.query("SELECT pack, start, length FROM chunks WHERE length > 0 AND "
                                  "is_intact(checksum, " CHUNK_COLUMNS ") ORDER BY pack, start");
       rows.next();) {
    const Packs::Extent extent{rows.get<std::int64_t>(0), rows.get<std::int64_t>(1),
                               rows.get<std::int64_t>(2)};
    add_extent(used[extent.pack], extent);
  }
  return used;
}

}  // namespace rota::actors
