#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <mutex>

#include "os/fd.hpp"
#include "transport/link.hpp"

namespace rota::transport {

/// Delivers envelopes: by hand to the roles of this process, and as frames to all the others.
/// A sender does not know which. It also tells the accountant what this process has done.
class Router {
 public:
  using Mailbox = std::function<void(Envelope&&)>;

  /// `self` is the address that this process dials as, or `Role::process` for the hub.
  Router(Link& link, Address self, std::function<void(const std::string&)> log);

  /// Only before any envelope is posted. The mailbox may be called from any thread.
  void attach(Role role, Mailbox mailbox) { mailboxes_.at(raw(role)) = std::move(mailbox); }
  /// Has `run` call `on_ready` whenever the descriptor can be read, until it returns false.
  void watch(int descriptor, std::function<bool()> on_ready);
  /// Has `run` call this before it passes on each `Connected`.
  void on_connected(std::function<void()> handler) { on_connected_ = std::move(handler); }
  /// Only before any envelope is posted. It is offered each one for a client, from any thread, and
  /// says whether it has taken it.
  void set_detour(std::function<bool(const Envelope&)> detour) { detour_ = std::move(detour); }
  /// From any thread.
  void post(Envelope&& envelope);
  void post(Role to, Message message) { post({{Role::process}, {to}, 0, std::move(message)}); }
  /// Serves the link on this thread, until a `Quit` is posted or the link fails.
  Quit run();

 private:
  Quit serve();
  void receive(Envelope& envelope);
  void send_usage();
  void wake();

  Link& link_;
  Address self_;
  std::function<void(const std::string&)> log_;
  std::array<Mailbox, raw(Role::process)> mailboxes_;
  std::vector<pollfd> watched_;
  std::vector<std::function<bool()>> watchers_;
  std::function<void()> on_connected_;
  std::function<bool(const Envelope&)> detour_;
  os::Fd wakeup_;
  bool connected_;
  Duration usage_due_ = endless;  ///< By `steady_time`.
  std::atomic<std::uint64_t> round_asked_ = 0;
  std::uint64_t round_answered_ = 0;

  std::mutex mutex_;
  std::vector<std::pair<Address, std::string>> outgoing_;
  std::optional<Quit> quit_;
};

}  // namespace rota::transport
