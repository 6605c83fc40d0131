#pragma once

#include <termios.h>

#include <optional>
#include <thread>

#include "os/fd.hpp"
#include "terminal/guard.hpp"

namespace rota::terminal {

/// Is the user's end of `--pty`. It puts a pipe in the place of this process's standard input, and
/// fills that with the frames of protocol.hpp. So whatever passes the input on to a task need not
/// know of terminals. Make it before any other thread is started.
/// Invariant: the terminal is raw only between `take_over` and `give_back`.
class UserTerminal {
 public:
  UserTerminal();
  UserTerminal(const UserTerminal&) = delete;
  UserTerminal& operator=(const UserTerminal&) = delete;
  ~UserTerminal() { give_back(); }

  /// From now on every key goes to the task, Ctrl-C too. Only the first call does anything.
  void take_over();
  bool was_taken_over() const { return was_taken_over_; }
  /// Restores the terminal. The task's terminal hangs up once it has had the last keys.
  void give_back();

 private:
  void pass_keys_on() const;
  /// Returns false if this end is to stop.
  bool send(const std::string& keys, bool is_last) const;

  os::Fd keyboard_;
  os::Fd frames_;
  os::Fd resizes_;
  os::Pipe stop_ = os::make_pipe();
  std::optional<termios> usual_modes_;  ///< It is unset unless a terminal has been made raw.
  std::optional<Guard> guard_;
  bool was_taken_over_ = false;
  std::jthread thread_;
};

}  // namespace rota::terminal
