#pragma once

#include <functional>

#include "actors/journal/extents.hpp"

namespace rota::actors {

/// Gives back a pack's unused room where the file system cannot punch holes. It moves the chunks at
/// the pack's end elsewhere and cuts the file, a batch at a time, so it needs little free room. New
/// output goes to a later pack meanwhile.
///
/// A chunk is only ever copied to unused room, and its new place is durable before the old one is
/// cut off, so a crash loses nothing. Make this, and call it, only between transactions.
class PackCompactor {
 public:
  PackCompactor(Database& database, Packs& packs, std::int64_t pack);

  /// Returns whether more is to be done. `commit` must make an open transaction durable.
  bool step(const std::function<void()>& commit);

 private:
  enum class Phase : std::uint8_t { reading, filling_gaps, emptying, done };

  void read_chunks();
  /// Moves a batch of chunks from the end into the gaps, from the first gap on.
  void fill_gaps();
  /// Has every chunk moved to a later pack, if the gaps that were too small to fill add up to much.
  void decide_on_emptying();
  void move_last_to(const Packs::Extent& place);
  /// Returns the size that the file will have once the chunks that have moved are cut off.
  std::int64_t size() const;
  void sort_chunks();

  Database& database_;
  Packs& packs_;
  std::int64_t pack_;
  Phase phase_ = Phase::reading;
  ChunkScan scan_;
  std::vector<StoredChunk> chunks_;   ///< These have not moved. They are in the order of the file.
  std::vector<StoredChunk> in_gaps_;  ///< These have moved into gaps.
  std::size_t after_gap_ = 0;         ///< The next gap lies before this one of `chunks_`.
  std::int64_t filled_to_ = 0;        ///< No gap before this offset is looked at again.
  std::int64_t moved_bytes_ = 0;      ///< This counts only the present batch.
  /// The first batch must fit in the folder's reserve. Each batch frees room for a larger one.
  std::int64_t batch_bytes_ = std::int64_t{64} << 10U;
};

}  // namespace rota::actors
