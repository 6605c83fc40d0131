#include "core/model/task_set.hpp"

#include <algorithm>
#include <array>
#include <climits>

namespace rota::inline model {
namespace {

using Range = TaskSet::Range;
using Ranges = std::span<const Range>;

/// Up to this many ranges are added or taken away one by one, without a copy of the whole set.
constexpr std::size_t few_ranges = 16;

std::uint32_t tasks_in(Ranges ranges) {
  std::uint32_t total = 0;
  for (const auto& range : ranges) total += range.end - range.begin;
  return total;
}

/// Appends a range that begins no sooner than the last one, and joins the two if they touch.
void append_range(std::vector<Range>& to, Range range) {
  if (!to.empty() && to.back().end >= range.begin) {
    to.back().end = std::max(to.back().end, range.end);
  } else {
    to.push_back(range);
  }
}

/// Returns the ranges that overlap or touch the stretch from `begin` to `end`.
Ranges ranges_around(Ranges ranges, Position begin, Position end) {
  const auto from = std::ranges::lower_bound(ranges, begin, {}, &Range::end);
  return {from, std::ranges::upper_bound(from, ranges.end(), end, {}, &Range::begin)};
}

std::vector<Range> difference(Ranges ranges, Ranges holes) {
  std::vector<Range> left;
  auto hole = holes.begin();
  for (auto range : ranges) {
    for (; hole != holes.end() && hole->begin < range.end; ++hole) {
      if (hole->begin > range.begin) left.push_back({range.begin, hole->begin});
      range.begin = std::max(range.begin, hole->end);
      if (hole->end > range.end) break;  // The hole may reach into the next range too.
    }
    if (range.begin < range.end) left.push_back(range);
  }
  return left;
}

}  // namespace

TaskSet TaskSet::from_ranges(std::vector<Range> ranges) {
  TaskSet set;
  if (ranges.size() == 1) set.one_ = ranges.front();
  if (ranges.size() <= 1) return set;
  set.many_ = std::make_unique<Many>();
  set.many_->tasks = tasks_in(ranges);
  set.many_->ranges = std::move(ranges);
  return set;
}

void TaskSet::copy_ranges(const TaskSet& other) {
  const auto all = other.ranges();
  many_ = std::make_unique<Many>(Many{.ranges = {all.begin(), all.end()}, .tasks = other.size()});
}

TaskSet::Packed TaskSet::pack() const {
  const auto all = ranges();
  const std::size_t bytes = all.empty() ? 0 : (all.back().end - front()) / CHAR_BIT + 1;
  if (all.size() <= few_ranges || bytes >= all.size_bytes())
    return {.ranges = {all.begin(), all.end()}};
  Packed packed{.first = front(), .bits = std::string(bytes, '\0')};
  for_each([first = packed.first, bits = packed.bits.data()](Position position) {
    auto& byte = bits[(position - first) / CHAR_BIT];
    byte =
        static_cast<char>(static_cast<unsigned char>(byte) | 1U << (position - first) % CHAR_BIT);
  });
  return packed;
}

std::optional<TaskSet> TaskSet::unpack(Packed packed) {
  auto [ranges, first, bits] = std::move(packed);
  if (bits.size() > (UINT32_MAX - first) / CHAR_BIT || (!bits.empty() && !ranges.empty()))
    return std::nullopt;
  for (Position nth = 0; nth < bits.size() * CHAR_BIT; ++nth) {
    if ((static_cast<unsigned char>(bits[nth / CHAR_BIT]) & 1U << nth % CHAR_BIT) != 0)
      append_range(ranges, {first + nth, first + nth + 1});
  }
  const auto touch = [](const Range& one, const Range& next) { return one.end >= next.begin; };
  if (std::ranges::any_of(ranges, [](const Range& one) { return one.begin >= one.end; }) ||
      std::ranges::adjacent_find(ranges, touch) != ranges.end())
    return std::nullopt;
  return from_ranges(std::move(ranges));
}

bool TaskSet::search(Position position) const {
  const auto all = ranges();
  const auto found = std::ranges::upper_bound(all, position, {}, &Range::end);
  return found != all.end() && found->begin <= position;
}

TaskSet TaskSet::first(std::uint32_t count) const {
  if (count >= size()) return *this;
  TaskSet result;
  for (auto range = ranges().begin(); count > 0; ++range) {
    const auto taken = std::min(count, range->end - range->begin);
    result.insert(Range{range->begin, range->begin + taken});
    count -= taken;
  }
  return result;
}

TaskSet TaskSet::last(std::uint32_t count) const {
  return *this - first(size() - std::min(count, size()));
}

void TaskSet::replace(std::size_t from, std::size_t to, Ranges added) {
  if (!many_) {
    if (ranges().size() - (to - from) + added.size() <= 1) {
      if (to > from || !added.empty()) one_ = added.empty() ? Range{} : added.front();
      return;
    }
    many_ = std::make_unique<Many>(Many{.tasks = size()});
    many_->ranges.reserve(4);
    if (one_.begin < one_.end) many_->ranges.push_back(std::exchange(one_, {}));
  }
  many_->tasks += tasks_in(added) - tasks_in(ranges().subspan(from, to - from));
  auto& [all, unused, tasks] = *many_;
  const auto at = [&all = all, &unused = unused](std::size_t place) {
    return all.begin() + static_cast<std::ptrdiff_t>(unused + place);
  };
  const auto removed = to - from;
  const bool is_front_nearer = from < all.size() - unused - to;
  if (added.size() < removed) {
    const auto fewer = removed - added.size();
    if (is_front_nearer) {
      std::copy_backward(at(0), at(from), at(from + fewer));
      unused += fewer;
    } else {
      all.erase(at(from), at(from + fewer));
    }
  } else if (const auto more = added.size() - removed; is_front_nearer && more <= unused) {
    unused -= more;
    if (more > 0) std::copy(at(more), at(more + from), at(0));
  } else {
    all.insert(at(from), more, Range{});
  }
  std::ranges::copy(added, at(from));
  if (all.size() - unused <= 1) {
    one_ = all.size() == unused ? Range{} : all.back();
    many_.reset();
  } else if (unused > 2 * (all.size() - unused)) {
    all.erase(all.begin(), at(0));
    unused = 0;
  }
}

void TaskSet::insert(Range range) {
  if (range.begin >= range.end) return;
  if (empty()) {
    one_ = range;
    return;
  }
  if (!many_ && range.begin <= one_.end && one_.begin <= range.end) {
    one_ = {std::min(range.begin, one_.begin), std::max(range.end, one_.end)};
    return;
  }
  const auto touched = ranges_around(ranges(), range.begin, range.end);
  if (!touched.empty())
    range = {std::min(range.begin, touched.front().begin), std::max(range.end, touched.back().end)};
  const auto from = static_cast<std::size_t>(touched.data() - ranges().data());
  replace(from, from + touched.size(), {&range, 1});
}

void TaskSet::erase(Range range) {
  if (range.begin >= range.end || empty()) return;
  if (!many_ && range.begin <= one_.begin) {
    one_ = range.end < one_.end ? Range{std::max(one_.begin, range.end), one_.end} : Range{};
    return;
  }
  const auto touched = ranges_around(ranges(), range.begin, range.end);
  if (touched.empty()) return;
  std::array<Range, 2> left{};
  std::size_t count = 0;
  if (touched.front().begin < range.begin) left.at(count++) = {touched.front().begin, range.begin};
  if (range.end < touched.back().end) left.at(count++) = {range.end, touched.back().end};
  const auto from = static_cast<std::size_t>(touched.data() - ranges().data());
  replace(from, from + touched.size(), {left.data(), count});
}

TaskSet& TaskSet::add_many(const TaskSet& other) {
  if (&other == this) return *this;
  const auto added = other.ranges();
  if (empty()) return *this = other;
  if (added.size() <= few_ranges) {
    for (const auto& range : added) insert(range);
    return *this;
  }
  const auto own = ranges_around(ranges(), added.front().begin, added.back().end);
  std::vector<Range> both;
  auto next = own.begin();
  for (const auto& range : added) {
    for (; next != own.end() && next->begin < range.begin; ++next) append_range(both, *next);
    append_range(both, range);
  }
  for (; next != own.end(); ++next) append_range(both, *next);
  const auto from = static_cast<std::size_t>(own.data() - ranges().data());
  replace(from, from + own.size(), both);
  return *this;
}

TaskSet& TaskSet::subtract_many(const TaskSet& other) {
  if (&other == this) return *this = {};
  const auto holes = ranges_around(other.ranges(), front(), ranges().back().end);
  if (holes.size() <= few_ranges) {
    for (const auto& hole : holes) erase(hole);
    return *this;
  }
  const auto own = ranges_around(ranges(), holes.front().begin, holes.back().end);
  const auto from = static_cast<std::size_t>(own.data() - ranges().data());
  replace(from, from + own.size(), difference(own, holes));
  return *this;
}

bool TaskSet::operator==(const TaskSet& other) const {
  return size() == other.size() && std::ranges::equal(ranges(), other.ranges());
}

TaskSet operator&(const TaskSet& left, const TaskSet& right) {
  if (left.empty() || right.empty()) return {};
  if (!left.many_ && !right.many_)
    return {std::max(left.one_.begin, right.one_.begin), std::min(left.one_.end, right.one_.end)};
  const bool left_is_shorter = left.ranges().size() < right.ranges().size();
  auto longer = left_is_shorter ? right.ranges() : left.ranges();
  std::vector<Range> both;
  for (const auto& range : left_is_shorter ? left.ranges() : right.ranges()) {
    longer = {std::ranges::upper_bound(longer, range.begin, {}, &Range::end), longer.end()};
    for (auto other = longer.begin(); other != longer.end() && other->begin < range.end; ++other)
      both.push_back({std::max(range.begin, other->begin), std::min(range.end, other->end)});
  }
  return TaskSet::from_ranges(std::move(both));
}

}  // namespace rota::inline model
