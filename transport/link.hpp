// A process's connection to the others. The queue's process is the hub; all the rest dial it, and
// it forwards what they send each other.
#pragma once

#include <poll.h>

#include <functional>
#include <memory>
#include <set>
#include <span>

#include "core/messages/message.hpp"
#include "transport/access.hpp"

namespace rota::transport {

/// For one thread at a time.
class Link {
 public:
  /// Also gets `Connected`, `Disconnected` and `Crowded`, and a `Notice` of any trouble.
  using Receiver = std::function<void(Envelope&)>;

  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  /// Never blocks. A frame for a worker or client that is away is dropped: they ask again.
  virtual void send(const Address& to, std::string frame) = 0;
  /// Waits for traffic, for one of `others`, or for the timeout, and passes on what has come.
  virtual void wait(std::span<pollfd> others, Duration timeout, const Receiver& receive) = 0;
};

class Hub : public Link {
 public:
  /// Opens a TCP port to the holders of the keys, and returns the address that it got.
  virtual HostPort listen(const HostPort& address, const Keys& keys) = 0;
};

/// Lock the folder first: binding an ipc path would take it from a live instance.
/// Frames for the `local` roles are received here, and the rest forwarded.
std::unique_ptr<Hub> open_hub(const std::string& endpoint, std::set<Role> local);

/// Keeps trying to connect. While it is not connected it calls `locate` now and then, so the
/// instance may appear, or come back on another port. Keys that were never accepted give a
/// `Failure`.
std::unique_ptr<Link> dial(Address self, std::function<std::optional<Access>()> locate);

}  // namespace rota::transport
