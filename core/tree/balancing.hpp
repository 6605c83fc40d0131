// These functions decide how many tasks of one spread job each child should get, or give back. They
// work on numbers alone.
#pragma once

#include <cstdint>
#include <span>

#include "core/model/time.hpp"

namespace rota::tree {

/// Describes a child as one spread job sees it. Every number counts tasks of that job.
struct ChildLoad {
  std::int64_t slots = 0;  ///< The child could run this many at once if it were idle.
  std::int64_t room = 0;   ///< It is believed to have room for this many beside its other work.
  std::int64_t running = 0;
  std::int64_t waiting = 0;  ///< It has these, has not started them, and is not to give them back.
  std::int64_t overdue = 0;  ///< It has had time to start this many of the waiting ones.
  std::int64_t returning = 0;  ///< It has been asked to give these back.
  bool is_reachable = true;    ///< A child that is not gets nothing, but its share is kept for it.
  bool is_crowded = false;     ///< It has had to give tasks back, and gets none to keep in stock.
  bool has_just_started_one = false;

  // `balance` sets these two.
  std::int64_t give = 0;
  std::int64_t recall = 0;
};

/// A child keeps at least this many tasks for each slot: one that runs, and one in stock.
inline constexpr std::int64_t least_tasks_per_slot = 2;

/// Returns how many tasks a child should keep for each slot, so that it never waits for its parent.
/// `run_time` is how long a task takes, or 0 if that is not known. The tasks run `levels` below
/// the parent, and each level delays their results.
std::int64_t tasks_per_slot(Duration run_time, std::int64_t levels = 1);

/// Shares out the `available` tasks. If none is left and a child has room, other children are to
/// give back tasks that wait.
void balance(std::span<ChildLoad> children, std::int64_t available, std::int64_t per_slot);

}  // namespace rota::tree
