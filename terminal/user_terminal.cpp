#include "terminal/user_terminal.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "terminal/protocol.hpp"
#include "transport/frames.hpp"

namespace rota::terminal {
namespace {

/// A program that is killed may leave a terminal in its own modes. This ends the second screen,
/// colours, a hidden cursor, the keypad's codes, reports of the mouse, and marked pastes. It
/// changes nothing on a terminal that has none of those.
constexpr const char* plain_terminal =
    "\x1b[?1047l\x1b[0m\x1b[?25h\x1b[?1l\x1b>\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l"
    "\x1b[?2004l";

}  // namespace

UserTerminal::UserTerminal()
    : keyboard_(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)), resizes_(os::catch_signals({SIGWINCH})) {
  auto pipe = os::make_pipe();
  dup2(pipe.read.get(), STDIN_FILENO);
  frames_ = std::move(pipe.write);
  os::set_nonblocking(frames_.get());
}

void UserTerminal::take_over() {
  if (std::exchange(was_taken_over_, true)) return;
  if (termios modes{}; tcgetattr(keyboard_.get(), &modes) == 0) {
    usual_modes_ = modes;
    cfmakeraw(&modes);
    tcsetattr(keyboard_.get(), TCSADRAIN, &modes);
    guard_.emplace(keyboard_.get(), *usual_modes_, plain_terminal);
  }
  // The thread begins with every signal blocked, so that it takes none that is meant for another.
  sigset_t all;
  sigset_t own;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &own);
  thread_ = std::jthread{[this] { pass_keys_on(); }};
  pthread_sigmask(SIG_SETMASK, &own, nullptr);
}

void UserTerminal::give_back() {
  stop_.write.close();
  if (thread_.joinable()) thread_.join();
  frames_.close();
  const auto modes = std::exchange(usual_modes_, std::nullopt);
  if (!modes) return;
  if (isatty(STDOUT_FILENO) == 1) os::write_all(STDOUT_FILENO, plain_terminal);
  tcsetattr(keyboard_.get(), TCSADRAIN, &*modes);
  guard_.reset();
}

void UserTerminal::pass_keys_on() const {
  bool has_keys = true;
  for (bool goes_on = send({}, false); goes_on;) {
    std::array watched{pollfd{stop_.read.get(), POLLIN, 0}, pollfd{resizes_.get(), POLLIN, 0},
                       pollfd{has_keys ? keyboard_.get() : -1, POLLIN, 0}};
    poll(watched.data(), watched.size(), -1);
    if (watched[0].revents != 0) return;
    if (watched[1].revents != 0) os::take_signal(resizes_);
    std::string keys;
    const bool is_last =
        watched[2].revents != 0 && os::read_some(keyboard_.get(), keys, SIZE_MAX) <= 0;
    has_keys = has_keys && !is_last;
    goes_on = send(keys, is_last);
  }
}

bool UserTerminal::send(const std::string& keys, bool is_last) const {
  Input input{.keys = keys, .is_last = is_last};
  if (usual_modes_) input.erase_key = usual_modes_->c_cc[VERASE];
  for (const int terminal : {STDOUT_FILENO, keyboard_.get()}) {
    winsize size{};
    if (ioctl(terminal, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0) continue;
    input.rows = size.ws_row;
    input.columns = size.ws_col;
  }
  std::string frame;
  transport::append_frame(frame, input);
  for (std::string_view rest = frame; !rest.empty();) {
    std::array watched{pollfd{stop_.read.get(), POLLIN, 0}, pollfd{frames_.get(), POLLOUT, 0}};
    poll(watched.data(), watched.size(), -1);
    const auto written = write(frames_.get(), rest.data(), rest.size());
    if (watched[0].revents != 0 || (written < 0 && errno != EAGAIN)) return false;
    rest.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
  }
  return true;
}

}  // namespace rota::terminal
