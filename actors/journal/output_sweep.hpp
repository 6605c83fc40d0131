#pragma once

#include <deque>
#include <functional>

#include "actors/journal/database.hpp"
#include "actors/journal/packs.hpp"

namespace rota::actors {

/// Gives back the room in the packs that no chunk refers to, a little at a time. Output may be
/// stored between its steps, since it looks only at what the packs held when it began.
///
/// Make it, and call it, only between transactions.
class OutputSweep {
 public:
  OutputSweep(Database& database, Packs& packs)
      : database_(database), packs_(packs), sizes_(packs.sizes()) {}

  /// Returns whether more is to be done. `commit` must make an open transaction durable.
  bool step(const std::function<void()>& commit);

 private:
  using Place = std::pair<std::int64_t, std::int64_t>;  ///< This is a pack, and an offset in it.

  /// Notes where the next few chunks lie. Returns whether more may follow.
  bool read_chunks();
  /// Lists the gaps of the first pack in `sizes_`.
  void find_gaps();
  void punch_holes();
  /// Cuts off the first pack's unused end, and compacts the pack if it can have no holes.
  void finish_pack(const std::function<void()>& commit);

  Database& database_;
  Packs& packs_;
  std::map<std::int64_t, std::int64_t> sizes_;  ///< This has the packs that are not yet done.
  /// This is the attempt and the serial of the last chunk that was read.
  std::pair<std::int64_t, std::int64_t> last_chunk_{-1, 0};
  bool has_read_all_ = false;
  std::map<Place, std::int64_t> used_;  ///< Each run of adjacent chunks has its end here.
  bool has_found_gaps_ = false;
  std::deque<Packs::Extent> gaps_;
  std::int64_t used_until_ = 0;
  bool has_unpunched_gaps_ = false;
};

}  // namespace rota::actors
