#include "actors/tree/watchdog.hpp"

#include "core/model/errors.hpp"

namespace rota::actors {

bool Watchdog::finds_scheduler_hung() {
  if (os::awake_time() < next_check_) return false;
  next_check_ = os::awake_time() + interval;
  const auto timeout = take_answer();
  time_left_ = timeout ? *timeout + interval : time_left_ - interval;
  if (time_left_ > Duration{}) return false;
  time_left_ = default_timeout;
  return true;
}

std::optional<Duration> Watchdog::take_answer() {
  try {
    if (!client_) client_.emplace(instance_, client::Client::Waits::for_ever).send(GetStatus{});
    const auto reply = client_->wait({}, Duration{});
    if (!reply) return std::nullopt;
    client_->send(GetStatus{});
    return std::get<Status>(*reply).settings.duration("worker-timeout", default_timeout);
  } catch (const Error&) {
    client_.reset();
    return default_timeout;  // A refusal is an answer too.
  }
}

}  // namespace rota::actors
