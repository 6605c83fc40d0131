#pragma once

#include "core/model/time.hpp"
#include "os/fd.hpp"

namespace rota::actors {

/// Notes the time in a file for as long as tasks run. If those tasks are lost along with the
/// scheduler, the next start learns from the file when they were last heard of. The file is never
/// synced, so after a power failure the time may be some seconds early.
class LastAliveFile {
 public:
  explicit LastAliveFile(Path file) : file_(std::move(file)) {}

  /// Returns the time that was last noted, or zero if there is none.
  WallTime read() const;
  void set_tasks_running(bool are_running) { are_tasks_running_ = are_running; }
  /// Notes the time if that is due, and returns when it must be called again.
  TimePoint refresh(TimePoint now, WallClock clock);

 private:
  Path file_;
  bool are_tasks_running_ = false;
  TimePoint last_written_{};
};

}  // namespace rota::actors
