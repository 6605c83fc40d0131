#include "actors/tree/watchdog.hpp"

#include "core/model/errors.hpp"

namespace rota::actors {

bool Watchdog::barks() {
  if (os::steady_time() < look_at_) return false;
  look_at_ = os::steady_time() + interval;
  const auto timeout = listen();
  patience_ = timeout ? *timeout + interval : patience_ - interval;
  if (patience_ > Duration{}) return false;
  patience_ = usual_patience;
  return true;
}

std::optional<Duration> Watchdog::listen() {
  try {
    if (!client_) client_.emplace(instance_, client::Client::Waits::for_ever).send(GetStatus{});
    const auto reply = client_->wait({}, Duration{});
    if (!reply) return std::nullopt;
    client_->send(GetStatus{});
    return std::get<Status>(*reply).settings.duration("worker-timeout", usual_patience);
  } catch (const Error&) {
    client_.reset();
    return usual_patience;  // A refusal is an answer too.
  }
}

}  // namespace rota::actors
