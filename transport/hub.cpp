// The link of the queue's process: one ZeroMQ router socket, which every other process dials.
#include <fmt/core.h>
#include <netdb.h>

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <zmq_addon.hpp>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/meter.hpp"
#include "os/system.hpp"
#include "transport/admission.hpp"
#include "transport/link.hpp"
#include "transport/sockets.hpp"
#include "transport/wire.hpp"

namespace rota::transport {
namespace {

using namespace std::chrono_literals;

// After a connection has closed, `find_departed` probes at this interval, for this long.
constexpr Duration probe_interval = 5ms;
constexpr Duration probe_span = 250ms;
constexpr Duration warning_interval = 1s;

/// Looks the host's name up, because ZeroMQ binds only to numeric addresses.
std::string numeric_host(const HostPort& address) {
  if (address.host.starts_with('[')) return address.host;
  if (address.is_wildcard()) return "0.0.0.0";
  const addrinfo hints{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(address.host.c_str(), nullptr, &hints, &found); error != 0) {
    throw InputError(
        fmt::format("cannot listen on {}: {}", in_quotes(address.host), gai_strerror(error)));
  }
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(found->ai_addr, found->ai_addrlen, text.data(), text.size(), nullptr, 0,
              NI_NUMERICHOST);
  freeaddrinfo(found);
  return text.data();
}

class SocketHub : public Hub {
 public:
  SocketHub(const std::string& endpoint, std::set<Role> local) : local_roles_(std::move(local)) {
    limit_connections();
    socket_.set(zmq::sockopt::router_mandatory, true);
    socket_.set(zmq::sockopt::router_handover, true);
    socket_.set(zmq::sockopt::backlog, 1024);
    try {
      socket_.bind(endpoint);
    } catch (const zmq::error_t& error) {
      throw Error(fmt::format("cannot make the socket {}: {}", endpoint, error.what()));
    }
  }

  HostPort listen(const HostPort& address, const Keys& keys) override {
    zmq_z85_decode(admitted_key_.data(), keys.access.public_key.c_str());
    // Each bind keeps the options as they are then, so the local socket stays without CURVE.
    socket_.set(zmq::sockopt::curve_server, true);
    socket_.set(zmq::sockopt::curve_secretkey, keys.server_secret);
    socket_.set(zmq::sockopt::zap_domain, "rota");
    socket_.set(zmq::sockopt::ipv6, address.host.starts_with('['));
    enable_heartbeats(socket_);
    if (!authenticator_) {
      authenticator_ = zmq::socket_t{context_, zmq::socket_type::rep};
      authenticator_.set(zmq::sockopt::linger, 0);
      authenticator_.bind("inproc://zeromq.zap.01");
    }
    const auto host = numeric_host(address);
    try {
      socket_.bind(fmt::format("tcp://{}:{}", host, address.port));
    } catch (const zmq::error_t& error) {
      throw Error(fmt::format("cannot listen on {}: {}", printable(address.text()), error.what()));
    }
    return {host, HostPort::parse(socket_.get(zmq::sockopt::last_endpoint)).port};
  }

  void send(const Address& to, std::string frame) override {
    route(to, to_message(std::move(frame)));
  }

  void wait(std::span<pollfd> others, Duration timeout, const Receiver& receive) override {
    if (!closed_descriptors_.empty() || !unsent_.empty())
      timeout = std::min(timeout, probe_interval);
    const auto readable =
        poll_all({&socket_, &monitor_.socket(), authenticator_ ? &authenticator_ : nullptr}, others,
                 timeout);
    const bool has_frames = readable[0];
    const bool has_events = readable[1];
    const bool has_handshake = readable[2];
    if (has_handshake) authenticate();
    if (has_events) {
      for (const auto& event : monitor_.take_events())
        closed_descriptors_[event.value] = os::steady_now();
    }
    const bool drained = !has_frames || receive_frames(receive);
    send_unsent();
    if (drained) find_departed(receive);
  }

 private:
  struct Peer {
    int descriptor = -1;
    bool local = false;  ///< The peer came through the folder's socket, not over TCP.
  };
  enum class Sent { yes, full, unreachable };

