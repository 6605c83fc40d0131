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
  /// Who runs the instance, or ran it last.
  struct Owner {
    std::string host;
    int pid = 0;
    std::string listen;
    bool stopped = false;     ///< By `rota stop`, not by a crash.
    std::uint64_t epoch = 0;  ///< The journal has reached it.
    std::string metrics;
    std::string claim;  ///< Drawn at random by each scheduler process.
  };

  explicit Folder(const Path& path);
  /// Where the default folders are.
  static Path home();
  /// This host's, or this Slurm allocation's.
  static Path default_path();

  const Path& path() const { return path_; }
  Path journal() const { return path_ / "journal.db"; }
  Path output() const { return path_ / "output"; }
  Path log() const { return path_ / "log"; }
  Path socket() const { return path_ / "socket"; }
  /// Has a link to each output that is on its way, so that a crash leaves none behind for long.
  Path drafts() const { return path_ / "drafts"; }
  Path keys() const { return path_ / "keys"; }
  Path settings() const { return path_ / "settings"; }
  /// The options of `rota start` that last from one start to the next.
  Path kept_options() const { return path_ / "start-options"; }
  Path overhead() const { return path_ / "overhead"; }
  /// It is there if the instance is a child.
  Path birth() const { return path_ / "child"; }
  Path children() const { return path_ / "children"; }
  Folder child(JobId job) const { return Folder{children() / std::to_string(raw(job))}; }
  /// It is there if the instance belongs to one `rota run`.
  Path private_mark() const { return path_ / "private"; }
  Path access() const { return path_ / "access"; }
  /// Each process holds its lock while it lives.
  Path locks() const { return path_ / "locks"; }
  Path scheduler_lock() const { return locks() / "scheduler"; }
  Path own_worker_lock() const { return path_ / "locks" / "own-worker"; }
  Path worker_lock(WorkerId worker) const;

  /// Makes the folder if need be, and closes it to other users.
  void prepare() const;
  /// Sets a little room aside, if the disk can spare it, so that on a full one the instance can
  /// still stop, start and purge.
  void make_reserve() const;
  void use_reserve() const;
  void drop_reserve() const;
  /// Uses a slice of the reserve if the disk, or the user's quota on it, is full.
  void make_room() const;
  std::optional<Owner> owner() const;
  void set_owner(const Owner& owner) const;
  /// The owner's host, if that is another one.
  std::optional<std::string> other_host() const;
  bool is_running() const;
  /// The process of the worker that `rota start` made, if it is alive.
  std::optional<int> own_worker() const;
  /// Tells that worker to leave, unless it does so within `patience`, and waits until it has.
  void end_own_worker(Duration patience) const;
  /// The instance's local socket. It stays usable while this object lives.
  std::string endpoint() const;

 private:
  Path reserve() const { return path_ / "locks" / "reserve"; }
  std::uintmax_t free_bytes() const;
  bool can_write(std::size_t bytes) const;

  Path path_;
  mutable Fd handle_;
};

}  // namespace rota::os
