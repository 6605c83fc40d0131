#pragma once

#include "client/client.hpp"
#include "os/system.hpp"

namespace rota::actors {

/// Notices a child's scheduler that is alive, but has been silent for its `worker-timeout`. It
/// counts its own checks and not the time, so it does not blame a scheduler whose whole job was
/// suspended.
class Watchdog {
 public:
  explicit Watchdog(client::Destination instance) : instance_(std::move(instance)) {}

  /// Returns when `finds_scheduler_hung` must be called again, by `awake_time`.
  Duration next_check() const { return next_check_; }

  /// Makes a check, if one is due. After it has returned true, the timeout begins again.
  bool finds_scheduler_hung();

 private:
  static constexpr Duration interval = std::chrono::seconds{1};

  static constexpr Duration default_timeout = std::chrono::minutes{1};

  /// If the scheduler has answered, this asks it again and returns its `worker-timeout`.
  std::optional<Duration> take_answer();

  client::Destination instance_;
  std::optional<client::Client> client_;
  Duration next_check_ = os::awake_time() + interval;
  Duration time_left_ = default_timeout;
};

}  // namespace rota::actors
