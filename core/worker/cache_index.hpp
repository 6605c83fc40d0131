#pragma once

#include <list>
#include <memory>
#include <unordered_map>

#include "core/messages/scheduling.hpp"
#include "core/model/staging.hpp"

namespace rota::worker {

/// Lists the files in a worker's cache in the order of their last use, and collects the news of
/// them for the scheduler. `DiskBudget` decides which files come and go.
/// Invariant: each digest has at most one file, and each input's key names at most one file, which
/// is whole.
class CacheIndex {
 public:
  struct File;
  /// A sandbox keeps its files by these pointers, which stay valid after a file is removed.
  using Files = std::list<std::shared_ptr<File>>;
  struct File {
    enum class State : std::uint8_t { wanted, fetching, whole, removed };

    std::string digest;
    std::int64_t bytes = 0;
    State state = State::wanted;
    int readers = 0;             ///< This many sandboxes have yet to copy the file.
    int users = 0;               ///< This many sandboxes have the file as an input, copied or not.
    std::vector<InputKey> keys;  ///< The scheduler was told that the worker has these inputs.
    Files::iterator place;
  };

  /// Returns the files, beginning with the one that was used longest ago.
  const Files& by_last_use() const { return by_last_use_; }
  std::int64_t bytes() const { return bytes_; }
  const File* find(const std::string& digest) const;

  /// Makes the file the most recently used one, and adds it if it is new.
  std::shared_ptr<File> use(const std::string& digest, std::int64_t bytes);
  /// Forgets the file and the inputs that it stood for. This may destroy `file`.
  void remove(File& file);
  /// Lets the scheduler count on an input of that size for as long as `file` is here.
  void announce(InputKey key, File& file, std::int64_t input_bytes);
  /// Returns what has changed since the last call, if anything has.
  std::optional<CacheNews> take_news();

  void check_invariants() const;

 private:
  void retract(InputKey key);

  Files by_last_use_;
  std::unordered_map<std::string, std::shared_ptr<File>> by_digest_;
  std::unordered_map<InputKey, File*> by_key_;
  std::int64_t bytes_ = 0;
  CacheNews news_;  ///< Its `bytes` is the size that the scheduler was last told.
};

}  // namespace rota::worker
