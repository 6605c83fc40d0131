// What the hub and the dialler share of ZeroMQ.
#pragma once

#include <poll.h>

#include <span>
#include <vector>
#include <zmq.hpp>

#include "core/messages/address.hpp"
#include "core/model/time.hpp"

namespace rota::transport {

/// So that sending is never starved by a flood.
inline constexpr int most_frames_at_once = 256;

struct SocketEvent {
  int kind = 0;
  int value = 0;  ///< The descriptor, for a connection's event.
};

/// Reads a socket's connection events.
class Monitor {
 public:
  Monitor(zmq::context_t& context, zmq::socket_t& watched, int events);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  /// Must come before the watched socket's: events that nobody reads would block its closing.
  ~Monitor();

  zmq::socket_t& socket() { return socket_; }
  std::vector<SocketEvent> take_events();

 private:
  zmq::socket_t& watched_;
  zmq::socket_t socket_;
};

zmq::socket_t make_socket(zmq::context_t& context, zmq::socket_type type);
/// Applies to TCP connections made from now on: a cut link is otherwise never noticed.
void enable_heartbeats(zmq::socket_t& socket);
std::string routing_id(const Address& address);
/// Takes over the frame's bytes.
zmq::message_t to_message(std::string frame);
/// Polls both kinds, and returns which sockets can be read.
std::vector<bool> poll_all(std::initializer_list<zmq::socket_t*> sockets, std::span<pollfd> others,
                           Duration timeout);

}  // namespace rota::transport
