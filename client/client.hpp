// The connection to an instance, on which the rest of the client library is built.
//
// The command line, Slurm's stand-ins and the commands of `rotad` all reach an instance through
// this folder. Nothing in it writes to a terminal or reads a command line. A failure is thrown as
// an `Error`, and a warning is returned or passed to a `Warn`.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "client/identity.hpp"
#include "transport/link.hpp"

namespace rota::client {

/// Receives a warning for the user, as soon as it is known.
using Warn = std::function<void(const std::string&)>;

/// Asks an instance one thing at a time. A request that a restart cuts off is sent again.
/// Invariant: at most one request is pending, and only its reply is ever returned.
class Client {
 public:
  enum class Waits : std::uint8_t { a_while, for_ever };

  /// A client that does not wait for ever throws at once if no instance can be there. That
  /// client, and any that is given an identity, throws once another instance has taken the place.
  explicit Client(const Destination& destination, Waits waits = Waits::a_while,
                  std::shared_ptr<Identity> identity = nullptr);

  /// Sends the request and waits for its reply. Throws a `Failure` as an `Error`.
  template <ClientRequest Kind>
  ReplyTo<Kind> ask(Kind request) {
    send(std::move(request));
    std::optional<Message> reply;
    while (!reply) reply = wait({}, time_left());
    return std::get<ReplyTo<Kind>>(std::move(*reply));
  }

  /// Asks something that may go unanswered for long. If the instance has ever been short of
  /// connections, this client gives up its own for a moment, and then asks `at_once` instead.
  template <ClientRequest Kind>
  ReplyTo<Kind> await(Kind request, Kind at_once) {
    auto reply = await_unless_crowded(std::move(request), row_of<Kind>.addressee);
    return reply ? std::get<ReplyTo<Kind>>(std::move(*reply)) : ask(std::move(at_once));
  }

  /// Sends a request whose reply `wait` will return. The reply to any earlier one is then ignored.
  template <ClientRequest Kind>
  void send(Kind request) {
    send_to(row_of<Kind>.addressee, std::move(request));
  }
  /// Returns the pending request's reply, or nothing if the time runs out, one of `others` is
  /// ready or another message comes first. Throws if the instance has been away for too long.
  std::optional<Message> wait(std::span<pollfd> others, Duration timeout);

  void await_connection() {
    while (!connected_) wait({}, endless);
  }
  /// Waits until the instance has answered on a connection that this client may keep.
  void await_lasting_connection();
  /// Sends a message that has no reply, and may be lost.
  template <ClientRequest Kind>
  void tell(Kind message) {
    send_envelope({.from = self_, .to = {row_of<Kind>.addressee}, .message = std::move(message)});
  }
  /// Sets the handler of the messages that are not replies.
  void on_news(std::function<void(Message&)> handler) { on_news_ = std::move(handler); }
  /// After the deadline, `ask` throws in place of waiting.
  void set_deadline(TimePoint deadline) { deadline_ = deadline; }
  /// Sets how long the instance may be away before this client gives up.
  void set_patience(Duration patience) { patience_ = patience; }
  /// Sets a handler that is called once for each absence that lasts more than a moment.
  void on_absence(std::function<void()> handler) { on_absence_ = std::move(handler); }
  bool is_connected() const { return connected_; }
  const Destination& destination() const { return destination_; }

 private:
  Duration time_left() const;
  std::optional<Message> await_unless_crowded(Message request, Role to);
  void send_to(Role to, Message request);
  /// Closes the connection, so that another client can have it, and dials again after a pause.
  void step_aside();
  void send_pending();
  /// Sends to the instance, or through its child router if a descendant is meant.
  void send_envelope(const Envelope& envelope);
  void note_absence();
  /// Throws if the instance has been away for longer than this client waits.
  void check_absence();
  /// Throws if a new instance has replaced the first, since it gives the same ids to other jobs.
  void check_identity();

  Destination destination_;
  Address self_;
  std::unique_ptr<transport::Link> link_;
  std::optional<Envelope> pending_;
  std::uint64_t latest_request_ = 0;
  bool connected_ = false;
  bool ever_connected_ = false;
  bool absence_noted_ = false;
  bool is_crowded_ = false;  ///< The instance has said that it is short of connections.
  bool was_ever_crowded_ = false;
  TimePoint away_since_;
  TimePoint turned_away_at_{};  ///< A crowded instance last refused a connection then.
  Duration patience_;
  Waits waits_;
  TimePoint deadline_ = never;
  std::function<void(Message&)> on_news_;
  std::function<void()> on_absence_;
  std::shared_ptr<Identity> identity_;
};

}  // namespace rota::client
