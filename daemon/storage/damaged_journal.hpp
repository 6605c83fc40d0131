#pragma once

#include <functional>
#include <optional>

#include "actors/journal/packs.hpp"
#include "actors/journal/store.hpp"

namespace rota::daemon {

/// Reads what is left of a journal. It works on a copy, so the damaged files stay as they are.
/// Where a page is broken, it goes on with the first key that lies on a later one.
class DamagedJournal {
 public:
  struct Attempts {
    std::vector<record::AttemptChanged> rows;  ///< By position and number.
    bool is_whole = true;
  };
  struct StoredChunk {
    std::uint32_t rank = 0;
    std::uint64_t sequence = 0;
    Stream stream = Stream::out;
    actors::Packs::Extent extent;
    std::optional<std::int32_t> checksum;
  };
  struct Chunks {
    std::vector<StoredChunk> rows;
    bool is_whole = true;
  };

  /// The copy goes in `scratch`, a folder that this object makes and removes.
  DamagedJournal(const Path& file, Path scratch);
  DamagedJournal(const DamagedJournal&) = delete;
  DamagedJournal& operator=(const DamagedJournal&) = delete;
  ~DamagedJournal();

  std::optional<actors::HighWater> high_water();
  /// Calls `found` with each job below `past` in order, and `lost` with each range of ids (the last
  /// one included) whose rows cannot be read.
  void for_each_job(JobId past, const std::function<void(actors::Store::JobRow)>& found,
                    const std::function<void(JobId, JobId)>& lost);
  Program program_of(const actors::Store::JobRow& job) { return store_->program_of(job); }
  std::vector<actors::Store::End> ends(JobId job, Position tasks);
  Attempts attempts(JobId job, Position tasks);
  Chunks chunks(const AttemptRow& attempt);
  /// Copies learned sizes, a child's size and its outbox. Returns false if some cannot be read.
  bool copy_side_tables(actors::Store& to);

 private:
  void open(const Path& copy);

  Path scratch_;
  std::optional<actors::Store> store_;
};

}  // namespace rota::daemon
