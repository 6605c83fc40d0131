#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>

#include "actors/journal/output_reclaimer.hpp"
#include "actors/journal/store.hpp"
#include "core/messages/working.hpp"

namespace rota::actors {

/// Stores tasks' output, each chunk once, and gives the worker a receipt when a chunk is durable.
///
/// Workers cut output off at the limit, except that of `rota run`. What such a job prints past the
/// limit is *spooled*: it is kept only until the job's *owner*, which is that `rota run`, has read
/// it or has gone. A single job gets no receipts for spooled output until then, so it waits for a
/// slow reader as it would on a pipe. A sweep's tasks cannot wait like that, because they are read
/// in turn, so only the room on the disk bounds their spooled output. A job with a terminal waits
/// for its reader from its first byte on.
class OutputStore {
 public:
  OutputStore(Store& store, const Path& folder, std::int64_t limit_bytes);
  void set_limit(std::int64_t bytes) { limit_bytes_ = bytes; }

  /// Stores the chunk, unless it is a repeat. It needs an open transaction.
  void add(const Chunk& chunk);
  void on_attempt_ended(AttemptId attempt) { attempts_.erase(attempt); }

  void set_owner(JobId job, Address client);
  /// Releases the spooled output before the cursor, which the owner has now had.
  void on_read(JobId job, const ReadOutput::Cursor& cursor);
  void on_client_gone(Address client);
  /// Releases the spooled output whose owner has not returned since the restart. Until this is
  /// called, any owner may still return.
  void drop_unowned();
  bool has_owner(JobId job) const { return spools_.contains(job); }

  std::size_t uncommitted_bytes() const { return uncommitted_bytes_; }

  /// Syncs the packs, and adds what is left to the transaction. Call it before each commit.
  void before_commit();
  /// Returns the receipts that the commit has made due.
  OutputStored after_commit();
  /// Forgets the chunks since the last commit. They must be added again before the next commit.
  void roll_back();
  /// Begins to give back the room of all output that no chunk refers to.
  void begin_reclaim() { reclaimer_.emplace(store_.database(), packs_); }
  /// Does a step of that, and returns whether more is to be done. `commit` must make the journal's
  /// open transaction durable.
  bool reclaim_some(const std::function<void()>& commit);
  /// Where holes cannot be punched, spooled output that has been read stays until it is reclaimed.
  /// So does all that was to be given back while the output was pinned.
  bool has_much_to_reclaim() const;
  /// Notes that a reclaim will follow, so that nothing asks for another meanwhile.
  void on_reclaim_planned();
  /// While the output is pinned, no stored byte is moved or discarded, so a backup can read it.
  void set_pinned(bool is_pinned) { is_pinned_ = is_pinned; }
  bool is_pinned() const { return is_pinned_; }
  /// Says whether the output is pinned. If so, another reclaim follows once it no longer is.
  bool put_off_if_pinned() {
    has_put_off_reclaim_ = has_put_off_reclaim_ || is_pinned_;
    return is_pinned_;
  }
  bool has_put_off_reclaim() const { return has_put_off_reclaim_; }

  /// Appends stored bytes to `to`. Throws `Damage` if they are missing or have changed.
  void read(const Packs::Extent& extent, std::optional<std::int32_t> checksum, std::string& to) {
    packs_.read(extent, checksum, to);
  }

 private:
  /// What is known of the output of a running attempt.
  struct AttemptOutput {
    std::int64_t serial = 0;  ///< This is the number of its last stored chunk.
    /// This has each rank's last stored sequence.
    std::map<std::uint32_t, std::uint64_t> sequences;
    Shared<JobOptions> options;  ///< These are read only when they can matter.
    bool waits_for_reader = false;
    bool is_cut_off = false;
  };
  /// A chunk whose receipt or whose room is held until the owner has read it.
  struct UnreadChunk {
    AttemptId attempt{};
    Position position = 0;
    std::int64_t serial = 0;
    std::optional<Packs::Extent> spooled;
    std::optional<OutputReceipt> receipt;
    std::uint64_t commit = 0;  ///< This is the number of the commit that makes it durable.
  };
  struct Spool {
    std::optional<Address> owner;
    std::list<UnreadChunk> unread;
  };

  /// Syncs the packs, and notes in the journal where they end.
  void record_end();
  AttemptOutput& output_of_attempt(const Chunk& chunk);
  void release(const UnreadChunk& unread);
  template <class Condition>
  void drop_spools(Condition condition);

  Store& store_;
  Packs packs_;
  std::optional<OutputReclaimer> reclaimer_;
  std::int64_t limit_bytes_;
  std::map<AttemptId, AttemptOutput> attempts_;
  std::map<JobId, Spool> spools_;
  /// This holds the jobs whose owners have connected since the restart, until `drop_unowned`.
  std::optional<std::set<JobId>> known_owners_{std::in_place};
  /// These receipts are due at the next commit. Each covers the chunks up to its sequence.
  std::map<std::pair<AttemptId, WorkerId>, std::uint64_t> receipts_;
  /// The next commit removes these spooled chunks.
  std::vector<UnreadChunk> discards_;
  std::uint64_t next_commit_ = 0;
  std::size_t uncommitted_bytes_ = 0;
  std::int64_t unpunched_bytes_ = 0;
  bool is_pinned_ = false;
  bool has_put_off_reclaim_ = false;
  /// This stands in for a lack of free space, which the disk does not show under a quota.
  bool last_commit_failed_ = false;
};

}  // namespace rota::actors
