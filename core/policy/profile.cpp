#include "core/policy/profile.hpp"

#include <algorithm>

namespace rota {

std::size_t Profile::step_at(TimePoint time) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(times_, time) - times_.begin()) - 1;
}

Amounts::iterator Profile::row(std::size_t step) {
  return free_.begin() + static_cast<std::ptrdiff_t>(step * width_);
}

std::size_t Profile::split_at(TimePoint time) {
  if (time == never) return times_.size();
  const auto step = step_at(time);
  if (times_[step] == time) return step;
  times_.insert(times_.begin() + static_cast<std::ptrdiff_t>(step + 1), time);
  free_.insert(row(step + 1), width_, 0);
  std::copy(row(step), row(step + 1), row(step + 1));
  return step + 1;
}

void Profile::merge_at(std::size_t step) {
  if (step == 0 || step >= times_.size() || !std::equal(row(step - 1), row(step), row(step)))
    return;
  times_.erase(times_.begin() + static_cast<std::ptrdiff_t>(step));
  free_.erase(row(step), row(step + 1));
}

bool Profile::covers(std::size_t step, const Amounts& need) const {
  for (std::size_t kind = 0; kind < width_; ++kind) {
    if (need[kind] > 0 && free_[step * width_ + kind] < need[kind]) return false;
  }
  return true;
}

void Profile::book(TimePoint from, TimePoint to, const Amounts& need, std::int64_t sign) {
  if (from >= to) return;
  const auto first = split_at(from);
  const auto last = split_at(to);
  for (auto step = first; step < last; ++step) {
    for (std::size_t kind = 0; kind < width_; ++kind) {
      free_[step * width_ + kind] -= sign * need[kind];
    }
  }
  merge_at(last);
  merge_at(first);
}

bool Profile::fits(TimePoint from, Duration length, const Amounts& need) const {
  return earliest(from, length, need, from) == from;
}

TimePoint Profile::earliest(TimePoint from, Duration length, const Amounts& need,
                            TimePoint latest) const {
  auto start = from;
  for (auto step = step_at(from); step < times_.size(); ++step) {
    const auto step_end = step + 1 < times_.size() ? times_[step + 1] : never;
    if (!covers(step, need)) {
      start = step_end;
      if (start > latest) return never;
    } else if (step_end >= after(start, length)) {
      return start;
    }
  }
  return never;
}

double Profile::lasting_shortfall(const Amounts& need) const {
  double shortfall = 0;
  for (std::size_t kind = 0; kind < width_; ++kind) {
    const auto missing = need[kind] - free_[free_.size() - width_ + kind];
    if (need[kind] > 0 && missing > 0) {
      shortfall += static_cast<double>(missing) / static_cast<double>(need[kind]);
    }
  }
  return shortfall;
}

}  // namespace rota
