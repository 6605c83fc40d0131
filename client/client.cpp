#include "client/client.hpp"

#include "client/records.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"
#include "transport/relay.hpp"

namespace rota::client {
namespace {

using namespace std::chrono_literals;

/// A client waits this long for an instance that it has never reached.
constexpr Duration first_patience = 10s;
/// A client waits this long for an instance that goes away later, as in a restart.
constexpr Duration default_patience = 60s;
/// After this long, an absence is worth telling the user of.
constexpr Duration noticeable_absence = 1s;

}  // namespace

Client::Client(const Destination& destination, Waits waits, std::shared_ptr<Identity> identity)
    : destination_(destination),
      self_{Role::client, os::random_id()},
      away_since_(os::steady_now()),
      patience_(default_patience),
      waits_(waits),
      identity_(std::move(identity)) {
  if (destination.records) return;
  if (waits == Waits::a_while) check_reachable(destination);
  if (waits == Waits::a_while && !identity_) identity_ = std::make_shared<Identity>(destination);
  link_ = transport::dial(self_, locator(destination));
}

void Client::send_to(Role to, Message request) {
  pending_ = Envelope{
      .from = self_, .to = {to}, .request = ++latest_request_, .message = std::move(request)};
  if (connected_) send_pending();
}

Duration Client::time_left() const {
  if (deadline_ == never) return endless;
  const auto left = deadline_ - os::steady_now();
  if (left <= Duration{}) throw Error("the instance did not answer in time");
  return left;
}

void Client::send_envelope(const Envelope& envelope) {
  const bool is_for_the_hub = envelope.to.role == Role::process;
  if (destination_.at.empty() || is_for_the_hub) {
    link_->send(envelope.to, transport::to_frame(envelope, destination_.task_key));
    return;
  }
  const auto relayed = transport::relayed_to(destination_.at, envelope);
  link_->send(relayed.to, transport::to_frame(relayed, destination_.task_key));
}

void Client::send_pending() {
  if (!pending_) return;
  send_envelope(*pending_);
  // If the request must be sent again, the instance may already have received it.
  if (auto* submit = std::get_if<Submit>(&pending_->message)) submit->repeat = true;
}

std::optional<Message> Client::await_unless_crowded(Message request, Role to) {
  std::optional<Message> reply;
  if (was_ever_crowded_) {
    step_aside();
    return reply;
  }
  send_to(to, std::move(request));
  while (!reply && !was_ever_crowded_) reply = wait({}, time_left());
  return reply;
}

void Client::await_lasting_connection() {
  for (bool is_first = true;; is_first = false) {
    ask(GetStatus{});
    if (!is_crowded_) return;
    if (is_first && on_absence_) on_absence_();
    step_aside();
  }
}

void Client::step_aside() {
  constexpr int mean_pause_ms = 1000;
  link_.reset();
  connected_ = false;
  poll(nullptr, 0, mean_pause_ms / 2 + static_cast<int>(os::random_id() % mean_pause_ms));
  away_since_ = os::steady_now();
  link_ = transport::dial(self_, locator(destination_));
}

std::optional<Message> Client::wait(std::span<pollfd> others, Duration timeout) {
  if (destination_.records) {
    const auto request = std::exchange(pending_, std::nullopt);
    if (!request) throw_not_running(os::Folder{destination_.folder});
    return destination_.records->answer(destination_.at, request->message);
  }
  std::optional<Message> reply;
  link_->wait(others, timeout, [&](Envelope& envelope) {
    auto& message = envelope.message;
    if (std::holds_alternative<Connected>(message)) {
      check_identity();
      connected_ = ever_connected_ = true;
      absence_noted_ = is_crowded_ = false;
      send_pending();
    } else if (std::holds_alternative<Crowded>(message)) {
      is_crowded_ = was_ever_crowded_ = true;
      if (!connected_) turned_away_at_ = os::steady_now();
    } else if (std::holds_alternative<Disconnected>(message)) {
      connected_ = false;
      away_since_ = os::steady_now();
    } else if ((pending_ && envelope.request == pending_->request) ||
               (envelope.request == 0 && std::holds_alternative<Failure>(message))) {
      pending_.reset();
      reply = std::move(message);
    } else if (is_one_of<ChildAway>(message)) {
      note_absence();
    } else if (envelope.request == 0 && on_news_) {
      on_news_(message);
    }
  });
  if (const auto* failure = reply ? std::get_if<Failure>(&*reply) : nullptr) {
    if (failure->bad_input) throw InputError(failure->message);
    throw Error(failure->message);
  }
  if (!reply && !connected_) check_absence();
  return reply;
}

void Client::check_identity() {
  if (!identity_ || identity_->is_unchanged()) return;
  throw Error("the instance at " + printable(destination_.text()) +
              " was replaced by a new one while this command waited");
}

void Client::note_absence() {
  if (!std::exchange(absence_noted_, true) && on_absence_) on_absence_();
}

void Client::check_absence() {
  const auto now = os::steady_now();
  if (now - away_since_ >= noticeable_absence) note_absence();
  const auto away = now - std::max(away_since_, turned_away_at_);
  if (waits_ == Waits::for_ever ||
      away < (ever_connected_ ? patience_ : std::min(patience_, first_patience)))
    return;
  if (destination_.access_file) {
    const auto access = transport::read_access(*destination_.access_file);
    throw Error("no instance answers at " +
                printable(access ? access->endpoint : destination_.text()));
  }
  const os::Folder folder{destination_.folder};
  if (const auto host = folder.other_host()) {
    throw Error("the instance in " + printable(destination_.text()) + " runs on " +
                printable(*host) + " and does not answer");
  }
  if (!folder.is_running()) throw_not_running(folder);
  // The scheduler holds its lock, so it is still reading its journal, or is frozen.
  if (away > default_patience) {
    throw Error("the instance does not answer: see " + printable(folder.log().string()));
  }
}

}  // namespace rota::client
