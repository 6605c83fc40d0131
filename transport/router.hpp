#pragma once

#include <array>
#include <functional>
#include <mutex>

#include "os/fd.hpp"
#include "transport/link.hpp"

namespace rota {

/// Delivers envelopes: by hand to the roles of this process, and as frames to all the others.
/// A sender does not know which.
class Router {
 public:
  using Mailbox = std::function<void(Envelope&&)>;

  Router(Link& link, std::function<void(const std::string&)> log);

  /// Only before any envelope is posted. The mailbox may be called from any thread.
  void attach(Role role, Mailbox mailbox) { mailboxes_.at(raw(role)) = std::move(mailbox); }
  /// Has `run` call `on_ready` whenever the descriptor can be read, until it returns false.
  void watch(int descriptor, std::function<bool()> on_ready);
  /// Has `run` call this before it passes on each `Connected`.
  void on_connected(std::function<void()> handler) { on_connected_ = std::move(handler); }
  /// From any thread.
  void post(Envelope&& envelope);
  void post(Role to, Message message) { post({{Role::process}, {to}, 0, std::move(message)}); }
  /// Serves the link on this thread, until a `Quit` is posted or the link fails.
  Quit run();

 private:
  Quit serve();
  void wake();

  Link& link_;
  std::function<void(const std::string&)> log_;
  std::array<Mailbox, raw(Role::process)> mailboxes_;
  std::vector<pollfd> watched_;
  std::vector<std::function<bool()>> watchers_;
  std::function<void()> on_connected_;
  Fd wakeup_;

  std::mutex mutex_;
  std::vector<std::pair<Address, std::string>> outgoing_;
  std::optional<Quit> quit_;
};

}  // namespace rota
