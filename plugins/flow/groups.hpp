// The two sides of the graph: tasks that are nearly equal, and workers that are equal.
#pragma once

#include <unordered_map>

#include "batches.hpp"

namespace rota::plugin {

/// Jobs with the same Place options, whose sizes and limits differ by less than the tolerance.
struct Group {
  std::vector<Item*> items;  ///< In order. The first speaks for all.
  std::int64_t tasks = 0;
  Size size;  ///< Their mean.

  Job* job() const { return items.front()->job; }
};

/// In the order of their first items.
std::vector<Group> group_items(const std::vector<Item*>& items, double tolerance);

/// Workers of one class, with the same room and the same value of the topology label.
struct Cell {
  std::vector<Worker> workers;
  Size capacity;  ///< Of each, like `used`.
  Size used;

  Size free() const { return Size{capacity}.add(used, -1); }
};

/// The workers that have a CPU free.
struct Cells {
  struct Seat {
    std::size_t cell = 0;
    std::size_t member = 0;
  };
  /// A worker that a job shuns spoils only its own cell for that job, so cells stay small.
  static constexpr std::size_t most_members = 32;

  Cells(const Pass& pass, const Sizer& sizer, const std::string& topology);

  std::vector<Cell> all;
  std::unordered_map<Worker, Seat> seats;
};

}  // namespace rota::plugin
