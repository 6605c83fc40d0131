// These helpers let a `std::stop_token` end a transfer, at once or after some time.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include "core/model/time.hpp"

namespace rota::actors {

/// Unwinds a transfer whose stop has been requested.
struct TransferStopped : std::exception {};

inline void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw TransferStopped{};
}

/// Sleeps for that long. Throws `TransferStopped` as soon as a stop is requested.
void sleep_unless_stopped(Duration length, const std::stop_token& stop);

/// Holds the `awake_time` at which a transfer last made progress.
using LastProgress = std::atomic<Duration>;

/// Requests stops when their time has come, on one thread for any number of them.
class StopTimer {
 public:
  /// Starts the thread unless it runs. Returns false if the system has no thread to spare.
  bool start();
  /// Requests the stop once `patience` has passed. With `progress`, each step of the transfer makes
  /// the time begin again. The timer forgets a source that somebody else has stopped.
  void stop_after(std::stop_source source, Duration patience,
                  std::shared_ptr<const LastProgress> progress = nullptr);

 private:
  struct Timeout {
    std::stop_source source;
    Duration began{};
    Duration patience{};
    std::shared_ptr<const LastProgress> progress;

    Duration time_left(Duration now) const;
  };

  void run(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any timeout_added_;
  std::vector<Timeout> timeouts_;
  std::jthread thread_;
};

}  // namespace rota::actors
