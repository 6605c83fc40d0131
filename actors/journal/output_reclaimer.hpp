#pragma once

#include <deque>
#include <functional>

#include "actors/journal/compaction.hpp"

namespace rota::actors {

/// Gives back the room in the packs that no chunk refers to, a little at a time. Output may be
/// stored between its steps, since it looks only at what the packs held when it began.
///
/// Make it, and call it, only between transactions.
class OutputReclaimer {
 public:
  OutputReclaimer(Database& database, Packs& packs)
      : database_(database), packs_(packs), sizes_(packs.sizes()) {}

  /// Returns whether more is to be done. `commit` must make an open transaction durable.
  bool step(const std::function<void()>& commit);

 private:
  using PackOffset =
      std::pair<std::int64_t, std::int64_t>;  ///< This is a pack, and an offset in it.

  /// Notes where the next few chunks lie.
  void read_chunks();
  /// Lists the gaps of the first pack in `sizes_`.
  void find_gaps();
  void punch_holes();
  /// Cuts off the first pack's unused end, and begins to compact the pack if it can have no holes.
  void finish_pack();

  Database& database_;
  Packs& packs_;
  std::map<std::int64_t, std::int64_t> sizes_;  ///< This has the packs that are not yet done.
  ChunkScan scan_;
  std::map<PackOffset, std::int64_t> used_;  ///< Each run of adjacent chunks has its end here.
  bool has_found_gaps_ = false;
  std::deque<Packs::Extent> gaps_;
  std::int64_t used_until_ = 0;
  bool has_unpunched_gaps_ = false;
  std::optional<PackCompactor> compactor_;
};

}  // namespace rota::actors
