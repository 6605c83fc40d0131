#pragma once

#include "os/folder.hpp"
#include "os/process.hpp"

namespace rota::daemon {

/// Looks after the worker that `rota start` brings with it. That is a new process, or the one that
/// has outlived the last scheduler. Destroying this object does not end the worker.
class OwnWorker {
 public:
  /// Starts a worker unless one is running. With `ends_with_scheduler`, the worker exits when this
  /// process ends in any way.
  OwnWorker(const os::Folder& folder, const std::vector<std::string>& options,
            bool ends_with_scheduler);
  OwnWorker(const OwnWorker&) = delete;
  OwnWorker& operator=(const OwnWorker&) = delete;
  ~OwnWorker();

  /// Says whether the worker was running already, and so is not a child of this process.
  bool is_adopted() const { return !child_; }
  /// Says whether a worker that this process started has ended, and reaps it if so.
  bool has_ended();
  /// Starts another worker if the last was killed or has crashed, but not if it left by itself. The
  /// restart follows a pause, which grows while the workers keep dying soon after their start.
  /// Returns whether this call has started a worker.
  bool restart_if_killed();

  /// The worker calls this with the lock that it has inherited, when it leaves by itself.
  static void note_departure(int lock);

 private:
  /// Returns false if a worker is running already.
  bool start();

  const os::Folder& folder_;
  std::vector<std::string> options_;
  bool ends_with_scheduler_;
  // These two times are readings of `awake_time`.
  Duration started_at_{};
  std::optional<Duration> restart_at_;
  Duration pause_{};
  std::optional<os::Child> child_;
  os::Fd lifeline_;
};

}  // namespace rota::daemon
