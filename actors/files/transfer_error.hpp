#pragma once

#include <atomic>

#include "core/messages/transferring.hpp"
#include "core/model/errors.hpp"
#include "os/system.hpp"

namespace rota::actors {

/// A `TransferFailure`, thrown. Any other exception in a transfer counts as `broken`.
class TransferError : public Error {
 public:
  TransferError(TransferFailure::Kind kind, const std::string& message)
      : Error(message), kind_(kind) {}

  TransferFailure::Kind kind() const { return kind_; }

 private:
  TransferFailure::Kind kind_;
};

/// The worker's disk cannot take the attempt, so trying again here is of no use.
class DiskShortage : public Error {
 public:
  DiskShortage(DiskTrouble kind, const std::string& message) : Error(message), kind_(kind) {}

  DiskTrouble kind() const { return kind_; }

 private:
  DiskTrouble kind_;
};

/// The exception that is being handled.
inline TransferFailure current_setback() {
  try {
    throw;
  } catch (const TransferError& trouble) {
    return {trouble.kind(), trouble.what()};
  } catch (...) {
    return {TransferFailure::Kind::broken, current_exception_text()};
  }
}

/// Lets one thread end another's work, now or at a set time.
class Leash {
 public:
  /// Thrown by `check`.
  struct Pulled : std::exception {};
  /// Whoever waits on a leash checks it this often.
  static constexpr Duration interval = std::chrono::milliseconds{250};

  /// From one thread at a time.
  void pull_within(Duration patience) {
    due_ = std::min(due_.load(), os::steady_time() + patience);
  }
  /// The work may go on for as long as it makes progress that often. From one thread at a time.
  void pull_when_idle_for(Duration patience) {
    if (idle_limit_.load() != endless) return;
    note_progress();
    idle_limit_ = patience;
  }
  void note_progress() const { last_progress_ = os::steady_time(); }
  bool is_pulled() const {
    const auto now = os::steady_time();
    const auto idle_limit = idle_limit_.load();
    return now >= due_.load() || now - last_progress_.load() >= idle_limit;
  }
  void check() const {
    if (is_pulled()) throw Pulled{};
  }

 private:
  std::atomic<Duration> due_ = endless;
  std::atomic<Duration> idle_limit_ = endless;
  mutable std::atomic<Duration> last_progress_{};
};

}  // namespace rota::actors
