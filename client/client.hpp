#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "os/folder.hpp"
#include "transport/link.hpp"

namespace rota::client {

/// How a user names an instance: by its folder, or by an access file.
struct Destination {
  Path folder;
  std::optional<Path> access_file;

  std::string at;  ///< The path of a descendant, if it is that which is meant.

  std::string text() const {
    return (access_file ? *access_file : folder).string() + (at.empty() ? "" : " --at " + at);
  }
  /// How a command names it, but for `at`.
  std::string option() const {
    return access_file ? "--access=" + access_file->string() : "--dir=" + folder.string();
  }
  /// Whether its own folder and processes are on this machine.
  bool is_local() const { return !access_file && at.empty() && !os::Folder{folder}.other_host(); }
  Destination below(JobId child) const {
    return {folder, access_file, (at.empty() ? "" : at + "/") + std::to_string(raw(child))};
  }
};

/// Finds an instance, each time that it is called: nothing while it cannot be reached yet.
std::function<std::optional<transport::Access>()> locator(const Destination& destination);

/// Asks an instance one thing at a time. A request that a restart cuts off is sent again.
class Client {
 public:
  enum class Waits : std::uint8_t { a_while, for_ever };

  /// Unless it waits for ever, it throws at once if no instance can be there.
  explicit Client(const Destination& destination, Waits waits = Waits::a_while);

  /// Sends the request and waits for its reply. Throws a `Failure` as an `Error`.
  template <ClientRequest Kind>
  ReplyTo<Kind> ask(Kind request) {
    send(std::move(request));
    std::optional<Message> reply;
    while (!reply) reply = wait({}, time_left());
    return std::get<ReplyTo<Kind>>(std::move(*reply));
  }

  /// For a request that may go unanswered for long. Once the instance has been crowded, it leaves
  /// its connection to others for a moment, and then asks `at_once` in its place.
  template <ClientRequest Kind>
  ReplyTo<Kind> await(Kind request, Kind at_once) {
    auto reply = await_unless_crowded(std::move(request), row_of<Kind>.addressee);
    return reply ? std::get<ReplyTo<Kind>>(std::move(*reply)) : ask(std::move(at_once));
  }

  /// `ask` in two steps. The reply to any earlier request is then ignored.
  template <ClientRequest Kind>
  void send(Kind request) {
    send_to(row_of<Kind>.addressee, std::move(request));
  }
  /// Returns early, perhaps with nothing, if one of `others` is ready or another message has come.
  std::optional<Message> wait(std::span<pollfd> others, Duration timeout);

  void await_connection() {
    while (!connected_) wait({}, endless);
  }
  /// Until it has a connection that it may keep, on which the instance has answered.
  void await_lasting_connection();
  /// Sends a message that has no reply, and may be lost.
  template <ClientRequest Kind>
  void tell(Kind message) {
    put({self_, {row_of<Kind>.addressee}, 0, std::move(message)});
  }
  /// Gets the messages that are not replies.
  void on_news(std::function<void(Message&)> handler) { on_news_ = std::move(handler); }
  /// From then on, `ask` throws in place of waiting.
  void set_deadline(TimePoint deadline) { deadline_ = deadline; }
  /// Sets how long the instance may be away, and what to do once it has been for a moment.
  void set_patience(Duration patience) { patience_ = patience; }
  void on_absence(std::function<void()> handler) { on_absence_ = std::move(handler); }
  bool is_connected() const { return connected_; }
  const Destination& destination() const { return destination_; }

 private:
  Duration time_left() const;
  std::optional<Message> await_unless_crowded(Message request, Role to);
  void send_to(Role to, Message request);
  void step_aside();
  void transmit();
  void put(const Envelope& envelope);
  void check_absence();
  void check_identity();

  Destination destination_;
  Address self_;
  std::unique_ptr<transport::Link> link_;
  std::optional<Envelope> pending_;
  std::uint64_t requests_ = 0;
  bool connected_ = false;
  bool ever_connected_ = false;
  bool absence_noted_ = false;
  bool is_crowded_ = false;  ///< As heard on this connection.
  bool was_ever_crowded_ = false;
  TimePoint away_since_;
  TimePoint turned_away_at_{};
  Duration patience_;
  Waits waits_;
  TimePoint deadline_ = never;
  std::function<void(Message&)> on_news_;
  std::function<void()> on_absence_;
  /// Either tells the instance that was first reached from a later one in its place.
  os::Fd first_locks_;
  std::string first_key_;
};

}  // namespace rota::client
