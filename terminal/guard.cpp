#include "terminal/guard.hpp"

#include <unistd.h>

#include <cstring>

#include "os/system.hpp"

namespace rota::terminal {
namespace {

constexpr int guarded_terminal = 3;

struct GuardedModes {
  termios before{};
  termios during{};
};

bool have_same_flags(const termios& one, const termios& other) {
  return one.c_iflag == other.c_iflag && one.c_oflag == other.c_oflag &&
         one.c_lflag == other.c_lflag;
}

}  // namespace

Guard::Guard(int terminal, const termios& before, const std::string& farewell) {
  GuardedModes modes{.before = before};
  tcgetattr(terminal, &modes.during);
  auto pipe = os::make_pipe();
  pipe_ = std::move(pipe.write);
  os::write_all(pipe_.get(), {reinterpret_cast<const char*>(&modes), sizeof modes});
  process_.emplace(os::ChildSetup{
      .command = {os::library_folder() / "rota-terminal", "guard", farewell},
      .descriptors = {pipe.read.get(), isatty(STDOUT_FILENO) == 1 ? STDOUT_FILENO : -1, -1,
                      terminal}});
}

void Guard::keep_watch(std::string_view farewell) {
  std::string bytes;
  while (os::read_some(STDIN_FILENO, bytes, SIZE_MAX) > 0) {
  }
  GuardedModes modes;
  termios present{};
  if (bytes.size() != sizeof modes || tcgetattr(guarded_terminal, &present) != 0) return;
  std::memcpy(&modes, bytes.data(), sizeof modes);
  // An interactive shell may have been quicker, and have set modes of its own.
  if (have_same_flags(present, modes.during)) tcsetattr(guarded_terminal, TCSANOW, &modes.before);
  os::write_all(STDOUT_FILENO, farewell);
}

}  // namespace rota::terminal
