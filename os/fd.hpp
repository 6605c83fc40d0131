// File descriptors, and the system calls on them that every program of Rota needs.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace rota {

using Path = std::filesystem::path;

}  // namespace rota

namespace rota::os {

/// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  Fd(const Fd&) = delete;
  Fd& operator=(const Fd&) = delete;
  ~Fd() { close(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  /// Leaves `errno` as it was.
  void close();

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd read;
  Fd write;
};

/// Throws an `Error` that ends with the system's words for `errno`.
[[noreturn]] void throw_system_error(const std::string& what);
std::string system_error_text();

/// Opens the file, with close-on-exec. On failure the result is empty, and `errno` says why.
Fd try_open(const Path& path, int flags, mode_t mode = 0600);
/// Does the same, but throws on failure.
Fd open_file(const Path& path, int flags, mode_t mode = 0600);
Pipe make_pipe();
/// Returns two connected stream sockets.
std::pair<Fd, Fd> make_socket_pair();
void set_nonblocking(int fd);
/// Returns false, with `errno` set, if it could not write all the bytes.
bool write_all(int fd, std::string_view bytes);
/// Appends up to `most` bytes, and returns what `read` does.
ssize_t read_some(int fd, std::string& to, std::size_t most);

}  // namespace rota::os
