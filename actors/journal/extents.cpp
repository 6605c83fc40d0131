#include "actors/journal/extents.hpp"

#include "actors/journal/schema.hpp"

namespace rota::actors {

#define IS_IN_USE "length > 0 AND is_intact(checksum, " CHUNK_COLUMNS ")"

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
  for (auto rows = database.query("SELECT pack, start, length FROM chunks WHERE " IS_IN_USE
                                  " ORDER BY pack, start");
       rows.next();) {
    const Packs::Extent extent{rows.get<std::int64_t>(0), rows.get<std::int64_t>(1),
                               rows.get<std::int64_t>(2)};
    add_extent(used[extent.pack], extent);
  }
  return used;
}

std::vector<StoredChunk> ChunkScan::next(Database& database) {
  constexpr int chunks_in_a_step = 2'000;
  std::vector<StoredChunk> chunks;
  int count = 0;
  for (auto rows = database.query(
           "SELECT attempt, serial, pack, start, length, " IS_IN_USE
           " FROM chunks WHERE (attempt, serial) > (?, ?) ORDER BY attempt, serial LIMIT ?",
           last_.attempt, last_.serial, chunks_in_a_step);
       rows.next(); ++count) {
    const auto number = [&](int column) { return rows.get<std::int64_t>(column); };
    last_ = {
        .attempt = number(0), .serial = number(1), .extent = {number(2), number(3), number(4)}};
    if (rows.get<bool>(5)) chunks.push_back(last_);
  }
  is_done_ = count < chunks_in_a_step;
  return chunks;
}

}  // namespace rota::actors
