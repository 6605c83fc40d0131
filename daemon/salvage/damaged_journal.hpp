#pragma once

#include <functional>
#include <optional>

#include "actors/journal/packs.hpp"
#include "actors/journal/store.hpp"

namespace rota::daemon {

/// Reads what is left of a damaged journal. It works on a copy, so the damaged files stay as they
/// are. Where a page is broken, it goes on with the first key that lies on a later page.
class DamagedJournal {
 public:
  struct Attempts {
    std::vector<record::AttemptChanged> rows;  ///< They are ordered by position and number.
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

  /// Copies the journal into `scratch`, a folder that this object makes and removes.
  DamagedJournal(const Path& file, Path scratch);
  DamagedJournal(const DamagedJournal&) = delete;
  DamagedJournal& operator=(const DamagedJournal&) = delete;
  ~DamagedJournal();

  /// Returns the last epoch and job id that the journal has reached, if they can be read.
  std::optional<actors::HighWater> high_water();
  /// Calls `found` with each job below the id `past`, in order. Calls `lost` with the first and the
  /// last id of each range whose rows cannot be read.
  void for_each_job(JobId past, const std::function<void(actors::Store::JobRow)>& found,
                    const std::function<void(JobId, JobId)>& lost);
  Program program_of(const actors::Store::JobRow& job) { return store_->program_of(job); }
  std::vector<actors::Store::End> ends(JobId job, Position tasks);
  Attempts attempts(JobId job, Position tasks);
  Chunks chunks(const AttemptRow& attempt);
  /// Copies the learned sizes, a child's own size, and the results that it has yet to send to its
  /// parent. Returns false if some of them cannot be read.
  bool copy_side_tables(actors::Store& to);

 private:
  void open(const Path& copy);

  Path scratch_;
  std::optional<actors::Store> store_;
};

}  // namespace rota::daemon
