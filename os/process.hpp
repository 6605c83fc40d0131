#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/fd.hpp"

namespace rota::os {

struct ChildSetup {
  std::vector<std::string> command;  ///< The first word is a path.
  /// The child's descriptors from 0 on; -1 gives /dev/null. It inherits no others.
  std::vector<int> descriptors{-1, 1, 2};
  std::optional<std::vector<std::string>> environment;  ///< This process's own, if unset.
  std::string cwd;
};

/// A child process. It runs in a session of its own, with default signal handling.
/// Unless it has ended or was detached, destroying this kills it.
class Child {
 public:
  explicit Child(const ChildSetup& setup);
  Child(Child&& other) noexcept : pid_(std::exchange(other.pid_, 0)), status_(other.status_) {}
  Child& operator=(Child&&) = delete;
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  void signal(int number) const;
  /// The exit code, or 128 + N for signal N.
  int wait();
  std::optional<int> poll();
  /// As far as `wait` and `poll` have found.
  bool has_ended() const { return status_.has_value(); }
  void detach() { pid_ = 0; }

 private:
  std::optional<int> reap(int flags);

  pid_t pid_ = 0;
  std::optional<int> status_;
};

/// A wait status as an exit code, or 128 + N for signal N.
int exit_code_of(int wait_status);
/// The null-terminated list that `exec` takes. It points into `words`.
std::vector<char*> c_strings(const std::vector<std::string>& words);
std::vector<pid_t> threads_of(pid_t process);
std::vector<pid_t> children_of(pid_t parent);
std::vector<pid_t> descendants_of(pid_t ancestor);

}  // namespace rota::os
