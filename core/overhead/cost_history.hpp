#pragma once

#include <vector>

#include "core/messages/accounting.hpp"

namespace rota::overhead {

/// Keeps snapshots of an instance's running totals, so that it can give the costs of any period up
/// to now.
/// Invariant: its room is bounded over the instance's whole life, because the older the snapshots
/// are, the further apart they stand.
class CostHistory {
 public:
  /// Moves the whole history in time. It is stored with the times of the wall clock.
  void move_by(Duration step);
  /// Takes the history up in a new process, before anything is added. If the history ends after
  /// `now`, the wall clock has been set back, and the history moves back too.
  void resume(TimePoint now);
  /// Adds what has happened by `now`. `running` is the run time so far of the attempts that have
  /// yet to end. It replaces the last such figure, even one from before a restart.
  void add(const Account& news, TimePoint now, std::optional<Duration> running = {});
  /// Returns the tasks' total run time.
  Duration compute() const {
    return snapshots_.empty() ? Duration{} : snapshots_.back().total.compute;
  }
  /// Returns the period that begins at the last snapshot that is no later than `from`.
  Period since(TimePoint from, WallClock clock = {}) const;
  std::size_t size() const { return snapshots_.size(); }

  ROTA_FIELDS(snapshots_, running_, last_snapshot_opened_)

 private:
  struct Snapshot {
    TimePoint time{};
    Account total;
    ROTA_FIELDS(time, total)
  };

  void thin_out();

  std::vector<Snapshot> snapshots_;  ///< The first is all zeros, and the last is the present.
  Duration running_{};
  TimePoint last_snapshot_opened_ = TimePoint::min();
};

}  // namespace rota::overhead
