#pragma once

#include <cstdint>

#include "core/model/ids.hpp"
#include "core/model/inline_vector.hpp"

namespace rota::inline model {

/// Holds a set of one job's tasks as ranges, so that a million untouched tasks are one range.
class TaskSet {
 public:
  /// Holds the positions from `begin` up to, but not including, `end`.
  struct Range {
    Position begin = 0;
    Position end = 0;

    bool operator==(const Range&) const = default;
    ROTA_FIELDS(begin, end)
  };

  TaskSet() = default;
  TaskSet(Position begin, Position end) { insert(Range{begin, end}); }
  static TaskSet of(Position position) { return {position, position + 1}; }

  bool empty() const { return ranges_.empty(); }
  std::uint32_t size() const;
  Position front() const { return ranges_.front().begin; }
  bool contains(Position position) const;
  /// Says whether the ranges are in order. The decoder calls it.
  bool is_valid() const;
  const InlineVector<Range>& ranges() const { return ranges_; }
  /// These two return the lowest, or the highest, `count` positions.
  TaskSet first(std::uint32_t count) const;
  TaskSet last(std::uint32_t count) const;

  void insert(Range range);
  void erase(Range range);
  void insert(Position position) { insert(Range{position, position + 1}); }
  void erase(Position position) { erase(Range{position, position + 1}); }
  TaskSet& operator+=(const TaskSet& other);
  TaskSet& operator-=(const TaskSet& other);

  template <class Visitor>
  void for_each(Visitor visit) const {
    for (const auto& range : ranges_) {
      for (auto position = range.begin; position < range.end; ++position) visit(position);
    }
  }

  bool operator==(const TaskSet&) const = default;
  ROTA_FIELDS(ranges_)

 private:
  InlineVector<Range> ranges_;  ///< The ranges ascend, and no two of them touch.
};

inline TaskSet operator+(TaskSet left, const TaskSet& right) {
  left += right;
  return left;
}
inline TaskSet operator-(TaskSet left, const TaskSet& right) {
  left -= right;
  return left;
}
/// Returns the tasks that are in both sets.
TaskSet operator&(const TaskSet& left, const TaskSet& right);

}  // namespace rota::inline model
