#include "terminal/host.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/model/attempt.hpp"
#include "core/model/text.hpp"
#include "os/clocks.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "terminal/protocol.hpp"
#include "transport/frames.hpp"

namespace rota::terminal {
namespace {

using namespace std::chrono_literals;

/// A program that outlives its user's hang-up is given up after this long, so that it holds no GPU.
constexpr Duration hang_up_patience = 10s;
constexpr std::size_t longest_line = 4000;

[[noreturn]] void become_program(const std::vector<std::string>& command, int terminal) {
  setsid();
  ioctl(terminal, TIOCSCTTY, 0);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(terminal, stream);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvp(command[0].c_str(), os::c_strings(command).data());
  const int status = errno == ENOENT ? not_found : cannot_execute;
  const auto cause = os::system_error_text();
  os::write_all(STDERR_FILENO, "rota: cannot run " + in_quotes(command[0]) + ": " + cause + "\n");
  _exit(status);
}

/// Says whether the process is like an interactive shell at its prompt, which only a hang-up ends.
bool is_idle_and_ignores_term(pid_t process) {
  constexpr std::string_view label = "SigIgn:";
  const auto status =
      os::try_read_file("/proc/" + std::to_string(process) + "/status").value_or("");
  const auto place = status.find(label);
  if (place == std::string::npos) return false;
  const auto ignored = std::strtoull(&status[place + label.size()], nullptr, 16);
  return (ignored >> static_cast<unsigned>(SIGTERM - 1) & 1U) != 0 &&
         os::children_of(process).empty();
}

/// Copies between the standard streams and one program's terminal. Whoever signals a task signals
/// all its processes, so this one passes no signal on, and ends when the program does.
class Host {
 public:
  explicit Host(const std::vector<std::string>& command)
      : command_(command), master_(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK)) {
    if (!master_ || grantpt(master_.get()) != 0 || unlockpt(master_.get()) != 0)
      os::throw_system_error("cannot make a terminal");
    slave_ = os::open_file(ptsname(master_.get()), O_RDWR | O_NOCTTY);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);
  }

  int run() {
    int status = 0;
    while (program_ == 0 || waitpid(program_, &status, WNOHANG) == 0) {
      if (program_ == 0 && (!master_ || was_told_to_end_))
        return signal_exit_base + (was_told_to_end_ ? SIGTERM : SIGHUP);
      if (os::awake_time() >= kill_at_) kill(-program_, SIGKILL);
      if (was_told_to_end_ && is_idle_and_ignores_term(program_)) hang_up();
      serve();
    }
    // A process that the program has left behind may write for ever.
    constexpr int most_reads = 256;
    for (int reads = 0; reads < most_reads; ++reads) {
      if (!copy_output()) break;
    }
    return os::exit_code_of(status);
  }

 private:
  void serve() {
    constexpr std::size_t most_unread_keys = 65'536;
    constexpr int ending_interval_ms = 100;
    // While the program reads no keys, only a hang-up on the input is noticed.
    const short input_events = keys_.size() < most_unread_keys ? POLLIN : 0;
    std::array watched{
        pollfd{signals_.get(), POLLIN, 0}, pollfd{master_ ? STDIN_FILENO : -1, input_events, 0},
        pollfd{master_.get(), static_cast<short>(keys_.empty() ? POLLIN : POLLIN | POLLOUT), 0}};
    poll(watched.data(), watched.size(),
         was_told_to_end_ || has_input_ended_ || !master_ ? ending_interval_ms : -1);
    if (watched[0].revents != 0 && os::take_signal(signals_) == SIGTERM) was_told_to_end_ = true;
    if ((watched[2].revents & POLLIN) != 0) copy_output();
    if (watched[1].revents != 0 &&
        !frames_.read(STDIN_FILENO, [this](const Input& input) { on_input(input); }))
      hang_up();
    if (has_input_ended_ && keys_.empty()) repeat_end_of_file();
    if (keys_.empty() || !master_) return;
    const auto written = write(master_.get(), keys_.data(), keys_.size());
    keys_.erase(0, static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
  }

  void on_input(const Input& input) {
    // The kernel sends WINCH only if the size has changed.
    const winsize size{.ws_row = input.rows, .ws_col = input.columns};
    ioctl(master_.get(), TIOCSWINSZ, &size);
    if (program_ == 0) start(input.erase_key);
    for (const char key : input.keys) {
      keys_ += key;
      line_length_ = key == '\n' || key == '\r' ? 0 : line_length_ + 1;
      // The kernel would drop the rest of a long line. This key passes on what there is so far.
      if (line_length_ == longest_line && reads_whole_lines()) {
        keys_ += CEOF;
        line_length_ = 0;
      }
    }
    has_input_ended_ = has_input_ended_ || input.is_last;
  }

  bool reads_whole_lines() const {
    termios modes{};
    return tcgetattr(slave_.get(), &modes) == 0 && (modes.c_lflag & ICANON) != 0;
  }

  /// A terminal has no lasting end of file, and a program that changes its modes loses the key for
  /// one. So that key is typed whenever the program has read all the others.
  void repeat_end_of_file() {
    pollfd unread{slave_.get(), POLLIN, 0};
    if (os::awake_time() < next_end_of_file_ || poll(&unread, 1, 0) != 0) return;
    keys_ += CEOF;
    next_end_of_file_ = os::awake_time() + 50ms;
  }

  void start(cc_t erase_key) {
    termios modes{};
    tcgetattr(slave_.get(), &modes);
    modes.c_iflag |= IUTF8;
    modes.c_cc[VERASE] = erase_key;
    tcsetattr(slave_.get(), TCSANOW, &modes);
    program_ = fork();
    if (program_ < 0) os::throw_system_error("cannot start a process");
    if (program_ == 0) become_program(command_, slave_.get());
  }

  bool copy_output() {
    std::string bytes;
    if (!master_ || os::read_some(master_.get(), bytes, SIZE_MAX) <= 0) return false;
    if (!os::write_all(STDOUT_FILENO, bytes)) hang_up();
    return true;
  }

  void hang_up() {
    master_.close();
    kill_at_ = std::min(kill_at_, os::awake_time() + hang_up_patience);
  }

  const std::vector<std::string>& command_;
  os::Fd signals_ = os::catch_signals({SIGCHLD, SIGTERM});
  os::Fd master_;
  os::Fd slave_;  ///< This stays open, so that the master never fails while the program runs.
  transport::FrameReader<Input> frames_;
  std::string keys_;
  pid_t program_ = 0;
  std::size_t line_length_ = 0;
  bool has_input_ended_ = false;
  Duration next_end_of_file_{};
  bool was_told_to_end_ = false;
  Duration kill_at_ = endless;
};

}  // namespace

int host(const std::vector<std::string>& command) { return Host{command}.run(); }

}  // namespace rota::terminal
