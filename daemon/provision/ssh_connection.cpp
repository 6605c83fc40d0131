#include "daemon/provision/ssh_connection.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <csignal>

#include "config/strings.hpp"

namespace rota::daemon::ssh {
namespace {

/// Appends what the pipe holds, and closes the pipe at its end.
void read_waiting_bytes(os::Fd& pipe, std::string& to) {
  constexpr std::size_t most_bytes = std::size_t{1} << 20U;
  while (pipe && to.size() < most_bytes) {
    const auto count = os::read_some(pipe.get(), to, most_bytes);
    if (count == 0) pipe.close();
    if (count < 0) return;
  }
}

}  // namespace

Connection::Connection(const std::vector<std::string>& command, std::pair<os::Fd, os::Fd> input,
                       os::Pipe output, os::Pipe errors)
    : process_({.command = command,
                .descriptors = {input.second.get(), output.write.get(), errors.write.get()}}),
      input_(std::move(input.first)),
      output_(std::move(output.read)),
      errors_(std::move(errors.read)) {
  os::set_nonblocking(output_.get());
  os::set_nonblocking(errors_.get());
}

// The process leads its own group, and its id is not given out again before it has been reaped.
Connection::~Connection() {
  if (!process_.has_ended()) kill(-process_.pid(), SIGKILL);
}

void Connection::send(const Order& order) {
  unsent_ += order.encoded();
  send_unsent();
}

void Connection::send_unsent() {
  if (unsent_.empty()) return;
  const auto count =
      ::send(input_.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count > 0) {
    unsent_.erase(0, static_cast<std::size_t>(count));
  } else if (errno != EAGAIN) {
    unsent_.clear();
  }
}

void Connection::watch(std::vector<pollfd>& watched) const {
  watched.push_back({.fd = output_.get(), .events = POLLIN});
  watched.push_back({.fd = errors_.get(), .events = POLLIN});
  if (!unsent_.empty()) watched.push_back({.fd = input_.get(), .events = POLLOUT});
}

std::vector<News> Connection::exchange() {
  constexpr std::size_t most_error_lines = 3;
  send_unsent();
  // The status is taken first, so that all which an ended process has written is read below.
  status_ = process_.poll();
  read_waiting_bytes(output_, unread_output_);
  read_waiting_bytes(errors_, unread_errors_);
  if (status_) unread_errors_ += '\n';
  while (const auto line = take_line(unread_errors_)) {
    if (!config::trimmed(*line).empty()) last_errors_.emplace_back(config::trimmed(*line));
    if (last_errors_.size() > most_error_lines) last_errors_.pop_front();
  }
  std::vector<News> all;
  while (const auto line = take_line(unread_output_)) {
    if (auto news = News::parse(*line)) all.push_back(std::move(*news));
  }
  return all;
}

std::string Connection::complaint() const {
  return config::join({last_errors_.begin(), last_errors_.end()}, " ");
}

}  // namespace rota::daemon::ssh
