#pragma once

#include "os/fd.hpp"

namespace rota::daemon::ssh {

/// The private folder on a host through which a worker and its attendants find each other.
///
/// Invariant: the worker holds the folder's lock for as long as it lives, and only a holder of the
/// lock starts a worker or removes the folder. So a folder never has two workers.
class WorkerFolder {
 public:
  /// The worker inherits the lock, and the pipe of its orders, on these descriptors.
  static constexpr int lock_descriptor = 3;
  static constexpr int orders_descriptor = 4;

  /// Opens the folder of the worker with that tag, and makes it if need be. Throws if it is not
  /// this user's alone.
  explicit WorkerFolder(const std::string& tag);
  WorkerFolder(const WorkerFolder&) = delete;
  WorkerFolder& operator=(const WorkerFolder&) = delete;
  /// Removes the folder, unless a worker runs in it.
  ~WorkerFolder();

  Path access() const { return path_ / "access"; }
  /// This file has the options with which the worker was started.
  Path options() const { return path_ / "options"; }
  /// This file has the random number of the latest attendant.
  Path latest_attendant() const { return path_ / "attendant"; }
  /// Opens the named pipe that carries the worker's log. It never blocks. While no attendant reads
  /// it, it keeps as many lines as it has room for.
  os::Fd open_log() const { return open_pipe("log"); }
  /// Opens the named pipe in which each byte tells the worker to leave.
  os::Fd open_orders() const { return open_pipe("orders"); }

  /// Returns the lock, or an empty descriptor if somebody holds it.
  os::Fd try_lock() const;
  bool has_worker() const;

 private:
  os::Fd open_pipe(const char* name) const;

  Path path_;
  os::Fd handle_;
};

}  // namespace rota::daemon::ssh
