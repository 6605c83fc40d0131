#include "actors/journal/compaction.hpp"

#include <algorithm>

#include "actors/journal/schema.hpp"

namespace rota::actors {
namespace {

/// Moves the chunks of one pack, always taking the one that lies last in the file.
class PackCompactor {
 public:
  PackCompactor(Database& database, Packs& packs, std::int64_t pack,
                const std::function<void()>& commit)
      : database_(database), packs_(packs), pack_(pack), commit_(commit) {
    auto rows = database.query(
        "SELECT attempt, serial, start, length FROM chunks WHERE pack = ? AND length > 0 AND "
        "is_intact(checksum, " CHUNK_COLUMNS ") ORDER BY start",
        pack);
    while (rows.next()) {
      chunks_.push_back({rows.get<std::int64_t>(0),
                         rows.get<std::int64_t>(1),
                         {pack, rows.get<std::int64_t>(2), rows.get<std::int64_t>(3)}});
    }
  }

  /// Moves chunks from the end into the gaps, from the first gap on.
  void fill_gaps() {
    std::size_t after_gap = 0;
    while (after_gap < chunks_.size()) {
      const auto& last = chunks_.back().extent;
      const auto& next = chunks_[after_gap].extent;
      if (next.start - filled_to_ < last.length) {
        filled_to_ = next.start + next.length;
        ++after_gap;
        continue;
      }
      const auto place = packs_.copy_within(last, filled_to_);
      filled_to_ += place.length;
      move_last_to(place);
    }
    end_batch();
  }

  /// Moves every chunk to a later pack, if the gaps that were too small to fill add up to much.
  void empty_if_fragmented() {
    constexpr std::int64_t block_bytes = 4096;
    std::int64_t unused = size();
    for (const auto& chunk : chunks_) unused -= chunk.extent.length;
    if (unused <= std::max(size() / 16, block_bytes)) return;
    while (!chunks_.empty()) move_last_to(packs_.copy_out(chunks_.back().extent));
    end_batch();
  }

 private:
  struct StoredChunk {
    std::int64_t attempt = 0;
    std::int64_t serial = 0;
    Packs::Extent extent;
  };

  /// Returns the size that the file will have once the chunks that have moved are cut off.
  std::int64_t size() const {
    if (chunks_.empty()) return filled_to_;
    return std::max(filled_to_, chunks_.back().extent.start + chunks_.back().extent.length);
  }

  void move_last_to(const Packs::Extent& place) {
    constexpr std::int64_t cost_of_a_row = 128;
    database_.begin();
    database_.run(
        "UPDATE chunks SET pack = ?1, start = ?2, checksum = checksum_of(attempt, serial, rank, "
        "sequence, stream, ?1, ?2, length, bytes_checksum) WHERE attempt = ?3 AND serial = ?4",
        place.pack, place.start, chunks_.back().attempt, chunks_.back().serial);
    chunks_.pop_back();
    moved_bytes_ += place.length + cost_of_a_row;
    if (moved_bytes_ >= batch_bytes_) end_batch();
  }

  void end_batch() {
    constexpr std::int64_t largest_batch_bytes = std::int64_t{32} << 20U;
    if (std::exchange(moved_bytes_, 0) == 0) return;
    packs_.sync_pack(pack_);
    commit_();
    packs_.cut(pack_, size());
    batch_bytes_ = std::min(batch_bytes_ + batch_bytes_ / 4, largest_batch_bytes);
  }

  Database& database_;
  Packs& packs_;
  std::int64_t pack_;
  const std::function<void()>& commit_;
  /// These chunks have not moved. They are in the order of the file.
  std::vector<StoredChunk> chunks_;
  std::int64_t filled_to_ = 0;    ///< No gap before this offset is looked at again.
  std::int64_t moved_bytes_ = 0;  ///< This counts only the present batch.
  /// The first batch must fit in the folder's reserve. Each batch frees room for a larger one.
  std::int64_t batch_bytes_ = std::int64_t{64} << 10U;
};

}  // namespace

void compact_pack(Database& database, Packs& packs, std::int64_t pack,
                  const std::function<void()>& commit) {
  PackCompactor{database, packs, pack, commit}.fill_gaps();
  PackCompactor{database, packs, pack, commit}.empty_if_fragmented();
}

}  // namespace rota::actors
