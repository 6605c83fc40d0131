// The helpers for ZeroMQ that the hub and the dialler share.
#pragma once

#include <poll.h>

#include <span>
#include <vector>
#include <zmq.hpp>

#include "core/messages/address.hpp"
#include "core/model/time.hpp"

namespace rota::transport {

/// A link reads at most this many frames in a row, so that a flood never starves its sending.
inline constexpr int most_frames_at_once = 256;

/// Says whether the role is one of the actors that `--split` moves to a process of its own. Such an
/// actor has no way to ask again, so no frame to or from it may be dropped.
constexpr bool is_split_actor(Role role) { return role == Role::policy || role == Role::resource; }

/// Says whether the address is that of an actor of a descendant. Such an address has the
/// descendant's number as its id, and the root's hub forwards its frames.
constexpr bool is_of_a_descendant(const Address& address) {
  return is_of_the_scheduler(address.role) && address.id > raw(root_instance);
}

struct SocketEvent {
  int kind = 0;
  int value = 0;  ///< For an event of a connection, this is its descriptor.
};

/// Reads a socket's connection events.
class Monitor {
 public:
  Monitor(zmq::context_t& context, zmq::socket_t& watched, int events);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  /// The monitor must be destroyed before the watched socket, whose closing would otherwise block
  /// on events that nobody reads.
  ~Monitor();

  zmq::socket_t& socket() { return socket_; }
  std::vector<SocketEvent> take_events();

 private:
  zmq::socket_t& watched_;
  zmq::socket_t socket_;
};

zmq::socket_t make_socket(zmq::context_t& context, zmq::socket_type type);
/// Turns heartbeats on for the TCP connections that are made from now on. Without them, a cut link
/// is never noticed.
void enable_heartbeats(zmq::socket_t& socket);
/// Returns a name that is the same for all the addresses that share a connection.
std::string routing_id(const Address& address);
/// Makes a message of the frame. It does not copy a large one.
zmq::message_t to_message(std::string frame);
/// Waits for the sockets and the other descriptors, and returns which of the sockets can be read. A
/// null socket is skipped.
std::vector<bool> poll_all(std::initializer_list<zmq::socket_t*> sockets, std::span<pollfd> others,
                           Duration timeout);

}  // namespace rota::transport
