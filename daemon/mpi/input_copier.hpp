#pragma once

#include <poll.h>

#include <span>
#include <vector>

#include "os/fd.hpp"

namespace rota::mpi {

/// Gives several ranks each a copy of this process's standard input. What a slow rank has yet to
/// read waits in a temporary file, so one that never reads holds up no other.
class InputCopier {
 public:
  InputCopier();

  /// The standard input for one more rank.
  os::Fd add_reader();
  /// Appends what it waits for. `serve` takes the same entries after the poll.
  void watch(std::vector<pollfd>& watched) const;
  void serve(std::span<const pollfd> events);

 private:
  struct Reader {
    os::Fd pipe;  ///< Closed once the rank has had it all, or has closed its end.
    off_t sent = 0;
  };

  void read_more();
  void send_to(Reader& reader) const;

  os::Fd spool_;
  off_t spooled_ = 0;
  bool has_ended_ = false;
  std::vector<Reader> readers_;
};

}  // namespace rota::mpi
