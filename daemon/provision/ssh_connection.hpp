#pragma once

#include <poll.h>

#include <deque>
#include <vector>

#include "daemon/provision/ssh_dialogue.hpp"
#include "os/process.hpp"

namespace rota::daemon::ssh {

/// Owns one ssh process, and its three streams. No call waits for the process or the host.
class Connection {
 public:
  explicit Connection(const std::vector<std::string>& command)
      : Connection(command, os::make_socket_pair(), os::make_pipe(), os::make_pipe()) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  /// Ends the process if it still runs, together with any proxy that it has started.
  ~Connection();

  void send(const Order& order);
  /// Adds the descriptors on which `exchange` waits.
  void watch(std::vector<pollfd>& watched) const;
  /// Sends what it can, and returns the news that has come.
  std::vector<News> exchange();
  /// Returns the exit status, once the process has ended and `exchange` has returned its last news.
  std::optional<int> status() const { return status_; }
  /// Returns the last lines of its stderr, as one line.
  std::string complaint() const;

 private:
  Connection(const std::vector<std::string>& command, std::pair<os::Fd, os::Fd> input,
             os::Pipe output, os::Pipe errors);
  void send_unsent();

  os::Child process_;
  os::Fd input_;
  os::Fd output_;
  os::Fd errors_;
  std::string unsent_;
  std::string unread_output_;
  std::string unread_errors_;
  std::deque<std::string> last_errors_;
  std::optional<int> status_;
};

}  // namespace rota::daemon::ssh
