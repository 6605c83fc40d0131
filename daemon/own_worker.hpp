#pragma once

#include "os/folder.hpp"
#include "os/process.hpp"

namespace rota::daemon {

/// The worker that `rota start` brings: a new process, or the one that outlived the last scheduler.
/// It outlives this object.
class OwnWorker {
 public:
  /// With `tied`, the worker exits when this process does, however that comes about.
  OwnWorker(const os::Folder& folder, const std::vector<std::string>& options, bool tied);
  OwnWorker(const OwnWorker&) = delete;
  OwnWorker& operator=(const OwnWorker&) = delete;
  ~OwnWorker();

  bool is_adopted() const { return !child_; }
  /// Reaps it, too.
  bool has_ended();
  /// Starts another if the worker was killed or has crashed, but not if it left by itself. It
  /// pauses first, and for longer while one after another dies young. Returns whether it has
  /// started one.
  bool restart_if_killed();

  /// The worker calls this on the lock that it has inherited, when it leaves by itself.
  static void note_departure(int lock);

 private:
  /// Returns false if a worker is running already.
  bool start();

  const os::Folder& folder_;
  std::vector<std::string> options_;
  bool tied_;
  Duration started_at_{};  ///< By `steady_time`, like the next.
  std::optional<Duration> restart_at_;
  Duration pause_{};
  std::optional<os::Child> child_;
  os::Fd lifeline_;
};

}  // namespace rota::daemon