  Sent try_send(const Address& to, zmq::message_t& frame) {
    const auto id = routing_id(to);
    if (zmq_send(socket_.handle(), id.data(), id.size(), ZMQ_SNDMORE | ZMQ_DONTWAIT) < 0) {
      return zmq_errno() == EHOSTUNREACH ? Sent::unreachable : Sent::full;
    }
    return socket_.send(frame, zmq::send_flags::dontwait) ? Sent::yes : Sent::full;
  }

  /// Sends the frame. One for an actor under `--split` is kept if it cannot be sent, even if that
  /// actor has yet to connect.
  void route(const Address& to, zmq::message_t frame) {
    const bool keep = is_split_actor(to.role) && !is_of_a_descendant(to);
    if ((unsent_.empty() || !keep) && try_send(to, frame) == Sent::yes) return;
    if (keep) unsent_.emplace_back(to, std::move(frame));
  }

  void send_unsent() {
    while (!unsent_.empty() &&
           try_send(unsent_.front().first, unsent_.front().second) == Sent::yes) {
      unsent_.pop_front();
    }
  }

  /// Returns whether it has read every frame that was waiting.
  bool receive_frames(const Receiver& receive) {
    for (int count = 0; count < most_frames_at_once; ++count) {
      std::vector<zmq::message_t> parts;
      if (!zmq::recv_multipart(socket_, std::back_inserter(parts), zmq::recv_flags::dontwait))
        return true;
      try {
        if (parts.size() != 2) throw Error("a message in several frames");
        dispatch(parts[0].to_string_view(), parts[1], receive);
      } catch (const Error& error) {
        Envelope dropped{
            .from = {Role::process}, .to = {Role::queue}, .message = Dropped{error.what()}};
        receive(dropped);
      }
    }
    return false;
  }

  /// Checks that the sender may send this frame, and then delivers it here or forwards it.
  void dispatch(std::string_view sender, zmq::message_t& frame, const Receiver& receive) {
    if (frame.size() > max_frame_bytes) throw Error("it is over " + size_text(max_frame_bytes));
    const os::Busy busy{Work::codec};
    const auto header = header_of(frame.to_string_view());
    if (sender != routing_id(header.from) || header.to.role > Role::client)
      throw Error("a false address");
    if (header.version != protocol_version) {
      send(header.from,
           to_frame({header.to, header.from, header.request,
                     Failure{fmt::format("the instance speaks protocol {} and this program {}: "
                                         "use the same version of Rota for both",
                                         protocol_version, header.version)}}));
      return;
    }
    // Only a peer that `authenticate` has admitted has a user, and all of those came over TCP.
    const char* user = zmq_msg_gets(frame.handle(), "User-Id");
    const bool is_local = user == nullptr || *user == '\0';
    const auto role = header.from.role;
    if (is_of_a_descendant(header.from) || is_of_a_descendant(header.to)) {
      pass_for_descendant(header, is_local, frame, receive);
      return;
    }
    const bool is_actor = is_split_actor(role) && is_local && !local_roles_.contains(role);
    if (!is_actor && (!is_an_outsider(role) || !is_of_the_scheduler(header.to.role))) {
      throw Error("a false address");
    }
    const auto descriptor = zmq_msg_get(frame.handle(), ZMQ_SRCFD);
    peers_[header.from] = {descriptor, is_local};
    if (role == Role::client && is_in_reserve(descriptor)) warn_of_crowding(header.from, receive);
    if (local_roles_.contains(header.to.role)) {
      auto envelope = from_frame(frame.to_string_view());
      os::Busy::turn_to(Work::transport);
      receive(envelope);
    } else {
      os::Busy::turn_to(Work::transport);
      route(header.to, std::move(frame));
    }
  }

  /// Passes on a frame between a descendant and its workers, its policy or the file server.
  void pass_for_descendant(const Header& header, bool is_local, zmq::message_t& frame,
                           const Receiver& receive) {
    const auto& [version, from, to, request] = header;
    const bool is_from_the_head = is_local && is_of_the_scheduler(from.role);
    const bool is_from_its_policy = from.role == Role::policy && from.id == to.id;
    if (!is_from_the_head && !is_from_its_policy && from.role != Role::worker)
      throw Error("a false address");
    if (is_of_the_scheduler(to.role) && to.id == 0) {
      if (to.role != Role::file_server) throw Error("a false address");
      auto envelope = from_frame(frame.to_string_view());
      receive(envelope);
      return;
    }
    os::Busy::turn_to(Work::transport);
    route(to, std::move(frame));
  }

