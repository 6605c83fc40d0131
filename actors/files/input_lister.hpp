#pragma once

#include <map>
#include <mutex>
#include <set>

#include "actors/files/contents.hpp"

namespace rota::actors {

/// Lists inputs with their digests. It reads a file again only if its stamp has changed.
/// For any number of threads.
class InputLister {
 public:
  InputList list(const ListInputs& request, const Leash& leash);

 private:
  using Identity = std::pair<dev_t, ino_t>;
  struct Known {
    Stamp stamp;
    std::string digest;
  };

  std::string digest_of(const Path& path, const Stamp& stamp, bool afresh, const Leash& leash);

  std::mutex mutex_;
  std::map<Identity, Known> known_;
  std::set<Identity> being_read_;  ///< Only large ones.
};

/// The path itself, unless there is a pattern and nothing has that very path. Then it is the
/// matches.
std::vector<Path> paths_of_input(const Path& path, const std::string& pattern);
/// Empty if it could be staged, as far as can be told without listing a folder.
std::string problem_with_input(const Path& path, const std::string& pattern);

}  // namespace rota::actors
