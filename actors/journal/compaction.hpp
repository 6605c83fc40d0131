#pragma once

#include <functional>

#include "actors/journal/database.hpp"
#include "actors/journal/packs.hpp"

namespace rota::actors {

/// Gives back a pack's unused room where the file system cannot punch holes. It moves the chunks at
/// the pack's end elsewhere and cuts the file, a batch at a time, so it needs little free room.
///
/// A chunk is only ever copied to unused room, and `commit` makes its new place durable before the
/// old one is cut off, so a crash loses nothing. Call this between transactions.
void compact_pack(Database& database, Packs& packs, std::int64_t pack,
                  const std::function<void()>& commit);

}  // namespace rota::actors
