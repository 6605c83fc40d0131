// Starts child processes, and finds the processes below another.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/fd.hpp"

namespace rota::os {

struct ChildSetup {
  std::vector<std::string> command;  ///< The first word is a path.
  /// These become the child's descriptors from 0 on, and -1 gives /dev/null. It inherits no others.
  std::vector<int> descriptors{-1, 1, 2};
  /// If this is unset, the child gets this process's own environment.
  std::optional<std::vector<std::string>> environment;
  std::string cwd;
};

/// A child process. It runs in a session of its own, with default signal handling. Destroying this
/// object kills the process, unless it has ended or was detached.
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
  /// Waits for the process to end, and returns its exit code, or 128 + N for signal N.
  int wait();
  /// Returns the same without waiting, or nothing if the process still runs.
  std::optional<int> poll();
  /// Says whether `wait` or `poll` has found that the process has ended.
  bool has_ended() const { return status_.has_value(); }
  void detach() { pid_ = 0; }

 private:
  std::optional<int> reap(int flags);

  pid_t pid_ = 0;
  std::optional<int> status_;
};

/// Turns a wait status into an exit code, or 128 + N for signal N.
int exit_code_of(int wait_status);
/// Returns the null-terminated list that `exec` takes. It points into `words`.
std::vector<char*> c_strings(const std::vector<std::string>& words);
std::vector<pid_t> threads_of(pid_t process);
std::vector<pid_t> children_of(pid_t parent);
std::vector<pid_t> descendants_of(pid_t ancestor);

}  // namespace rota::os
