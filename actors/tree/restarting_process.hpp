#pragma once

#include <functional>

#include "core/model/time.hpp"
#include "os/process.hpp"

namespace rota::actors {

/// One of a child's own processes, which is started again whenever it crashes.
class RestartingProcess {
 public:
  /// Says what follows an exit with the status 0. A worker has that status after anybody's TERM as
  /// well as when it is dismissed, so it is started again if it is still wanted a moment later.
  enum class AfterSuccess : std::uint8_t { stay_ended, restart };

  /// Calls `start` now, and again for each restart. `name` is for messages.
  RestartingProcess(std::string name, AfterSuccess after_success, std::function<os::Child()> start);

  /// Restarts the process if that is due, and returns false if it has ended for good. Throws if it
  /// crashes again and again.
  bool keep_running();
  /// Returns when `keep_running` must be called again, by `awake_time`.
  Duration restart_at() const { return terminated_ ? endless : restart_at_; }
  /// Sends TERM. However the process then ends, it is not started again.
  void terminate();
  /// Sends KILL, which counts as a crash.
  void kill();

 private:
  std::string name_;
  AfterSuccess after_success_;
  std::function<os::Child()> start_;
  std::optional<os::Child> process_;
  Duration restart_at_ = endless;
  std::vector<Duration> recent_crashes_;
  bool terminated_ = false;
};

}  // namespace rota::actors
