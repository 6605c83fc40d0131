#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <mutex>

#include "os/wakeup.hpp"
#include "transport/link.hpp"

namespace rota::transport {

/// Delivers envelopes: directly to the roles of this process, and as frames to all the others. A
/// sender does not know which. The router also tells the accountant what this process has done.
///
/// Invariant: only the thread in `run` uses the link.
class Router {
 public:
  using Mailbox = std::function<void(Envelope&&)>;

  /// `self` is the address that this process dials as, or `Role::process` for the hub.
  Router(Link& link, Address self, std::function<void(const std::string&)> log);

  /// Delivers the role's envelopes to the mailbox, which any thread may then call. Call this before
  /// any envelope is posted.
  void attach(Role role, Mailbox mailbox) { mailboxes_.at(raw(role)) = std::move(mailbox); }
  /// Makes `run` call `on_ready` whenever the descriptor can be read, until that returns false.
  void watch(int descriptor, std::function<bool()> on_ready);
  /// Makes `run` call the handler before it passes on each `Connected`.
  void on_connected(std::function<void()> handler) { on_connected_ = std::move(handler); }
  /// Offers each envelope to `detour`, which returns whether it has taken it. Any thread may call
  /// `detour`. Call this before any envelope is posted.
  void add_detour(std::function<bool(Envelope&)> detour) { detours_.push_back(std::move(detour)); }

  /// Any thread may post.
  void post(Envelope&& envelope);
  void post(Role to, Message message) {
    post({.from = {Role::process}, .to = {to}, .message = std::move(message)});
  }
  /// Serves the link on this thread, until a `Quit` is posted or the link fails.
  Quit run();

 private:
  Quit serve();
  void receive(Envelope& envelope);
  /// Returns the report of what this process has done since the last report.
  Envelope take_usage() const;
  void send_usage();

  Link& link_;
  Address self_;
  std::function<void(const std::string&)> log_;
  std::array<Mailbox, raw(Role::process)> mailboxes_;
  std::vector<pollfd> watched_;
  std::vector<std::function<bool()>> watchers_;
  std::function<void()> on_connected_;
  std::vector<std::function<bool(Envelope&)>> detours_;
  os::Wakeup wakeup_;
  bool connected_;
  Duration usage_due_ = endless;  ///< This is by `awake_time`.
  std::atomic<std::uint64_t> round_asked_ = 0;
  std::uint64_t round_answered_ = 0;

  std::mutex mutex_;  ///< This guards the members below.
  std::vector<std::pair<Address, std::string>> outgoing_;
  std::optional<Quit> quit_;
};

}  // namespace rota::transport
