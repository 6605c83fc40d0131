// The link of every process but the hub: one connection to the hub, which is made again when it
// ends.
#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/meter.hpp"
#include "os/system.hpp"
#include "transport/link.hpp"
#include "transport/sockets.hpp"
#include "transport/wire.hpp"

namespace rota::transport {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_locate_interval = 200ms;
/// A wrong server key shows only as a handshake that breaks off. So does a server that is dying,
/// and therefore the key is blamed only after this many.
constexpr int most_failed_handshakes = 3;
constexpr int handshake_failures = ZMQ_EVENT_HANDSHAKE_FAILED_AUTH |
                                   ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                                   ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL;

/// A client has nothing left to send once it is answered. So clients share a context that is never
/// ended, and no command waits for ZeroMQ's threads to stop.
std::shared_ptr<zmq::context_t> context_for(const Address& self) {
  if (self.role != Role::client) return std::make_shared<zmq::context_t>();
  static std::atomic<zmq::context_t*> shared = [] {
    // A Python process may fork, and the context's threads are not in its child.
    pthread_atfork(nullptr, nullptr, [] { shared = nullptr; });
    return nullptr;
  }();
  if (auto* present = shared.load(); present == nullptr) {
    auto made = std::make_unique<zmq::context_t>();
    if (shared.compare_exchange_strong(present, made.get())) std::ignore = made.release();
  }
  return {shared.load(), [](zmq::context_t*) {}};
}

/// Returns the address by which the hub's socket knows the connection. ZeroMQ gives a name to
/// whoever asked for it last, so the name must be one that no other peer can know. A client's own
/// address is such a secret, but a worker's is listed.
Address connection_address_for(const Address& self) {
  return self.role == Role::client ? self : Address{Role::client, os::random_id()};
}

class Dialler : public Link {
 public:
  Dialler(Address self, std::function<std::optional<Access>()> locate)
      : self_(self), locate_(std::move(locate)) {
    locate_again();
  }

  void send(const Address& /*to*/, std::string frame) override {
    const bool keep = is_split_actor(self_.role);
    if (!connected_ && !keep) return;
    unsent_.push_back(to_message(std::move(frame)));
    send_unsent();
    if (!keep) unsent_.clear();
  }

  void wait(std::span<pollfd> others, Duration timeout, const Receiver& receive) override {
    if (!connected_) timeout = std::min(timeout, locate_interval());
    if (!unsent_.empty()) timeout = std::min<Duration>(timeout, 5ms);
    const auto readable = poll_all({connection_ ? &connection_->socket : nullptr,
                                    connection_ ? &connection_->monitor.socket() : nullptr},
                                   others, timeout);
    const bool has_frames = readable[0];
    const bool has_events = readable[1];
    const auto events =
        has_events ? connection_->monitor.take_events() : std::vector<SocketEvent>{};
    // A connection's last frames come before the news that it has closed.
    if (has_frames || has_events) receive_frames(receive);
    for (const auto& event : events) on_event(event, receive);
    send_unsent();
    const auto since_locate = os::steady_now() - last_locate_;
    if (!connected_ && (since_locate >= locate_interval() || since_locate < Duration{}))
      locate_again();
  }

 private:
  struct Connection {
    Connection(zmq::context_t& context, const Address& address, const Access& access)
        : socket(make_socket(context, zmq::socket_type::dealer)),
          monitor(context, socket,
                  ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED | handshake_failures) {
      socket.set(zmq::sockopt::routing_id, routing_id(address));
      socket.set(zmq::sockopt::reconnect_ivl, 10);
      socket.set(zmq::sockopt::reconnect_ivl_max, access.is_remote() ? 500 : 100);
      if (access.is_remote()) {
        socket.set(zmq::sockopt::curve_serverkey, access.server_key);
        socket.set(zmq::sockopt::curve_publickey, access.public_key);
        socket.set(zmq::sockopt::curve_secretkey, access.secret_key);
        socket.set(zmq::sockopt::ipv6, access.endpoint.find('[') != std::string::npos);
        socket.set(zmq::sockopt::connect_timeout, 5'000);
        enable_heartbeats(socket);
      }
      socket.connect(access.endpoint);
    }

    zmq::socket_t socket;
    Monitor monitor;
  };

  /// The interval is short at first, because a child's worker starts together with its scheduler.
  Duration locate_interval() const {
    if (connection_) return longest_locate_interval;
    return std::clamp<Duration>((os::awake_time() - began_) / 16, 1ms, longest_locate_interval);
  }

