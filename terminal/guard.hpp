#pragma once

#include <termios.h>

#include <optional>
#include <string>

#include "os/fd.hpp"
#include "os/process.hpp"

namespace rota::terminal {

/// Restores a terminal if this process ends while the object lives, as after KILL or a crash. A
/// second process does that, which the destructor ends.
class Guard {
 public:
  /// `terminal` must have its new modes by now, and `before` are those to restore. `farewell` is
  /// then written to the standard output, if that is a terminal.
  Guard(int terminal, const termios& before, const std::string& farewell);

  /// The second process runs this.
  static void keep_watch(std::string_view farewell);

 private:
  // The process is ended before its pipe closes.
  os::Fd pipe_;
  std::optional<os::Child> process_;
};

}  // namespace rota::terminal
