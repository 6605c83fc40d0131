// Makes the two sides of the graph: groups of nearly equal tasks, and cells of equal workers.
#pragma once

#include <unordered_map>

#include <rota/batches.hpp>

namespace rota::plugin {

/// A group has jobs with equal placement options, whose sizes and limits differ by less than the
/// tolerance.
struct Group {
  std::vector<Item*> items;  ///< They are in order, and the first stands for all.
  std::int64_t tasks = 0;
  Size size;  ///< This is the mean size of the tasks.

  Job* job() const { return items.front()->job; }
};

/// Returns the groups in the order of their first items.
std::vector<Group> group_items(const std::vector<Item*>& items, double tolerance);

/// A cell has workers of one kind, with the same room and the same value of the topology label.
struct Cell {
  std::vector<Worker> workers = {};
  Size capacity;  ///< This and `used` hold for each of the workers.
  Size used;

  Size free() const { return Size{capacity}.add(used, -1); }
};

/// Sorts the workers that have any CPU free into cells.
struct Cells {
  /// A seat says in which cell a worker is, and which member of it.
  struct Seat {
    std::size_t cell = 0;
    std::size_t member = 0;
  };
  /// A worker that a job shuns spoils only its own cell for that job, so cells stay small.
  static constexpr std::size_t most_members = 32;

  Cells(const Pass& pass, const Sizer& sizer, const std::vector<Worker>& workers,
        const std::string& topology);

  std::vector<Cell> all;
  std::unordered_map<Worker, Seat> seats;
};

}  // namespace rota::plugin
