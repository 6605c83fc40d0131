#pragma once

#include <map>

#include "core/messages/scheduling.hpp"

namespace rota::resource {

/// Follows the workers that have handed a staged task back because other tasks fill their disk.
/// Such a worker takes two more staged tasks for each that ends, so it soon takes as many as ever
/// if the crowding is over, and hands few back if it is not.
class CrowdedDisks {
 public:
  /// Each of these two returns whether the worker has just been closed to staged tasks.
  bool on_start(WorkerId worker, TimePoint now);
  bool on_end(WorkerId worker, DiskTrouble trouble, TimePoint now);
  void forget(WorkerId worker) { disks_.erase(worker); }

  /// Reopens the disks whose time has come, and adds the news for the policy.
  void review(TimePoint now, Changes& changes);
  /// `TimePoint::min()` means at once.
  TimePoint next_review() const;

 private:
  struct Disk {
    std::int64_t admits = 0;  ///< Staged tasks. At 0 it is closed.
    bool has_handed_back = false;
    Duration interval{};
    TimePoint reopens = never;
  };

  void close(WorkerId worker, Disk& disk, TimePoint now);
  void admit(WorkerId worker, Disk& disk, std::int64_t tasks);

  std::map<WorkerId, Disk> disks_;
  std::vector<DiskCrowded> news_;
};

}  // namespace rota::resource
