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
#include "os/happens_before.hpp"
#include "os/meter.hpp"
#include "os/system.hpp"
#include "transport/admission.hpp"
#include "transport/key_requests.hpp"
#include "transport/link.hpp"
#include "transport/rights.hpp"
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

  void use_keys(KeyRing& keys) override { keys_ = &keys; }

  HostPort listen(const HostPort& address) override {
    ROTA_ASSERT(keys_ != nullptr && !keys_->server_secret().empty());
    // Each bind keeps the options as they are then, so the local socket stays without CURVE.
    socket_.set(zmq::sockopt::curve_server, true);
    socket_.set(zmq::sockopt::curve_secretkey, keys_->server_secret());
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
  /// Describes a process, or one client, that has sent something.
  struct Peer {
    std::string connection;  ///< The socket knows the peer by this name.
    int descriptor = -1;
    /// This is empty if the peer came through the folder's socket, and not over TCP.
    std::string public_key;
    std::set<Address> addresses;  ///< The root's actors must hear when these have gone.
  };
  /// Describes a frame that has come in.
  struct Arrival {
    std::string_view connection;
    std::string_view public_key;
    Header header;
    zmq::message_t& frame;

    bool is_local() const { return public_key.empty(); }
    const Address& sender() const { return header.is_introduction ? header.to : header.from; }
  };
  enum class Sent { yes, full, unreachable };

  Sent try_send(std::string_view connection, zmq::message_t& frame) {
    if (zmq_send(socket_.handle(), connection.data(), connection.size(),
                 ZMQ_SNDMORE | ZMQ_DONTWAIT) < 0) {
      return zmq_errno() == EHOSTUNREACH ? Sent::unreachable : Sent::full;
    }
    return socket_.send(frame, zmq::send_flags::dontwait) ? Sent::yes : Sent::full;
  }

  Sent try_send(const Address& to, zmq::message_t& frame) {
    const auto peer = peers_.find(routing_id(to));
    return peer != peers_.end() ? try_send(peer->second.connection, frame) : Sent::unreachable;
  }

  /// Sends a message of the hub's own on that connection, whether or not it is a peer's.
  void answer(std::string_view connection, const Caller& caller, Message message) {
    auto frame =
        to_message(to_frame({{Role::process}, caller.client, caller.request, std::move(message)}));
    try_send(connection, frame);
  }

  static void log(std::string text, const Receiver& receive) {
    Envelope notice{.to = {Role::process}, .message = Notice{std::move(text)}};
    receive(notice);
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

  static std::string user_of(zmq::message_t& frame) {
    // ZeroMQ's own thread has written the text before it handed the frame over.
    [[maybe_unused]] const os::UncheckedForRaces unchecked;
    const char* user = zmq_msg_gets(frame.handle(), "User-Id");
    return user != nullptr ? user : "";
  }

  /// Checks the sender's protocol and key. A sender that fails either is told why.
  void dispatch(std::string_view connection, zmq::message_t& frame, const Receiver& receive) {
    if (frame.size() > max_frame_bytes) throw Error("it is over " + size_text(max_frame_bytes));
    const os::Busy busy{Work::codec};
    // Only a peer that `authenticate` has admitted has a user, and all of those came over TCP.
    const auto user = user_of(frame);
    const Arrival arrival{.connection = connection,
                          .public_key = user,
                          .header = header_of(frame.to_string_view()),
                          .frame = frame};
    const auto& header = arrival.header;
    try {
      check_protocol(arrival, receive);
      const auto rights =
          arrival.is_local() ? Rights{} : Rights{*keys_, arrival.public_key, header.task_key};
      rights.check_sender(arrival.sender());
      if (header.is_introduction) {
        note_peer(arrival, rights);
      } else if (is_of_a_descendant(header.from) || is_of_a_descendant(header.to)) {
        pass_for_descendant(arrival, rights, receive);
      } else {
        pass_for_root(arrival, rights, receive);
      }
    } catch (const Refusal& refusal) {
      // Only a client's request can be refused alone. Any other peer must leave.
      const auto request = header.from.role == Role::client ? header.request : 0;
      answer(connection, {header.from, request}, Failure{refusal.what()});
    }
  }

  void check_protocol(const Arrival& arrival, const Receiver& receive) {
    const Version theirs{arrival.header.release, arrival.header.version};
    if (theirs.protocol == protocol_version) return;
    // A worker under systemd comes back every few seconds, and must not fill the log.
    if (std::exchange(last_refused_protocol_, theirs.protocol) != theirs.protocol)
      log("refused " + version_text(theirs) + ": this is " + version_text(own_version()), receive);
    throw Refusal(mismatch_text(own_version(), theirs));
  }

  /// Records on which connection the sender of the frame can be reached.
  Peer& note_peer(const Arrival& arrival, const Rights& rights) {
    const auto& sender = arrival.sender();
    auto name = routing_id(sender);
    if (sender.role > Role::client || (sender.role == Role::client && name != arrival.connection))
      throw Error("a false address");
    auto& peer = peers_[std::move(name)];
    if (peer.connection != arrival.connection) {
      // A process that has started anew takes over its address, if it has all rights.
      const bool takes_over = arrival.header.is_introduction && rights.are_all();
      if (!peer.connection.empty() && !takes_over) throw Error("a false address");
      peer.connection = arrival.connection;
    }
    peer.descriptor = zmq_msg_get(arrival.frame.handle(), ZMQ_SRCFD);
    peer.public_key = arrival.public_key;
    return peer;
  }

  /// Delivers a frame for the root here, or forwards it to an actor under `--split`.
  void pass_for_root(const Arrival& arrival, const Rights& rights, const Receiver& receive) {
    const auto& from = arrival.header.from;
    const auto& to = arrival.header.to;
    const bool is_client = from.role == Role::client;
    const bool is_actor = is_split_actor(from.role) && arrival.is_local() &&
                          !local_roles_.contains(from.role) && to.role <= Role::client;
    const bool is_about_keys = is_client && to.role == Role::process;
    if (!is_actor && !is_about_keys &&
        (!is_an_outsider(from.role) || !is_of_the_scheduler(to.role)))
      throw Error("a false address");
    auto& peer = note_peer(arrival, rights);
    peer.addresses.insert(from);
    if (is_client && is_in_reserve(peer.descriptor)) warn_of_crowding(from, receive);

    const bool is_for_here = is_about_keys || local_roles_.contains(to.role);
    std::optional<Envelope> envelope;
    if (is_for_here || (is_client && !rights.are_all())) {
      envelope = from_frame(arrival.frame.to_string_view());
      if (is_client) rights.check_request(*envelope);
    }
    os::Busy::turn_to(Work::transport);
    if (is_about_keys) {
      serve_key_request(*envelope, arrival, rights, receive);
    } else if (is_for_here) {
      receive(*envelope);
    } else {
      route(to, std::move(arrival.frame));
    }
  }

  /// Passes on a frame between a descendant and its workers or another instance.
  void pass_for_descendant(const Arrival& arrival, const Rights& rights, const Receiver& receive) {
    const auto& from = arrival.header.from;
    const auto& to = arrival.header.to;
    const bool is_from_the_head = arrival.is_local() && is_of_the_scheduler(from.role);
    const bool is_for_the_root = is_of_the_scheduler(to.role) && !is_of_a_descendant(to);
    const bool may_reach_the_root =
        is_from_the_head && (to.role == Role::file_server || to.role == Role::resource);
    if ((!is_from_the_head && from.role != Role::worker) || to.role > Role::client ||
        (is_for_the_root && !may_reach_the_root))
      throw Error("a false address");
    note_peer(arrival, rights);
    if (is_for_the_root && local_roles_.contains(to.role)) {
      auto envelope = from_frame(arrival.frame.to_string_view());
      receive(envelope);
      return;
    }
    os::Busy::turn_to(Work::transport);
    route(to, std::move(arrival.frame));
  }

  void serve_key_request(Envelope& request, const Arrival& arrival, const Rights& rights,
                         const Receiver& receive) {
    if (keys_ == nullptr)
      throw Refusal("only the root has keys: address it, and name this child with --at");
    auto [reply, notice] = answer_key_request(request.message, rights, *keys_);
    if (!notice.empty()) log(std::move(notice), receive);
    // Nothing reaches the holder of a revoked key once the revoker has been answered.
    if (is_one_of<RevokeKey>(request.message)) cut_off_revoked(arrival.connection, receive);
    answer(arrival.connection, request.caller(), std::move(reply));
  }

  /// Tells the peers whose keys have been revoked, and forgets them, so that nothing more is sent
  /// to them. ZeroMQ cannot close a single connection, but `dispatch` refuses all that they send.
  void cut_off_revoked(std::string_view revoker, const Receiver& receive) {
    std::erase_if(peers_, [&](const auto& entry) {
      const auto& peer = entry.second;
      if (peer.public_key.empty() || admits(peer.public_key)) return false;
      if (peer.connection != revoker)
        answer(peer.connection, {.client = {Role::client}}, Failure{revocation_text});
      report_departure(peer, receive);
      return true;
    });
  }

  static void report_departure(const Peer& peer, const Receiver& receive) {
    for (const auto& address : peer.addresses) {
      Envelope gone{
          .to = {Role::queue},
          .message = Disconnected{.peer = address, .certainly_dead = peer.public_key.empty()}};
      receive(gone);
    }
  }

  /// Tells that client, ahead of its reply, that descriptors are short. It tells the other clients
  /// now and then, so that those which only wait give up their connections.
  void warn_of_crowding(const Address& client, const Receiver& receive) {
    const auto warn = [&](const Address& to) {
      send(to, to_frame({.to = to, .message = Crowded{}}));
    };
    if (!next_warning_) {
      log("short of descriptors, so clients take turns: raise `ulimit -n`", receive);
    } else if (os::awake_time() < *next_warning_) {
      warn(client);
      return;
    }
    next_warning_ = os::awake_time() + warning_interval;
    for (const auto& [name, peer] : peers_) {
      // A client's connection has no other address.
      const auto first = peer.addresses.begin();
      if (first != peer.addresses.end() && first->role == Role::client) warn(*first);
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
      const auto& peer = entry.second;
      zmq::message_t empty;
      if (!closed_descriptors_.contains(peer.descriptor) ||
          try_send(peer.connection, empty) != Sent::unreachable)
        return false;
      report_departure(peer, receive);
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

  bool admits(std::string_view public_key) const {
    return public_key == keys_->full_access().public_key || keys_->find(public_key) != nullptr;
  }

  /// Answers one request of ZeroMQ's authentication protocol, ZAP. The request's seventh frame is
  /// the peer's public key, which becomes the user of each frame from that peer.
  void authenticate() {
    std::vector<zmq::message_t> request;
    if (!zmq::recv_multipart(authenticator_, std::back_inserter(request),
                             zmq::recv_flags::dontwait))
      return;
    constexpr std::size_t key_bytes = 32;
    std::array<char, key_bytes * 5 / 4 + 1> encoded{};
    if (request.size() == 7 && request[5].to_string_view() == "CURVE" &&
        request[6].size() == key_bytes)
      zmq_z85_encode(encoded.data(), request[6].data<std::uint8_t>(), key_bytes);
    const std::string public_key{encoded.data()};
    const bool admitted = admits(public_key);
    const auto id = request.size() > 1 ? request[1].to_string() : "";
    const std::array reply{zmq::str_buffer("1.0"),
                           zmq::buffer(id),
                           admitted ? zmq::str_buffer("200") : zmq::str_buffer("400"),
                           zmq::str_buffer(""),
                           zmq::buffer(public_key),
                           zmq::str_buffer("")};
    zmq::send_multipart(authenticator_, reply);
  }

  zmq::context_t context_;
  zmq::socket_t socket_ = make_socket(context_, zmq::socket_type::router);
  Monitor monitor_{context_, socket_, ZMQ_EVENT_DISCONNECTED};
  zmq::socket_t authenticator_;
  KeyRing* keys_ = nullptr;
  std::set<Role> local_roles_;
  /// A peer is found by the `routing_id` of any of its addresses.
  std::map<std::string, Peer> peers_;
  std::uint32_t last_refused_protocol_ = protocol_version;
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
