#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>

#include "actors/journal/packs.hpp"
#include "actors/journal/store.hpp"
#include "core/messages/working.hpp"

namespace rota::actors {

/// Keeps tasks' output, each chunk once, and gives receipts for it when it is durable.
///
/// Workers cut output at the limit, except that of `rota run`. What such a job prints past the
/// limit is *spooled*: kept only until its owner, that `rota run`, has read it or has gone. A
/// single job gets no receipts for it until then, so it waits for a slow reader as it would on a
/// pipe. A sweep's tasks cannot, because they are read in turn, so theirs is bounded by the room on
/// the disk.
class OutputStore {
 public:
  OutputStore(Store& store, const Path& folder, std::int64_t limit_bytes);
  void set_limit(std::int64_t bytes) { limit_bytes_ = bytes; }

  /// Needs an open transaction.
  void add(const Chunk& chunk);
  void on_attempt_ended(AttemptId attempt) { writers_.erase(attempt); }

  void set_owner(JobId job, Address client);
  /// The owner has had all that lies before the cursor.
  void on_read(JobId job, const ReadOutput::Cursor& cursor);
  void on_client_gone(Address client);
  /// Until this is called, a while after a restart, an owner that has not been heard of may return.
  void drop_unowned();
  bool has_owner(JobId job) const { return spools_.contains(job); }

  std::size_t uncommitted_bytes() const { return uncommitted_bytes_; }

  void before_commit();
  OutputStored after_commit();
  /// Forgets the chunks since the last commit. They must be added again before the next one.
  void roll_back();
  /// Gives back the room of all output that no chunk refers to.
  /// `commit` makes the journal's open transaction durable.
  void reclaim(const std::function<void()>& commit);
  /// Where holes cannot be punched, spooled output that has been read stays until `reclaim`.
  bool has_much_to_reclaim() const;

  /// Appends the output of the cursor's attempt, while `budget_bytes` lasts. Returns whether it
  /// has come to the end of what there is.
  bool read(const std::array<bool, 2>& streams, ReadOutput::Cursor& cursor, OutputPage& page,
            std::int64_t& budget_bytes);

 private:
  struct Writer {
    std::int64_t serial = 0;
    std::map<std::uint32_t, std::uint64_t> sequences;  ///< The last of each rank.
    Shared<JobOptions> options;                        ///< Read only once it has passed the limit.
    bool waits_for_reader = false;
    bool cut = false;
  };
  struct Unread {
    AttemptId attempt{};
    Position position = 0;
    std::int64_t serial = 0;
    std::optional<Packs::Extent> spooled;
    std::optional<OutputReceipt> receipt;
    std::uint64_t commit = 0;  ///< The one that makes it durable.
  };
  struct Spool {
    std::optional<Address> owner;
    std::list<Unread> unread;
  };

  void record_end();
  Writer& writer_of(const Chunk& chunk);
  void release(const Unread& unread);
  template <class Condition>
  void drop_spools(Condition condition);

  Store& store_;
  Packs packs_;
  std::int64_t limit_bytes_;
  std::map<AttemptId, Writer> writers_;
  std::map<JobId, Spool> spools_;
  /// The jobs whose owners have been heard of, for as long as others may return.
  std::optional<std::set<JobId>> heard_of_{std::in_place};
  std::map<std::pair<AttemptId, WorkerId>, std::uint64_t> receipts_;
  std::vector<Unread> discards_;
  std::uint64_t next_commit_ = 0;
  std::size_t uncommitted_bytes_ = 0;
  std::int64_t unpunched_bytes_ = 0;
  /// The last commit failed. Under a quota, the free space of the disk gives no sign of that.
  bool was_refused_ = false;
};

}  // namespace rota::actors
