#pragma once

#include <functional>

#include "core/policy/waiting.hpp"

namespace rota::policy {

using LineKey = std::pair<std::uint64_t, std::uint64_t>;

/// A line has the waiting jobs of one priority to which the plugin has given the same key.
struct Line {
  std::int32_t priority = 0;
  LineKey key;
  Order jobs;
};

/// Sorts the waiting jobs into lines, so that a plugin with an order of its own need look only at
/// the first job of each.
/// Invariant: each job is unsorted or in one line, no line is empty, and `fronts_` has the first
/// job of each line.
class LineIndex {
 public:
  void insert(WaitingJob& job) { unsorted_.emplace_hint(unsorted_.end(), job.order_key(), &job); }
  void erase(WaitingJob& job);
  /// Puts each job that has come since the last call into its line.
  void sort(const std::function<LineKey(WaitingJob&)>& key_of);
  /// Takes every job out, before the index is dropped.
  void clear();

  const Order& fronts() const { return fronts_; }
  /// Returns the job that is behind this one in that line, or null. The given job need not wait any
  /// more.
  WaitingJob* next(const WaitingJob& job, const LineKey& key) const;
  /// Counts the jobs, at the cost of a step for each line.
  std::size_t jobs() const;

 private:
  Order unsorted_;
  std::map<std::pair<std::int32_t, LineKey>, Line> lines_;
  Order fronts_;
};

}  // namespace rota::policy
