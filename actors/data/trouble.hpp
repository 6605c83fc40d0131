#pragma once

#include <atomic>

#include "core/messages/transferring.hpp"
#include "core/model/errors.hpp"
#include "os/system.hpp"

namespace rota {

/// A `Setback`, thrown. Any other exception in a transfer counts as `broken`.
class Trouble : public Error {
 public:
  Trouble(Setback::Kind kind, const std::string& message) : Error(message), kind_(kind) {}

  Setback::Kind kind() const { return kind_; }

 private:
  Setback::Kind kind_;
};

/// The exception that is being handled.
inline Setback current_setback() {
  try {
    throw;
  } catch (const Trouble& trouble) {
    return {trouble.kind(), trouble.what()};
  } catch (...) {
    return {Setback::Kind::broken, current_exception_text()};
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
  void pull_within(Duration patience) { due_ = std::min(due_.load(), steady_time() + patience); }
  bool is_pulled() const { return steady_time() >= due_.load(); }
  void check() const {
    if (is_pulled()) throw Pulled{};
  }

 private:
  std::atomic<Duration> due_ = endless;
};

}  // namespace rota
