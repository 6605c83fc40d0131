#pragma once

#include "actors/files/cache.hpp"

namespace rota::actors {

/// Returns the folders that killed workers of this machine have left in a `--workdir`.
std::vector<Path> abandoned_workspaces(const Path& workdir);
/// Creates a folder with that mode, except that its owner always gets full access.
void make_own_folder(const Path& path, mode_t mode);
/// Returns the error by which an attempt is sent to another worker.
DiskShortage unusable_workdir(const std::string& why);

/// Owns the folder in which a worker keeps its cache and its sandboxes. The folder is removed with
/// this object. Until then it is locked, so that others can tell whether its worker was killed.
class Workspace {
 public:
  /// Throws `DiskShortage` if the folder cannot be made.
  Workspace(const Path& workdir, std::function<void(CacheNews)> on_news);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  const Path& path() const { return path_; }
  Cache& cache() { return cache_; }
  /// Checks that a task could write here, and clears the cache if that makes the room. Otherwise it
  /// throws `DiskShortage`, whose kind is `crowded` only with `may_hand_back`.
  void prepare(bool may_hand_back);
  bool is_nearly_full() const;

 private:
  /// Makes the folder again if something has removed it, such as whatever cleans `/tmp`.
  void repair();
  /// Writes that much, and returns the `errno` or 0. Only a write reveals a full quota.
  int try_writing(std::size_t bytes) const;

  Path path_;
  std::mutex mutex_;
  os::Fd lock_;
  Cache cache_;
};

}  // namespace rota::actors
