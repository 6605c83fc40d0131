#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/model/ids.hpp"

namespace rota::inline model {

/// Holds a set of one job's tasks as ranges, so that a million untouched tasks are one range.
///
/// Tasks mostly start and end in their order. So a scattered set keeps free room before its ranges,
/// and a change costs a step for each range between its place and the nearer end of the set.
class TaskSet {
 public:
  /// Holds the positions from `begin` up to, but not including, `end`.
  struct Range {
    Position begin = 0;
    Position end = 0;

    bool operator==(const Range&) const = default;
    ROTA_FIELDS(begin, end)
  };
  /// This is how a set is sent and stored: as its ranges, or as bits if those take less room.
  struct Packed {
    std::vector<Range> ranges;
    Position first = 0;
    std::string bits;  ///< The lowest bit of the first byte stands for the position `first`.
    ROTA_FIELDS(ranges, first, bits)
  };

  TaskSet() = default;
  TaskSet(Position begin, Position end) : one_(begin < end ? Range{begin, end} : Range{}) {}
  TaskSet(const TaskSet& other) : one_(other.one_) {
    if (other.many_) copy_ranges(other);
  }
  TaskSet(TaskSet&& other) noexcept
      : one_(std::exchange(other.one_, {})), many_(std::move(other.many_)) {}
  TaskSet& operator=(TaskSet other) noexcept {
    one_ = other.one_;
    many_ = std::move(other.many_);
    return *this;
  }
  ~TaskSet() = default;
  static TaskSet of(Position position) { return {position, position + 1}; }

  Packed pack() const;
  /// Returns nothing if the ranges are not in order.
  static std::optional<TaskSet> unpack(Packed packed);

  bool empty() const { return !many_ && one_.begin == one_.end; }
  std::uint32_t size() const { return many_ ? many_->tasks : one_.end - one_.begin; }
  Position front() const { return ranges().front().begin; }
  bool contains(Position position) const {
    return many_ ? search(position) : one_.begin <= position && position < one_.end;
  }
  /// The ranges ascend, and no two of them touch.
  std::span<const Range> ranges() const {
    if (many_) return std::span{many_->ranges}.subspan(many_->unused);
    return {&one_, empty() ? 0U : 1U};
  }
  /// These two return the lowest, or the highest, `count` positions.
  TaskSet first(std::uint32_t count) const;
  TaskSet last(std::uint32_t count) const;

  void insert(Range range);
  void erase(Range range);
  void insert(Position position) { insert(Range{position, position + 1}); }
  void erase(Position position) { erase(Range{position, position + 1}); }
  TaskSet& operator+=(const TaskSet& other) {
    if (other.many_) return add_many(other);
    if (!other.empty()) insert(other.one_);
    return *this;
  }
  TaskSet& operator-=(const TaskSet& other) {
    if (empty() || other.empty()) return *this;
    if (other.many_) return subtract_many(other);
    erase(other.one_);
    return *this;
  }

  template <class Visitor>
  void for_each(Visitor visit) const {
    for (const auto& range : ranges()) {
      for (auto position = range.begin; position < range.end; ++position) visit(position);
    }
  }

  bool operator==(const TaskSet& other) const;
  /// Returns the tasks that are in both sets.
  friend TaskSet operator&(const TaskSet& left, const TaskSet& right);

 private:
  /// Holds the ranges of a set that has at least two.
  struct Many {
    std::vector<Range> ranges;
    std::size_t unused = 0;  ///< So many entries at the front of `ranges` are free room.
    std::uint32_t tasks = 0;
  };

  /// The ranges must ascend, and no two of them may touch.
  static TaskSet from_ranges(std::vector<Range> ranges);
  void copy_ranges(const TaskSet& other);
  bool search(Position position) const;
  /// Puts `added` in the place of the ranges from the place `from` up to `to`.
  void replace(std::size_t from, std::size_t to, std::span<const Range> added);
  TaskSet& add_many(const TaskSet& other);
  TaskSet& subtract_many(const TaskSet& other);

  Range one_;  ///< This is the whole set while `many_` is null, and is otherwise empty.
  std::unique_ptr<Many> many_;
};

inline TaskSet operator+(TaskSet left, const TaskSet& right) {
  left += right;
  return left;
}
inline TaskSet operator-(TaskSet left, const TaskSet& right) {
  left -= right;
  return left;
}

}  // namespace rota::inline model
