#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <unordered_map>

#include "actors/files/contents.hpp"
#include "core/messages/launching.hpp"
#include "core/worker/disk_budget.hpp"

namespace rota::actors {

/// Returns the error by which an attempt goes back to the scheduler, at no cost to its task.
DiskShortage disk_is_crowded();
std::string too_large_text(std::int64_t input_bytes, std::int64_t disk_bytes);

/// Keeps a worker's inputs in a folder, each file named by the digest of its content. Tasks get
/// copies, so no task can change what the next one reads.
///
/// `worker::DiskBudget` makes every decision. This class carries them out on the files, and lets
/// any number of threads share the budget and wait for each other.
class Cache {
 public:
  /// Holds one sandbox's share of the disk, and its inputs in the cache, until it is destroyed.
  class Space {
   public:
    /// Joins the line for room.
    Space(Cache& cache, worker::DiskBudget::Needs needs);
    Space(const Space&) = delete;
    Space& operator=(const Space&) = delete;
    ~Space();

    /// Waits until the sandbox has its room. Throws `DiskShortage` if waiting would not help.
    void await_room(const std::stop_token& stop);
    /// Returns whether each file must be fetched straight into the sandbox.
    bool bypasses_cache() const { return bypasses_cache_; }
    /// Returns where to fetch the file to, unless the cache has it or another task is fetching it.
    std::optional<Path> begin_fetch(const FileEntry& file);
    void on_fetched(const FileEntry& file, const os::Fd& written);
    /// Copies the file out of the cache, once it has been fetched. Throws a `busy` `TransferError`
    /// if the sandbox must be filled again from the start.
    void copy(const FileEntry& file, const Path& to, const std::stop_token& stop);
    /// Does the same with a hard link where it can, for a task that only reads the file.
    void link(const FileEntry& file, const Path& to, const std::stop_token& stop);
    /// Lets the scheduler count on an input of that size for as long as `file` is in the cache.
    void announce(InputKey key, const FileEntry& file, std::int64_t input_bytes);
    void on_copied();
    /// Notes that the task's process has ended, and has left that much in the sandbox.
    void on_vacated(std::int64_t bytes);

   private:
    /// Waits until the file is whole, and returns the stamp that it had then.
    FileStamp await_file(const FileEntry& file, const std::stop_token& stop);

    Cache& cache_;
    worker::DiskBudget::SandboxId id_{};
    std::int64_t input_bytes_ = 0;
    bool bypasses_cache_ = false;
  };

  /// `on_news` is called with the lock held, so that the news keeps its order.
  Cache(Path folder, std::function<void(CacheNews)> on_news)
      : folder_(std::move(folder)), on_news_(std::move(on_news)) {}

  /// Gives up every whole file, because the folder has been removed or its disk is full.
  void clear();
  /// Returns whether a task has started in a sandbox that still exists, so its end will free room.
  bool has_started_tasks();

 private:
  Path path_of(const std::string& digest) const;
  std::optional<std::int64_t> free_bytes() const;
  /// Deletes the files that the budget has given up, and sends its news. The lock must be held.
  void apply_changes();
  /// Has the sandboxes that wait for room try again. The lock must be held.
  void wake_line();

  Path folder_;
  std::function<void(CacheNews)> on_news_;

  std::mutex mutex_;
  worker::DiskBudget budget_;
  /// This holds the stamp of each whole file, by its digest. Another stamp means damage.
  std::unordered_map<std::string, FileStamp> stamps_;
  std::condition_variable_any fetch_ended_;
  std::condition_variable_any room_changed_;
  std::uint64_t room_changes_ = 0;
};

}  // namespace rota::actors
