#pragma once

#include <deque>
#include <map>
#include <typeinfo>

#include "actors/journal/database.hpp"
#include "core/model/job.hpp"

namespace rota::actors {

/// The journal's table of options, environments, sweep items and calls' arguments. Equal values are
/// stored once, and the jobs that are read back share them in memory too.
class Blobs {
 public:
  explicit Blobs(Database& database) : database_(database) {}

  /// Returns the id of the blob with these bytes, which is never 0. It needs an open transaction.
  std::int64_t store(const std::string& bytes);
  /// Returns null for a blob that is missing or cannot be read.
  template <class T>
  Shared<T> read(std::int64_t id);

  /// Begins a search for the blobs that no job uses. From now on, `store` marks what it returns.
  void clear_marks();
  void mark(std::int64_t id) {
    if (id >= 0 && id < std::ssize(is_marked_)) is_marked_[static_cast<std::size_t>(id)] = true;
  }
  /// Deletes the unmarked blobs among the next `count` ids from `from` on, and moves `from` past
  /// them. Returns false once no id is left. It needs an open transaction.
  bool delete_unmarked(std::int64_t& from, std::int64_t count);

  /// Call this whenever rows may have gone, since SQLite then gives their ids out again.
  void clear_cache() { cache_.clear(); }
  /// From now on, a blob on a broken page counts as missing, and throws nothing.
  void pass_over_broken_pages() { passes_over_broken_pages_ = true; }

 private:
  struct Cached {
    const std::type_info* type = nullptr;
    std::weak_ptr<const void> value;
  };

  Database& database_;
  std::map<std::int64_t, Cached> cache_;
  /// When the cache is larger than this, its expired entries are removed.
  std::size_t prune_at_ = 0;
  std::deque<std::shared_ptr<const void>> recent_;  ///< This keeps the latest blobs in the cache.
  bool passes_over_broken_pages_ = false;
  std::vector<bool> is_marked_;  ///< This has a place for each id that the search began with.
};

}  // namespace rota::actors
