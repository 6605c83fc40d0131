// A process's connection to the others. The queue's process is the *hub*. All the other processes
// dial the hub, and it forwards what they send to each other.
#pragma once

#include <poll.h>

#include <functional>
#include <memory>
#include <set>
#include <span>

#include "core/messages/message.hpp"
#include "transport/access.hpp"
#include "transport/key_ring.hpp"

namespace rota::transport {

/// Sends and receives frames. Only one thread may use a link at a time.
class Link {
 public:
  /// Gets each envelope that arrives. It also gets the link's own `Connected`, `Disconnected` and
  /// `Crowded`, and a `Notice` of any trouble.
  using Receiver = std::function<void(Envelope&)>;

  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  /// Never blocks. It drops a frame for a worker or a client that is away, since they ask again.
  virtual void send(const Address& to, std::string frame) = 0;
  /// Waits for traffic, for one of `others`, or for the timeout, and passes on what has come.
  virtual void wait(std::span<pollfd> others, Duration timeout, const Receiver& receive) = 0;
};

class Hub : public Link {
 public:
  /// Lets clients make, list and revoke keys in the ring, which must outlive the hub.
  virtual void use_keys(KeyRing& keys) = 0;
  /// Opens a TCP port to the holders of those keys, and returns the address that it got.
  virtual HostPort listen(const HostPort& address) = 0;
};

/// Opens the hub, which receives the frames for the `local` roles and forwards the rest. Lock the
/// folder first, because binding an ipc path would take it from a live instance.
std::unique_ptr<Hub> open_hub(const std::string& endpoint, std::set<Role> local);

/// Returns a link that keeps trying to connect. While it is not connected it calls `locate` now and
/// then, so the instance may appear later, or come back on another port. If the instance refuses
/// the key or speaks another protocol, a client's receiver gets a `Failure`. Any other process can
/// do nothing more, so its `wait` throws an `Error` that says why.
std::unique_ptr<Link> dial(Address self, std::function<std::optional<Access>()> locate);

}  // namespace rota::transport