  /// Tells that client, ahead of its reply, that descriptors are short. It tells the other clients
  /// now and then, so that those which only wait give up their connections.
  void warn_of_crowding(const Address& client, const Receiver& receive) {
    const auto warn = [&](const Address& to) {
      send(to, to_frame({.to = to, .message = Crowded{}}));
    };
    if (!next_warning_) {
      Envelope notice{
          .to = {Role::process},
          .message = Notice{"short of descriptors, so clients take turns: raise `ulimit -n`"}};
      receive(notice);
    } else if (os::awake_time() < *next_warning_) {
      warn(client);
      return;
    }
    next_warning_ = os::awake_time() + warning_interval;
    for (const auto& [address, peer] : peers_) {
      if (address.role == Role::client) warn(address);
    }
  }

  /// Reports the peers that have gone. The monitor says only which descriptor has closed, perhaps
  /// before its last frames are read, or after it has been reused. So for a while each peer of that
  /// descriptor is sent an empty frame, which fails if the peer has gone.
  void find_departed(const Receiver& receive) {
    const auto now = os::steady_now();
    if (closed_descriptors_.empty() || now < next_probe_) return;
    next_probe_ = now + probe_interval;
    std::erase_if(peers_, [&](const auto& entry) {
      const auto& [address, peer] = entry;
      zmq::message_t empty;
      if (!closed_descriptors_.contains(peer.descriptor) ||
          try_send(address, empty) != Sent::unreachable)
        return false;
      Envelope gone{.to = {Role::queue}, .message = Disconnected{address, peer.local}};
      receive(gone);
      return true;
    });
    // After a long gap between probes the span begins again, because this process may have been
    // stopped.
    if (std::exchange(last_probe_, now) + probe_span < now) {
      for (auto& [descriptor, since] : closed_descriptors_) since = now;
    }
    std::erase_if(closed_descriptors_,
                  [&](const auto& entry) { return now - entry.second > probe_span; });
  }

  /// Answers one request of ZeroMQ's authentication protocol, ZAP. The request's seventh frame is
  /// the peer's public key.
  void authenticate() {
    std::vector<zmq::message_t> request;
    if (!zmq::recv_multipart(authenticator_, std::back_inserter(request),
                             zmq::recv_flags::dontwait))
      return;
    const bool admitted =
        request.size() == 7 && request[5].to_string_view() == "CURVE" &&
        std::ranges::equal(admitted_key_,
                           std::span{request[6].data<std::uint8_t>(), request[6].size()});
    const auto id = request.size() > 1 ? request[1].to_string() : "";
    const std::array reply{zmq::str_buffer("1.0"),
                           zmq::buffer(id),
                           admitted ? zmq::str_buffer("200") : zmq::str_buffer("400"),
                           zmq::str_buffer(""),
                           zmq::str_buffer("access"),
                           zmq::str_buffer("")};
    zmq::send_multipart(authenticator_, reply);
  }

  zmq::context_t context_;
  zmq::socket_t socket_ = make_socket(context_, zmq::socket_type::router);
  Monitor monitor_{context_, socket_, ZMQ_EVENT_DISCONNECTED};
  zmq::socket_t authenticator_;
  std::array<std::uint8_t, 32> admitted_key_{};
  std::set<Role> local_roles_;
  std::map<Address, Peer> peers_;
  /// This has the time at which each descriptor that is still being probed closed.
  std::map<int, TimePoint> closed_descriptors_;
  TimePoint next_probe_{};
  TimePoint last_probe_{};
  std::optional<Duration> next_warning_;
  std::deque<std::pair<Address, zmq::message_t>> unsent_;
};

}  // namespace

std::unique_ptr<Hub> open_hub(const std::string& endpoint, std::set<Role> local) {
  return std::make_unique<SocketHub>(endpoint, std::move(local));
}

}  // namespace rota::transport
