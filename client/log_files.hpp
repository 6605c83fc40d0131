#pragma once

#include <functional>
#include <map>

#include "core/messages/requests.hpp"
#include "os/fd.hpp"

namespace rota::client {

/// Reads the files of `--output` and `--error`, as they grow and are replaced.
/// Invariant: no byte of a file is given out twice, however many tasks write to it.
class LogFiles {
 public:
  using Receive = std::function<void(std::string_view bytes)>;

  /// Gives out what is new at that path. A file that is new to this object is read from its `tail`,
  /// if one is given. Returns false if there is no file that can be read.
  bool read(const std::string& path, std::optional<ReadOutput::Tail> tail, const Receive& receive);

  /// Closes the file. A later `read` goes on where the last one ended.
  void close(const std::string& path) { files_[path].descriptor.close(); }

 private:
  struct File {
    os::Fd descriptor;  ///< It stays open, so that the end of a renamed file is not missed.
    std::uint64_t inode = 0;
    std::int64_t offset = 0;
  };

  static void read_rest(File& file, const Receive& receive);

  std::map<std::string, File> files_;
};

}  // namespace rota::client
