#include "core/model/task_set.hpp"

#include <algorithm>

namespace rota::inline model {

using Range = TaskSet::Range;

std::uint32_t TaskSet::size() const {
  std::uint32_t total = 0;
  for (const auto& range : ranges_) total += range.end - range.begin;
  return total;
}

bool TaskSet::is_valid() const {
  const auto touch = [](const Range& one, const Range& next) { return one.end >= next.begin; };
  return std::ranges::all_of(ranges_, [](const Range& one) { return one.begin < one.end; }) &&
         std::ranges::adjacent_find(ranges_, touch) == ranges_.end();
}

bool TaskSet::contains(Position position) const {
  const auto found = std::ranges::upper_bound(ranges_, position, {}, &Range::end);
  return found != ranges_.end() && found->begin <= position;
}

TaskSet TaskSet::first(std::uint32_t count) const {
  TaskSet result;
  for (auto range = ranges_.begin(); count > 0 && range != ranges_.end(); ++range) {
    const auto taken = std::min(count, range->end - range->begin);
    result.ranges_.emplace_back({range->begin, range->begin + taken});
    count -= taken;
  }
  return result;
}

TaskSet TaskSet::last(std::uint32_t count) const {
  return *this - first(size() - std::min(count, size()));
}

void TaskSet::insert(Range range) {
  if (range.begin >= range.end) return;
  const auto from = std::ranges::lower_bound(ranges_, range.begin, {}, &Range::end);
  const auto to = std::ranges::upper_bound(ranges_, range.end, {}, &Range::begin);
  if (from == to) {
    ranges_.insert(from, range);
    return;
  }
  *from = {std::min(range.begin, from->begin), std::max(range.end, std::prev(to)->end)};
  ranges_.erase(std::next(from), to);
}

void TaskSet::erase(Range range) {
  if (range.begin >= range.end) return;
  auto from = std::ranges::upper_bound(ranges_, range.begin, {}, &Range::end);
  auto to = std::ranges::lower_bound(ranges_, range.end, {}, &Range::begin);
  if (from >= to) return;
  const Range left{from->begin, range.begin};
  const Range right{range.end, std::prev(to)->end};
  if (left.begin < left.end) *from++ = left;
  if (right.begin < right.end) {
    if (from == to) {
      ranges_.insert(to, right);
      return;
    }
    *--to = right;
  }
  ranges_.erase(from, to);
}

TaskSet& TaskSet::operator+=(const TaskSet& other) {
  for (const auto& range : other.ranges_) insert(range);
  return *this;
}

TaskSet& TaskSet::operator-=(const TaskSet& other) {
  if (&other == this) {
    ranges_.clear();
    return *this;
  }
  for (const auto* range = other.ranges_.end(); range != other.ranges_.begin() && !empty();) {
    erase(*--range);
  }
  return *this;
}

TaskSet operator&(const TaskSet& left, const TaskSet& right) {
  const bool left_is_shorter = left.ranges().size() < right.ranges().size();
  const auto& shorter = left_is_shorter ? left.ranges() : right.ranges();
  const auto& longer = left_is_shorter ? right.ranges() : left.ranges();
  TaskSet result;
  for (const auto& range : shorter) {
    for (auto other = std::ranges::upper_bound(longer, range.begin, {}, &Range::end);
         other != longer.end() && other->begin < range.end; ++other) {
      result.insert(Range{std::max(range.begin, other->begin), std::min(range.end, other->end)});
    }
  }
  return result;
}

}  // namespace rota::inline model
