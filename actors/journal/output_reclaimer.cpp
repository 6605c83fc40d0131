#include "actors/journal/output_reclaimer.hpp"

#include <algorithm>
#include <utility>

namespace rota::actors {

bool OutputReclaimer::step(const std::function<void()>& commit) {
  if (sizes_.empty()) return false;
  if (compactor_) {
    if (compactor_->step(commit)) return true;
    compactor_.reset();
    sizes_.erase(sizes_.begin());
  } else if (!scan_.is_done()) {
    read_chunks();
  } else if (!std::exchange(has_found_gaps_, true)) {
    find_gaps();
  } else if (!gaps_.empty()) {
    punch_holes();
  } else {
    finish_pack();
  }
  return !sizes_.empty();
}

void OutputReclaimer::read_chunks() {
  for (const auto& chunk : scan_.next(database_)) {
    const auto [pack, start, length] = chunk.extent;
    auto end = start + length;
    if (const auto next = used_.extract({pack, end})) end = next.mapped();
    const auto after = used_.lower_bound({pack, start});
    const auto before = after == used_.begin() ? used_.end() : std::prev(after);
    if (before != used_.end() && before->first.first == pack && before->second == start) {
      before->second = end;
    } else {
      used_.emplace_hint(after, PackOffset{pack, start}, end);
    }
  }
}

void OutputReclaimer::find_gaps() {
  const auto [pack, size] = *sizes_.begin();

  used_until_ = 0;
  for (auto run = used_.lower_bound({pack, 0});
       run != used_.end() && run->first < PackOffset{pack, size}; run = used_.erase(run)) {
    const auto start = run->first.second;
    if (start > used_until_) gaps_.push_back({pack, used_until_, start - used_until_});
    used_until_ = std::max(used_until_, run->second);
  }
  if (used_until_ < size) gaps_.push_back({pack, used_until_, size - used_until_});
}

void OutputReclaimer::punch_holes() {
  // The file system takes its time over a large hole. A hole frees only the blocks that lie wholly
  // within it, so a gap is divided only at multiples of this.
  constexpr std::int64_t piece_bytes = std::int64_t{4} << 20U;
  constexpr std::int64_t cost_of_a_hole = piece_bytes / 16;

  for (auto budget = piece_bytes; budget > 0 && !gaps_.empty();) {
    auto& gap = gaps_.front();
    const auto length = std::min(gap.length, piece_bytes - gap.start % piece_bytes);
    if (!packs_.discard({gap.pack, gap.start, length})) {
      has_unpunched_gaps_ = true;
      gaps_.clear();
      return;
    }
    budget -= std::max(length, cost_of_a_hole);
    gap.start += length;
    gap.length -= length;
    if (gap.length == 0) gaps_.pop_front();
  }
}

void OutputReclaimer::finish_pack() {
  const auto [pack, size] = *sizes_.begin();
  if (packs_.size_of(pack) == size && (used_until_ < size || size == 0))
    packs_.cut(pack, used_until_);
  if (std::exchange(has_unpunched_gaps_, false) && packs_.size_of(pack) > 0) {
    compactor_.emplace(database_, packs_, pack);
  } else {
    sizes_.erase(pack);
  }
  has_found_gaps_ = false;
}

}  // namespace rota::actors
