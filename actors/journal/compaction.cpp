#include "actors/journal/compaction.hpp"

#include <algorithm>
#include <utility>

namespace rota::actors {

PackCompactor::PackCompactor(Database& database, Packs& packs, std::int64_t pack)
    : database_(database), packs_(packs), pack_(pack) {
  if (packs.end().pack == pack) packs.begin_new_pack();
}

bool PackCompactor::step(const std::function<void()>& commit) {
  constexpr std::int64_t largest_batch_bytes = std::int64_t{4} << 20U;
  if (phase_ == Phase::reading) {
    read_chunks();
  } else if (phase_ == Phase::filling_gaps && after_gap_ < chunks_.size()) {
    fill_gaps();
  } else if (phase_ == Phase::filling_gaps) {
    decide_on_emptying();
  } else {
    while (!chunks_.empty() && moved_bytes_ < batch_bytes_)
      move_last_to(packs_.copy_out(chunks_.back().extent));
    if (chunks_.empty()) phase_ = Phase::done;
  }
  if (std::exchange(moved_bytes_, 0) > 0) {
    packs_.sync_pack(pack_);
    commit();
    packs_.cut(pack_, size());
    batch_bytes_ = std::min(batch_bytes_ + batch_bytes_ / 4, largest_batch_bytes);
  }
  return phase_ != Phase::done;
}

void PackCompactor::read_chunks() {
  for (const auto& chunk : scan_.next(database_)) {
    if (chunk.extent.pack == pack_) chunks_.push_back(chunk);
  }
  if (!scan_.is_done()) return;
  sort_chunks();
  phase_ = Phase::filling_gaps;
}

void PackCompactor::fill_gaps() {
  while (after_gap_ < chunks_.size() && moved_bytes_ < batch_bytes_) {
    auto last = chunks_.back();
    const auto& next = chunks_[after_gap_].extent;
    if (next.start - filled_to_ < last.extent.length) {
      filled_to_ = next.start + next.length;
      ++after_gap_;
      continue;
    }
    last.extent = packs_.copy_within(last.extent, filled_to_);
    filled_to_ += last.extent.length;
    move_last_to(last.extent);
    in_gaps_.push_back(last);
  }
}

void PackCompactor::decide_on_emptying() {
  constexpr std::int64_t block_bytes = 4096;
  chunks_.insert(chunks_.end(), in_gaps_.begin(), in_gaps_.end());
  sort_chunks();
  filled_to_ = 0;
  std::int64_t unused = size();
  for (const auto& chunk : chunks_) unused -= chunk.extent.length;
  phase_ = unused > std::max(size() / 16, block_bytes) ? Phase::emptying : Phase::done;
}

void PackCompactor::move_last_to(const Packs::Extent& place) {
  constexpr std::int64_t cost_of_a_row = 4096;
  database_.begin();
  database_.run(
      "UPDATE chunks SET pack = ?1, start = ?2, checksum = checksum_of(attempt, serial, rank, "
      "sequence, stream, ?1, ?2, length, bytes_checksum) WHERE attempt = ?3 AND serial = ?4",
      place.pack, place.start, chunks_.back().attempt, chunks_.back().serial);
  chunks_.pop_back();
  moved_bytes_ += place.length + cost_of_a_row;
}

std::int64_t PackCompactor::size() const {
  if (chunks_.empty()) return filled_to_;
  return std::max(filled_to_, chunks_.back().extent.start + chunks_.back().extent.length);
}

void PackCompactor::sort_chunks() {
  std::ranges::sort(chunks_, {}, [](const StoredChunk& chunk) { return chunk.extent.start; });
}

}  // namespace rota::actors