  /// Asks where the instance is, and connects anew unless the present connection is trying that
  /// place.
  void locate_again() {
    last_locate_ = os::steady_now();
    const auto access = locate_();
    if (!access || (connection_ && access == access_)) return;
    access_ = *access;
    hang_up();
    try {
      connection_ = std::make_unique<Connection>(*context_, connection_address_, access_);
    } catch (const zmq::error_t& error) {
      throw InputError("cannot connect to " + in_quotes(access_.endpoint) + ": " + error.what());
    }
  }

  /// Closes the connection, and drops the frames that ZeroMQ still has queued for it.
  void hang_up() {
    if (connection_) connection_->socket.set(zmq::sockopt::linger, 0);
    connection_.reset();
  }

  void on_event(const SocketEvent& event, const Receiver& receive) {
    const auto kind = event.kind;
    Envelope news{.from = self_, .to = self_, .message = Connected{}};
    if (!connection_) return;
    if (kind == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
      connected_ = ever_connected_ = true;
      if (connection_address_ != self_)
        connection_->socket.send(to_message(introduction(connection_address_, self_)),
                                 zmq::send_flags::dontwait);
      receive(news);
    } else if (kind == ZMQ_EVENT_DISCONNECTED && std::exchange(connected_, false)) {
      hang_up();
      last_locate_ = {};
      news.message = Disconnected{};
      receive(news);
    } else if (kind == ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL &&
               event.value == ZMQ_PROTOCOL_ERROR_ZMTP_MECHANISM_MISMATCH) {
      hang_up();  // ZeroMQ would not try again.
      news.message = Crowded{};
      receive(news);
    } else if (kind == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) {
      on_refused(not_accepted("its key has been revoked, or is another instance's, so ask for a "
                              "new one, which `rota access create` makes"),
                 receive);
    } else if ((kind & handshake_failures) != 0 && access_.is_remote()) {
      ++failed_handshakes_;
      if (ever_connected_ || (kind == ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL &&
                              failed_handshakes_ < most_failed_handshakes)) {
        return;
      }
      on_refused(
          not_accepted(
              "copy its current one, or ask for a new one, which `rota access create` makes"),
          receive);
    }
  }

  std::string not_accepted(std::string_view why) const {
    return fmt::format("the instance at {} does not accept this access file: {}",
                       printable(access_.endpoint), why);
  }

  /// Passes on that the instance will have nothing to do with this process.
  void on_refused(const std::string& why, const Receiver& receive) const {
    if (self_.role != Role::client) throw Error(why);
    Envelope news{.from = self_, .to = self_, .message = Failure{why}};
    receive(news);
  }

  void receive_frames(const Receiver& receive) {
    zmq::message_t frame;
    for (int count = 0;
         count < most_frames_at_once && connection_->socket.recv(frame, zmq::recv_flags::dontwait);
         ++count) {
      // An empty frame is the hub's probe of who is still connected.
      if (frame.empty()) continue;
      Header header;
      Envelope envelope;
      try {
        const os::Busy busy{os::Busy::Within{Work::codec}};
        header = header_of(frame.to_string_view());
        if (header.version == protocol_version) envelope = from_frame(frame.to_string_view());
      } catch (const Error& error) {
        envelope = report_of(error);
      }
      const auto* failure = std::get_if<Failure>(&envelope.message);
      if (header.version != protocol_version) {
        on_refused(mismatch_text({header.release, header.version}, own_version()), receive);
      } else if (failure != nullptr && header.from.role == Role::process && header.request == 0) {
        on_refused(failure->message, receive);
      } else {
        receive(envelope);
      }
    }
  }

  /// Returns the envelope that stands in for a frame which could not be decoded.
  Envelope report_of(const Error& error) const {
    if (is_split_actor(self_.role))
      return {.from = self_, .to = {Role::queue}, .message = Dropped{error.what()}};
    return {.from = self_,
            .to = {Role::process},
            .message = Notice{std::string{"dropped a message: "} + error.what()}};
  }

  void send_unsent() {
    while (connected_ && !unsent_.empty() &&
           connection_->socket.send(unsent_.front(), zmq::send_flags::dontwait)) {
      unsent_.pop_front();
    }
  }

  Address self_;
  Address connection_address_ = connection_address_for(self_);
  std::function<std::optional<Access>()> locate_;
  Access access_;
  std::shared_ptr<zmq::context_t> context_ = context_for(self_);
  std::unique_ptr<Connection> connection_;
  std::deque<zmq::message_t> unsent_;
  Duration began_ = os::awake_time();
  TimePoint last_locate_{};
  int failed_handshakes_ = 0;
  bool connected_ = false;
  bool ever_connected_ = false;
};

}  // namespace

std::unique_ptr<Link> dial(Address self, std::function<std::optional<Access>()> locate) {
  return std::make_unique<Dialler>(self, std::move(locate));
}

}  // namespace rota::transport
