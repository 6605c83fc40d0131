#pragma once

#include <map>

#include "core/resource/news.hpp"

namespace rota::resource {

/// Follows the workers that have handed a staged task back because other tasks fill their disk.
/// Such a worker may start two more staged tasks for each that ends. So it soon takes as many as
/// ever if the crowding is over, and hands few back if it is not.
/// Invariant: a disk that admits no task has a time at which it reopens.
class CrowdedDisks {
 public:
  // These two are called for staged tasks. Each returns whether it has closed the worker to them.
  bool on_start(WorkerId worker, TimePoint now);
  bool on_end(WorkerId worker, DiskProblem problem, TimePoint now);
  void forget(WorkerId worker) { disks_.erase(worker); }

  /// Reopens the disks whose time has come, and tells the policy of all that have closed or opened.
  void review(TimePoint now, News& news);
  /// Returns when `review` is next due. `TimePoint::min()` means at once.
  TimePoint next_review() const;

  void check_invariants() const;

 private:
  struct Disk {
    std::int64_t admits = 0;       ///< So many staged tasks may start. At 0 the disk is closed.
    bool has_handed_back = false;  ///< It has done so since it was last opened.
    Duration closed_for{};         ///< This doubles with each task that is handed back.
    TimePoint reopens = never;
  };

  void close(WorkerId worker, Disk& disk, TimePoint now);
  void admit(WorkerId worker, Disk& disk, std::int64_t tasks);

  std::map<WorkerId, Disk> disks_;
  std::vector<DiskCrowded> unsent_;
};

}  // namespace rota::resource
