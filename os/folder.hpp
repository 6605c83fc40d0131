#pragma once

#include <optional>
#include <vector>

#include "core/model/ids.hpp"
#include "core/model/time.hpp"
#include "os/fd.hpp"

namespace rota::os {

/// An instance's folder: what is in it, and how to reach the instance through it.
class Folder {
 public:
  /// Holds the content of the file `instance`, which says who runs the instance, or ran it last.
  struct Owner {
    std::string host;
    int pid = 0;
    std::string listen;
    bool stopped = false;     ///< It was ended by `rota stop`, and not by a crash.
    std::uint64_t epoch = 0;  ///< The journal has reached this epoch.
    std::string metrics;
    std::string claim;              ///< Each scheduler process draws this at random.
    bool has_kept_workers = false;  ///< It was ended by `rota stop --keep-running`.
  };

  static constexpr const char* values_name = "values";

  explicit Folder(const Path& path);
  /// Returns the folder that holds the default folders.
  static Path home();
  /// Returns the default folder of this Slurm allocation, or else of this host.
  static Path default_path();

  const Path& path() const { return path_; }
  Path journal() const { return path_ / "journal.db"; }
  Path output() const { return path_ / "output"; }
  Path log() const { return path_ / "log"; }
  /// This folder has the large arguments and results of calls.
  Path values() const { return path_ / values_name; }
  Path socket() const { return path_ / "socket"; }
  /// This folder has a link to each output that is still arriving, so that what a crash leaves
  /// behind can be found and removed.
  Path pending_output_links() const { return path_ / "drafts"; }
  Path keys() const { return path_ / "keys"; }
  Path settings() const { return path_ / "settings"; }
  /// This file has the options of `rota start` that last from one start to the next.
  Path kept_options() const { return path_ / "start-options"; }
  Path overhead() const { return path_ / "overhead"; }
  /// This file exists if the instance is a child.
  Path child_info() const { return path_ / "child"; }
  Path children() const { return path_ / "children"; }
  Folder child(JobId job) const { return Folder{children() / std::to_string(raw(job))}; }
  /// This file exists if the instance belongs to one `rota run`.
  Path private_mark() const { return path_ / "private"; }
  /// This file exists if the folder is a backup that has never been started. It names the host.
  Path backup_mark() const { return path_ / "is-backup"; }
  Path access() const { return path_ / "access"; }
  /// Each process of the instance holds a lock in this folder while it lives.
  Path locks() const { return path_ / "locks"; }
  Path scheduler_lock() const { return locks() / "scheduler"; }
  Path own_worker_lock() const { return path_ / "locks" / "own-worker"; }
  Path worker_lock(WorkerId worker) const;

  /// Makes the folder if need be, and closes it to other users.
  void prepare() const;
  /// Sets a little room aside, if the disk can spare it, so that on a full disk the instance can
  /// still stop, start and purge.
  void make_reserve() const;
  /// Frees a sixteenth of the reserve.
  void use_reserve() const;
  void drop_reserve() const;
  /// Frees part of the reserve if the disk, or the user's quota on it, is full.
  void make_room() const;
  std::optional<Owner> owner() const;
  void set_owner(const Owner& owner) const;
  /// Returns the owner's host, unless that is this host.
  std::optional<std::string> other_host() const;
  bool is_running() const;
  /// Returns the process id of the worker that `rota start` made, if it is alive.
  std::optional<int> own_worker() const;
  /// Waits until that worker has left. If it does not leave within `patience`, it is sent TERM, and
  /// later KILL.
  void end_own_worker(Duration patience) const;
  /// Returns the address of the instance's local socket, which is usable while this object lives.
  std::string endpoint() const;

 private:
  Path reserve() const { return path_ / "locks" / "reserve"; }
  std::uintmax_t free_bytes() const;
  bool can_write(std::size_t bytes) const;

  Path path_;
  mutable Fd handle_;  ///< This is open only if `endpoint` has needed a shorter path.
};

}  // namespace rota::os
