#include "actors/files/stopping.hpp"

#include <algorithm>

#include "os/meter.hpp"
#include "os/system.hpp"

namespace rota::actors {

void sleep_unless_stopped(Duration length, const std::stop_token& stop) {
  const os::Busy idle{std::nullopt};
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any{}.wait_for(lock, stop, length, [] { return false; });
  throw_if_stopped(stop);
}

Duration StopTimer::Timeout::time_left(Duration now) const {
  const auto since = progress ? std::clamp(progress->load(), began, now) : began;
  return patience - (now - since);
}

bool StopTimer::start() {
  const std::lock_guard lock{mutex_};
  if (thread_.joinable()) return true;
  try {
    thread_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

void StopTimer::stop_after(std::stop_source source, Duration patience,
                           std::shared_ptr<const LastProgress> progress) {
  const std::lock_guard lock{mutex_};
  timeouts_.push_back({.source = std::move(source),
                       .began = os::awake_time(),
                       .patience = patience,
                       .progress = std::move(progress)});
  timeout_added_.notify_one();
}

void StopTimer::run(const std::stop_token& stop) {
  // A wait of centuries would overflow the clock's nanoseconds.
  constexpr Duration longest_wait = std::chrono::days{1};
  std::unique_lock lock{mutex_};
  while (!stop.stop_requested()) {
    const auto now = os::awake_time();
    auto wait = longest_wait;
    for (auto& timeout : timeouts_) {
      const auto left = timeout.time_left(now);
      if (left > Duration{}) {
        wait = std::min(wait, left);
      } else {
        timeout.source.request_stop();
      }
    }
    std::erase_if(timeouts_,
                  [](const Timeout& timeout) { return timeout.source.stop_requested(); });
    const auto known = timeouts_.size();
    timeout_added_.wait_for(lock, stop, wait, [&] { return timeouts_.size() > known; });
  }
}

}  // namespace rota::actors
