#pragma once

#include "client/client.hpp"
#include "os/system.hpp"

namespace rota::actors {

/// Finds out that a child's scheduler is there, but has been silent for its `worker-timeout`. It
/// counts looks and not time, so a job that is suspended as a whole is not taken for that.
class Watchdog {
 public:
  explicit Watchdog(client::Destination instance) : instance_(std::move(instance)) {}

  /// When `barks` must be called again, by `steady_time`.
  Duration look_at() const { return look_at_; }

  bool barks();

 private:
  static constexpr Duration interval = std::chrono::seconds{1};

  static constexpr Duration usual_patience = std::chrono::minutes{1};

  /// Nothing if no answer has come. Otherwise it asks again, and gives the timeout.
  std::optional<Duration> listen();

  client::Destination instance_;
  std::optional<client::Client> client_;
  Duration look_at_ = os::steady_time() + interval;
  Duration patience_ = usual_patience;  ///< What is left of it.
};

}  // namespace rota::actors
