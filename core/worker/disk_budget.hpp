#pragma once

#include "core/messages/transferring.hpp"
#include "core/worker/cache_index.hpp"

namespace rota::worker {

/// A task may have this many files in its inputs, and as many in its outputs.
inline constexpr std::size_t most_staged_files = 500'000;

/// Shares a worker's disk between its cache of inputs and its sandboxes. It decides which sandbox
/// gets room, who fetches each file, which files are evicted, and what the scheduler is told. It
/// does no I/O: its caller carries out what `take_changes` returns. docs/reference/staging.md
/// states the rules for users.
///
/// A sandbox goes through `join_line`, `try_reserve`, `on_copied`, `on_vacated` and `release`, and
/// may be released at any point.
///
/// Invariants: each total is the sum over the sandboxes. A file is never evicted while a sandbox
/// has yet to copy it.
class DiskBudget {
 public:
  enum class SandboxId : std::uint64_t {};

  struct Needs {
    /// The entries must stay valid until the sandbox has its room or is released.
    std::vector<const FileEntry*> inputs;
    std::int64_t granted_bytes = 0;  ///< The scheduler has granted the task this much disk.
    std::int64_t known_bytes = 0;    ///< The task is known to write this much; 0 means unknown.
    bool has_other_ranks = false;
    bool bypasses_cache = false;         ///< The inputs must go straight into the sandbox.
    std::int64_t worker_disk_bytes = 0;  ///< The worker declares this; 0 means whatever is free.
    std::int64_t worker_cpus = 0;
    bool links_inputs = false;  ///< The task only reads its inputs, so it needs no copies.
  };

  enum class Verdict : std::uint8_t {
    reserved,
    wait,       ///< A transfer is in the way. The caller tries again when something has changed.
    crowded,    ///< Other tasks hold the room, so the attempt goes back to the scheduler.
    too_large,  ///< The inputs would not fit even on the empty disk.
  };

  /// The caller must delete these files, and then pass the news on in order.
  struct Changes {
    std::vector<std::string> evicted;    ///< These digests have made way for others.
    std::vector<std::string> discarded;  ///< These are unfinished, damaged or given up.
    std::vector<CacheNews> news;
  };

  /// Adds a sandbox to the end of the line of those that wait for room.
  SandboxId join_line(Needs needs);
  /// Returns whether the sandbox is first in line, or need not wait for its turn.
  bool may_try(SandboxId id) const;
  /// Reserves room for a sandbox that `may_try`. `free_bytes` is what the file system reports, if
  /// it does, and `waited` is the time since `join_line`. A sandbox waits only for transfers, and
  /// never for another task's process.
  Verdict try_reserve(SandboxId id, std::optional<std::int64_t> free_bytes, Duration waited);
  /// Returns whether the inputs go straight into the sandbox, as when two copies would not fit.
  bool bypasses_cache(SandboxId id) const;

  /// Returns whether this sandbox is the one that must fetch the file into the cache.
  bool begin_fetch(SandboxId id, const std::string& digest);
  void on_fetched(SandboxId id, const std::string& digest);
  /// A sandbox that finds one of its files `removed` must be released, and begin again.
  CacheIndex::File::State state_of(SandboxId id, const std::string& digest) const;
  /// Discards a file that something has changed or deleted.
  void on_damaged(SandboxId id, const std::string& digest);
  /// Lets the scheduler count on an input of that size for as long as the file is in the cache.
  void announce(SandboxId id, const std::string& digest, InputKey key, std::int64_t input_bytes);

  /// Notes that the sandbox has its own copy of every input, so its task can start.
  void on_copied(SandboxId id);
  /// Notes that the task's process has ended, and has left that much in the sandbox.
  void on_vacated(SandboxId id, std::int64_t bytes);
  void release(SandboxId id);
  /// Discards every whole file, because the cache's folder has gone or its disk is full.
  void clear_cache();

  Changes take_changes() { return std::exchange(changes_, {}); }
  /// Returns whether a task has started in a sandbox that still exists, so its end will free room.
  bool has_started_tasks() const { return totals_.started > 0; }
  /// Returns the size of the disk, as the last `try_reserve` found it.
  std::int64_t disk_bytes() const { return disk_bytes_; }

  void check_invariants() const;

 private:
  using File = CacheIndex::File;
  enum class Phase : std::uint8_t { waiting, copying, running, vacated };
  enum class Obstacle : std::uint8_t { none, outputs, running_tasks };

  /// Holds what one sandbox takes, or the sum for all of them.
  struct Usage {
    std::int64_t held_bytes = 0;  ///< This is the inputs, or all that an ended task has left.
    std::int64_t granted_bytes =
        0;  ///< The scheduler has granted this to tasks that have not ended.
    /// Those tasks will really write this much: their known amount, or else as much as they read.
    std::int64_t expected_bytes = 0;
    std::int64_t reserved = 0;  ///< This counts the sandboxes that have room.
    std::int64_t started = 0;   ///< This counts those of them that have all their inputs.
    std::int64_t vacated = 0;   ///< This counts those of them that are sending outputs.

    void add(const Usage& other, std::int64_t sign);
    bool operator==(const Usage&) const = default;
  };
  struct Input {
    std::shared_ptr<File> file;
    bool is_fetched_here = false;  ///< This sandbox has begun to fetch the file, and not finished.
  };
  struct Account {
    Needs needs;
    Phase phase = Phase::waiting;
    Usage usage;
    std::unordered_map<std::string, Input> inputs;  ///< The key is the digest.
  };
  /// Holds the room that a waiting sandbox would take.
  struct Demand {
    std::int64_t copy_bytes = 0;   ///< Its own copies of its inputs take this much.
    std::int64_t cache_bytes = 0;  ///< Its inputs that have no other reader take this much.
    std::int64_t expected_bytes = 0;
  };

  void measure_disk(std::int64_t declared_bytes, std::optional<std::int64_t> free_bytes);
  /// Returns how much the cache and the sandboxes' contents may take together.
  std::int64_t room_for_inputs() const;
  Demand demand_of(const Needs& needs) const;
  Obstacle find_obstacle(const Needs& needs, const Demand& demand,
                         std::int64_t awaited_bytes) const;
  void reserve(Account& account, const Demand& demand);
  void set_usage(Account& account, const Usage& usage);
  void stop_reading(Account& account);
  void discard(File& file);
  void evict_and_report();

  CacheIndex cache_;
  std::unordered_map<SandboxId, Account> accounts_;
  std::list<SandboxId> line_;
  std::uint64_t last_id_ = 0;
  Usage totals_;
  std::int64_t awaited_bytes_ = 0;    ///< This is the size of the files that have readers.
  std::int64_t disk_bytes_ = 0;       ///< The cache and the sandboxes may use this much together.
  std::int64_t real_disk_bytes_ = 0;  ///< They could use this much, whatever the worker declares.
  /// No sandbox gets room while this many tasks are sending outputs.
  std::int64_t most_vacated_ = 0;
  Changes changes_;
};

}  // namespace rota::worker
