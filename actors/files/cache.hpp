#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <unordered_map>

#include "actors/files/contents.hpp"
#include "core/messages/launching.hpp"

namespace rota::actors {

/// The attempt is to be offered again, without having cost anything.
DiskShortage disk_is_crowded();
std::string too_large_text(std::int64_t input_bytes, std::int64_t disk_bytes);

/// A worker's inputs by content, and the accounts of the disk that they share with the sandboxes.
/// Tasks get copies, so none can change what the next one reads. For any number of threads.
class Cache {
  struct Entry;

 public:
  /// One sandbox's hold on the disk, and on its inputs.
  class Lease {
   public:
    explicit Lease(Cache& cache) : cache_(cache) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    /// Takes room for those files, and for `grant_bytes` more while outputs are waiting to go. It
    /// waits only for transfers, never for a task's process: then it throws `DiskShortage`.
    void take(const std::vector<const FileEntry*>& files, std::int64_t grant_bytes,
              const Sandbox& sandbox, const Leash& leash);
    /// Before `take`, if the disk has proved to have less room than it says.
    void bypass_cache() { bypasses_cache_ = true; }
    /// There was no room for two copies, so each file is to be fetched straight into the sandbox.
    bool bypasses_cache() const { return bypasses_cache_; }
    /// Where to fetch it to, once for each content that no other task has fetched or is fetching.
    std::optional<Path> claim(const FileEntry& file);
    void on_fetched(const FileEntry& file, const os::Fd& written);
    /// Waits for whoever fetches it. Throws `busy` trouble if the whole must be begun again.
    void copy(const FileEntry& file, const Path& to, const Leash& leash);
    /// The policy is to know that this worker has that input, for as long as it has that file.
    void announce(InputKey key, const FileEntry& file, std::int64_t input_bytes);
    void on_copied();
    /// The process has ended, and left that much.
    void on_vacated(std::int64_t bytes);

   private:
    enum class Phase : std::uint8_t { none, copying, running, vacated };

    /// What keeps a sandbox from its room.
    enum class Obstacle : std::uint8_t { none, copying, outputs, running_tasks };

    Obstacle try_to_take(const std::vector<const FileEntry*>& files, std::int64_t grant_bytes,
                         const Sandbox& sandbox);
    void stop_reading();

    Cache& cache_;
    Phase phase_ = Phase::none;
    bool bypasses_cache_ = false;
    std::int64_t held_bytes_ = 0;
    std::int64_t promised_bytes_ = 0;
    std::int64_t expected_bytes_ = 0;
    std::unordered_map<std::string, std::shared_ptr<Entry>> entries_;
  };

  /// `on_news` is called with the lock held, so that news keeps its order.
  Cache(Path folder, std::function<void(CacheNews)> on_news)
      : folder_(std::move(folder)), on_news_(std::move(on_news)) {}

  /// For when its folder has been removed, or its disk is full.
  void forget_all();
  /// Whether a task has started in a sandbox that is still there, so that its end will free room.
  bool has_started_tasks();

 private:
  using Entries = std::list<std::shared_ptr<Entry>>;
  struct Entry {
    enum class State : std::uint8_t { unclaimed, fetching, whole, dropped };
    std::string digest;
    std::int64_t bytes = 0;
    State state = State::unclaimed;
    const Lease* fetcher = nullptr;
    int readers = 0;  ///< Leases that have yet to copy it.
    int users = 0;    ///< Those whose task has yet to end.
    Stamp stamp;
    std::vector<InputKey> keys;
    Entries::iterator place;
  };

  Path path_of(const Entry& entry) const;
  std::shared_ptr<Entry> use(const FileEntry& file);
  void drop(Entry& entry);
  void forget_key(InputKey key);
  void measure_disk(std::int64_t declared_bytes);
  /// Evicts what no longer fits, and sends the news.
  void settle();

  Path folder_;
  std::function<void(CacheNews)> on_news_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Entries by_use_;  ///< The oldest first.
  std::unordered_map<std::string, std::shared_ptr<Entry>> by_digest_;
  std::unordered_map<InputKey, Entry*> by_key_;
  CacheNews news_;
  std::list<const Lease*> line_;  ///< Those that wait for room.

  std::int64_t disk_bytes_ = 0;       ///< For the cache and the sandboxes together.
  std::int64_t real_disk_bytes_ = 0;  ///< The same, whatever the worker declares.
  std::int64_t cached_bytes_ = 0;
  std::int64_t read_bytes_ = 0;      ///< Of those, what has readers, and so must stay.
  std::int64_t held_bytes_ = 0;      ///< In sandboxes: inputs, or all that an ended task has left.
  std::int64_t promised_bytes_ = 0;  ///< The disk that running tasks were granted.
  /// What they will really write: what their jobs are known to, or else as much as they read.
  std::int64_t expected_bytes_ = 0;
  std::size_t leases_ = 0;
  std::size_t started_ = 0;  ///< Of those, the ones that have all their inputs.
  std::int64_t vacated_ = 0;
  /// While this many tasks have outputs to send, no more get a sandbox.
  std::int64_t most_vacated_ = 0;
};

}  // namespace rota::actors
