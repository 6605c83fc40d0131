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

constexpr Duration probe_interval = 5ms;
constexpr Duration probe_span = 250ms;
constexpr Duration warning_interval = 1s;

/// ZeroMQ binds to numbers only.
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

class RouterHub : public Hub {
 public:
  RouterHub(const std::string& endpoint, std::set<Role> local) : local_(std::move(local)) {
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
    if (!gate_) {
      gate_ = zmq::socket_t{context_, zmq::socket_type::rep};
      gate_.set(zmq::sockopt::linger, 0);
      gate_.bind("inproc://zeromq.zap.01");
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
    if (!closed_.empty() || !held_.empty()) timeout = std::min(timeout, probe_interval);
    const auto readable =
        poll_all({&socket_, &monitor_.socket(), gate_ ? &gate_ : nullptr}, others, timeout);
    if (readable[2]) judge_handshake();
    if (readable[1]) {
      for (const auto& event : monitor_.take_events()) closed_[event.value] = os::wall_clock();
    }
    const bool drained = !readable[0] || receive_frames(receive);
    retry_held();
    if (drained) find_departed(receive);
  }

 private:
  struct Peer {
    int descriptor = -1;
    bool local = false;
  };
  enum class Sent { yes, full, unreachable };

  Sent try_send(const Address& to, zmq::message_t& frame) {
    const auto id = routing_id(to);
    if (zmq_send(socket_.handle(), id.data(), id.size(), ZMQ_SNDMORE | ZMQ_DONTWAIT) < 0) {
      return zmq_errno() == EHOSTUNREACH ? Sent::unreachable : Sent::full;
    }
    return socket_.send(frame, zmq::send_flags::dontwait) ? Sent::yes : Sent::full;
  }

  /// The scheduler's own actors must miss nothing, even before they have connected.
  void route(const Address& to, zmq::message_t frame) {
    const bool keep = to.role == Role::policy || to.role == Role::resource;
    if ((held_.empty() || !keep) && try_send(to, frame) == Sent::yes) return;
    if (keep) held_.emplace_back(to, std::move(frame));
  }

  void retry_held() {
    while (!held_.empty() && try_send(held_.front().first, held_.front().second) == Sent::yes) {
      held_.pop_front();
    }
  }

  /// Returns whether it has read all that there was.
  bool receive_frames(const Receiver& receive) {
    for (int count = 0; count < most_frames_at_once; ++count) {
      std::vector<zmq::message_t> parts;
      if (!zmq::recv_multipart(socket_, std::back_inserter(parts), zmq::recv_flags::dontwait))
        return true;
      try {
        if (parts.size() != 2) throw Error("a message in several frames");
        dispatch(parts[0].to_string_view(), parts[1], receive);
      } catch (const Error& error) {
        Envelope dropped{{Role::process}, {Role::queue}, 0, Dropped{error.what()}};
        receive(dropped);
      }
    }
    return false;
  }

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
    const char* user = zmq_msg_gets(frame.handle(), "User-Id");
    const bool is_local = user == nullptr || *user == '\0';
    const auto role = header.from.role;
    const bool is_actor =
        (role == Role::policy || role == Role::resource) && is_local && !local_.contains(role);
    if (!is_actor && (!is_an_outsider(role) || !is_of_the_scheduler(header.to.role))) {
      throw Error("a false address");
    }
    const auto descriptor = zmq_msg_get(frame.handle(), ZMQ_SRCFD);
    peers_[header.from] = {descriptor, is_local};
    if (role == Role::client && is_in_reserve(descriptor)) warn_of_crowding(header.from, receive);
    if (local_.contains(header.to.role)) {
      auto envelope = from_frame(frame.to_string_view());
      os::Busy::turn_to(Work::transport);
      receive(envelope);
    } else {
      os::Busy::turn_to(Work::transport);
      route(header.to, std::move(frame));
    }
  }

  /// That client hears of it ahead of its reply. The others hear now and then, so that those which
  /// only wait give up their places.
  void warn_of_crowding(const Address& client, const Receiver& receive) {
    const auto warn = [&](const Address& to) { send(to, to_frame({{}, to, 0, Crowded{}})); };
    if (!next_warning_) {
      Envelope notice{{},
                      {Role::process},
                      0,
                      Notice{"short of descriptors, so clients take turns: raise `ulimit -n`"}};
      receive(notice);
    } else if (os::steady_time() < *next_warning_) {
      return warn(client);
    }
    next_warning_ = os::steady_time() + warning_interval;
    for (const auto& [address, peer] : peers_) {
      if (address.role == Role::client) warn(address);
    }
  }

  /// The monitor says only which descriptor closed, perhaps before its last frames are read or
  /// after it has been reused. So for a while, its peers are sent an empty frame to see who is
  /// gone.
  void find_departed(const Receiver& receive) {
    const auto now = os::wall_clock();
    if (closed_.empty() || (now < next_probe_ && next_probe_ <= now + probe_interval)) return;
    next_probe_ = now + probe_interval;
    std::erase_if(peers_, [&](const auto& entry) {
      const auto& [address, peer] = entry;
      zmq::message_t empty;
      if (!closed_.contains(peer.descriptor) || try_send(address, empty) != Sent::unreachable)
        return false;
      Envelope gone{{}, {Role::queue}, 0, Disconnected{address, peer.local}};
      receive(gone);
      return true;
    });
    // Only a probe that follows another in good time counts: this process may have been stopped.
    if (std::exchange(last_probe_, now) + probe_span < now) {
      for (auto& [descriptor, since] : closed_) since = now;
    }
    std::erase_if(closed_, [&](const auto& entry) { return now - entry.second > probe_span; });
  }

  /// ZeroMQ's authentication protocol: the seventh frame of a request is the client's public key.
  void judge_handshake() {
    std::vector<zmq::message_t> request;
    if (!zmq::recv_multipart(gate_, std::back_inserter(request), zmq::recv_flags::dontwait)) return;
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
    zmq::send_multipart(gate_, reply);
  }

  zmq::context_t context_;
  zmq::socket_t socket_ = make_socket(context_, zmq::socket_type::router);
  Monitor monitor_{context_, socket_, ZMQ_EVENT_DISCONNECTED};
  zmq::socket_t gate_;
  std::array<std::uint8_t, 32> admitted_key_{};
  std::set<Role> local_;
  std::map<Address, Peer> peers_;
  std::map<int, TimePoint> closed_;
  TimePoint next_probe_{};
  TimePoint last_probe_{};
  std::optional<Duration> next_warning_;
  std::deque<std::pair<Address, zmq::message_t>> held_;
};

}  // namespace

std::unique_ptr<Hub> open_hub(const std::string& endpoint, std::set<Role> local) {
  return std::make_unique<RouterHub>(endpoint, std::move(local));
}

}  // namespace rota::transport
