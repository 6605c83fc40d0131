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
/// A wrong server key shows only as a handshake that breaks off, as does a dying server's.
constexpr int most_failed_handshakes = 3;
constexpr int handshake_failures = ZMQ_EVENT_HANDSHAKE_FAILED_AUTH |
                                   ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                                   ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL;

/// Clients have nothing to send once they are answered, so they share a context that is never
/// ended, and no command waits for ZeroMQ's threads to stop.
std::shared_ptr<zmq::context_t> context_for(const Address& self) {
  if (self.role != Role::client) return std::make_shared<zmq::context_t>();
  static auto* const lasting = new zmq::context_t;
  return {lasting, [](zmq::context_t*) {}};
}

class Dialler : public Link {
 public:
  Dialler(Address self, std::function<std::optional<Access>()> locate)
      : self_(self), locate_(std::move(locate)) {
    look_again();
  }

  void send(const Address& /*to*/, std::string frame) override {
    // The scheduler's own actors must lose nothing; they end with the connection.
    const bool keep = self_.role == Role::policy || self_.role == Role::resource;
    if (!connected_ && !keep) return;
    held_.push_back(to_message(std::move(frame)));
    send_held();
    if (!keep) held_.clear();
  }

  void wait(std::span<pollfd> others, Duration timeout, const Receiver& receive) override {
    if (!connected_) timeout = std::min(timeout, locate_interval());
    if (!held_.empty()) timeout = std::min<Duration>(timeout, 5ms);
    const auto readable =
        poll_all({line_ ? &line_->socket : nullptr, line_ ? &line_->monitor.socket() : nullptr},
                 others, timeout);
    const auto events = readable[1] ? line_->monitor.take_events() : std::vector<SocketEvent>{};
    // A connection's last frames come before the news that it has closed.
    if (readable[0] || readable[1]) receive_frames(receive);
    for (const auto& event : events) on_event(event, receive);
    send_held();
    const auto since_look = os::wall_clock() - last_look_;
    if (!connected_ && (since_look >= locate_interval() || since_look < Duration{})) look_again();
  }

 private:
  struct Line {
    Line(zmq::context_t& context, const Address& self, const Access& access)
        : socket(make_socket(context, zmq::socket_type::dealer)),
          monitor(context, socket,
                  ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED | handshake_failures) {
      socket.set(zmq::sockopt::routing_id, routing_id(self));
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

  /// Short at first, because a child's worker starts together with its scheduler.
  Duration locate_interval() const {
    if (line_) return longest_locate_interval;
    return std::clamp<Duration>((os::steady_time() - began_) / 16, 1ms, longest_locate_interval);
  }

  void look_again() {
    last_look_ = os::wall_clock();
    const auto access = locate_();
    if (!access || (line_ && access == access_)) return;
    access_ = *access;
    hang_up();
    try {
      line_ = std::make_unique<Line>(*context_, self_, access_);
    } catch (const zmq::error_t& error) {
      throw InputError("cannot connect to " + in_quotes(access_.endpoint) + ": " + error.what());
    }
  }

  /// Drops what is still queued, too: it was for a connection that is over.
  void hang_up() {
    if (line_) line_->socket.set(zmq::sockopt::linger, 0);
    line_.reset();
  }

  void on_event(const SocketEvent& event, const Receiver& receive) {
    const auto kind = event.kind;
    Envelope news{self_, self_, 0, Connected{}};
    if (!line_) return;
    if (kind == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
      connected_ = ever_connected_ = true;
      receive(news);
    } else if (kind == ZMQ_EVENT_DISCONNECTED && std::exchange(connected_, false)) {
      hang_up();
      last_look_ = {};
      news.message = Disconnected{};
      receive(news);
    } else if (kind == ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL &&
               event.value == ZMQ_PROTOCOL_ERROR_ZMTP_MECHANISM_MISMATCH) {
      hang_up();  // ZeroMQ would not try again.
      news.message = Crowded{};
      receive(news);
    } else if ((kind & handshake_failures) != 0 && access_.is_remote()) {
      ++failed_handshakes_;
      if (ever_connected_ || (kind == ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL &&
                              failed_handshakes_ < most_failed_handshakes)) {
        return;
      }
      news.message = Failure{"the instance at " + printable(access_.endpoint) +
                             " does not accept this access file: copy its current one"};
      receive(news);
    }
  }

  void receive_frames(const Receiver& receive) {
    zmq::message_t frame;
    for (int count = 0;
         count < most_frames_at_once && line_->socket.recv(frame, zmq::recv_flags::dontwait);
         ++count) {
      if (frame.empty()) continue;  // The hub is seeing who is still there.
      Envelope envelope{self_, {Role::process}, 0, {}};
      try {
        const os::Busy busy{os::Busy::Within{Work::codec}};
        envelope = from_frame(frame.to_string_view());
      } catch (const Error& error) {
        const bool is_actor = self_.role == Role::policy || self_.role == Role::resource;
        envelope = is_actor ? Envelope{self_, {Role::queue}, 0, Dropped{error.what()}}
                            : Envelope{self_,
                                       {Role::process},
                                       0,
                                       Notice{std::string{"dropped a message: "} + error.what()}};
      }
      receive(envelope);
    }
  }

  void send_held() {
    while (connected_ && !held_.empty() &&
           line_->socket.send(held_.front(), zmq::send_flags::dontwait)) {
      held_.pop_front();
    }
  }

  Address self_;
  std::function<std::optional<Access>()> locate_;
  Access access_;
  std::shared_ptr<zmq::context_t> context_ = context_for(self_);
  std::unique_ptr<Line> line_;
  std::deque<zmq::message_t> held_;
  Duration began_ = os::steady_time();
  TimePoint last_look_{};
  int failed_handshakes_ = 0;
  bool connected_ = false;
  bool ever_connected_ = false;
};

}  // namespace

std::unique_ptr<Link> dial(Address self, std::function<std::optional<Access>()> locate) {
  return std::make_unique<Dialler>(self, std::move(locate));
}

}  // namespace rota::transport
