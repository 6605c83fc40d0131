#include "os/fd.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "core/model/errors.hpp"

namespace rota::os {

void Fd::close() {
  if (fd_ < 0) return;
  const int saved = errno;
  ::close(std::exchange(fd_, -1));
  errno = saved;
}

std::string system_error_text() { return std::generic_category().message(errno); }

void throw_system_error(const std::string& what) { throw Error(what + ": " + system_error_text()); }

Fd try_open(const Path& path, int flags, mode_t mode) {
  return Fd{::open(path.c_str(), flags | O_CLOEXEC, mode)};
}

Fd open_file(const Path& path, int flags, mode_t mode) {
  auto file = try_open(path, flags, mode);
  if (!file) throw_system_error("cannot open " + path.string());
  return file;
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("cannot make a pipe");
  return {Fd{ends[0]}, Fd{ends[1]}};
}

std::pair<Fd, Fd> make_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw_system_error("cannot make a socket");
  return {Fd{ends[0]}, Fd{ends[1]}};
}

void set_nonblocking(int fd) { fcntl(fd, F_SETFL, O_NONBLOCK); }

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto written = ::write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd writable{fd, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

ssize_t read_some(int fd, std::string& to, std::size_t most) {
  // The bytes go through a buffer, because growing the string first would clear bytes that are
  // seldom needed.
  std::array<char, std::size_t{1} << 16U> buffer;  // NOLINT(*-member-init)
  ssize_t count = 0;
  do {
    count = ::read(fd, buffer.data(), std::min(most, buffer.size()));
  } while (count < 0 && errno == EINTR);
  if (count > 0) to.append(buffer.data(), static_cast<std::size_t>(count));
  return count;
}

}  // namespace rota::os
