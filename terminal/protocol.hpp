// `--pty` joins the user's terminal to a pseudo-terminal on the task's worker, through the task's
// ordinary streams. Its standard input carries frames of `Input`, and the end of that stream means
// that the user has gone. Its standard output is what the program writes to its terminal.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/model/fields.hpp"
#include "os/system.hpp"

namespace rota::terminal {

/// The first frame starts the program.
struct Input {
  std::string keys;
  std::uint16_t rows = 24;
  std::uint16_t columns = 80;
  std::uint8_t erase_key = 0x7f;
  bool is_last = false;  ///< The user's input is no terminal, and has ended.
  ROTA_FIELDS(keys, rows, columns, erase_key, is_last)
};

/// Returns the words that give a pseudo-terminal to the command which follows them.
inline std::vector<std::string> host_command() {
  return {os::library_folder() / "rota-terminal", "host"};
}

}  // namespace rota::terminal
