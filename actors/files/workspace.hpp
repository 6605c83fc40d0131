#pragma once

#include "actors/files/cache.hpp"

namespace rota::actors {

/// The folders that killed workers of this machine have left in a `--workdir`.
std::vector<Path> abandoned_workspaces(const Path& workdir);
/// Its owner can always write it.
void make_own_folder(const Path& path, mode_t mode);
/// The attempt is to run on another worker.
DiskShortage unusable_workdir(const std::string& why);

/// Where a worker keeps its cache and its sandboxes. It is removed with this object, and is locked
/// until then, so that others can tell if its worker was killed.
class Workspace {
 public:
  /// Throws `DiskShortage`.
  Workspace(const Path& workdir, std::function<void(CacheNews)> on_news);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  const Path& path() const { return path_; }
  Cache& cache() { return cache_; }
  /// Checks that a task could write here, and gives up the cache for that if it must. Throws
  /// `DiskShortage`, which is of the kind `crowded` only with `may_defer`.
  void prepare(bool may_defer);
  bool is_nearly_full() const;

 private:
  /// Makes the folder again if something has removed it, such as whatever cleans `/tmp`.
  void mend();
  /// Returns the `errno` of writing that much, or 0. Only a write shows a full quota.
  int try_writing(std::size_t bytes) const;

  Path path_;
  std::mutex mutex_;
  os::Fd lock_;
  Cache cache_;
};

}  // namespace rota::actors
