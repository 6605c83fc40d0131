// How many tasks of one spread job each child should get, or give back.
#pragma once

#include <cstdint>
#include <span>

#include "core/model/time.hpp"

namespace rota::queue {

/// A child, as one spread job sees it.
struct Taker {
  std::int64_t slots = 0;  ///< How many of the tasks it could run at once, were it idle.
  std::int64_t level = 0;  ///< How many it is believed to have room for, beside its other work.
  std::int64_t running = 0;
  std::int64_t waiting = 0;    ///< Lent, and neither started nor asked back.
  std::int64_t overdue = 0;    ///< Of those, the ones that it has had time to start.
  std::int64_t returning = 0;  ///< Asked back.
  bool listens = true;         ///< Otherwise its share is kept for it.
  bool crowded = false;        ///< It has had to give tasks back, and gets none to keep in stock.
  bool moving = false;         ///< It has just started one.

  // The outcome.
  std::int64_t give = 0;
  std::int64_t recall = 0;
};

/// How many tasks a child keeps for each slot, so that it never waits for its parent. `ran` is how
/// long they take, or 0 if that is not known.
std::int64_t depth_for(Duration ran);

/// Shares out the `available` tasks. If none is left and a child has room, others are to give back
/// tasks that wait.
void deal(std::span<Taker> takers, std::int64_t available, std::int64_t depth);

}  // namespace rota::queue
