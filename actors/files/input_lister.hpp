#pragma once

#include <map>
#include <mutex>
#include <set>

#include "actors/files/contents.hpp"
#include "actors/files/saved_outputs.hpp"

namespace rota::actors {

/// Lists inputs with their digests. It remembers each digest, and reads a file again only if its
/// stamp has changed. Any number of threads may use it at once.
class InputLister {
 public:
  explicit InputLister(const SavedOutputs& saved) : saved_(saved) {}

  InputList list(const ListInputs& request, const std::stop_token& stop);

 private:
  using Identity = std::pair<dev_t, ino_t>;
  struct Known {
    FileStamp stamp;
    std::string digest;
  };

  std::string digest_of(const Path& path, const FileStamp& stamp, bool afresh,
                        const std::stop_token& stop);

  const SavedOutputs& saved_;
  std::mutex mutex_;
  std::map<Identity, Known> known_;
  std::set<Identity> large_files_being_read_;
};

/// Returns the paths that an input names. That is the path itself, unless there is a pattern and no
/// file has that very path.
std::vector<Path> paths_of_input(const Path& path, const std::string& pattern);
/// Returns why the input cannot be staged, or nothing. It does not look inside a folder.
std::string problem_with_input(const Path& path, const std::string& pattern);

}  // namespace rota::actors
