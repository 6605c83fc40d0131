#include "core/policy/profile.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace rota::policy {
namespace {

/// A block with more steps than this is split.
constexpr std::size_t most_steps = 48;

template <class Vector>
auto at(Vector& items, std::size_t place) {
  return items.begin() + static_cast<std::ptrdiff_t>(place);
}

/// Returns the place of the last of the times that is not after `time`. The first must not be after
/// it. Unlike `upper_bound`, this search has no branch to mispredict.
std::size_t last_until(const TimePoint* times, std::size_t count, TimePoint time) {
  std::size_t first = 0;
  for (; count > 1; count -= count / 2) first += times[first + count / 2] <= time ? count / 2 : 0;
  return first;
}

}  // namespace

Profile::Profile(const std::vector<std::int64_t>& capacity)
    : width_(capacity.size()),
      begins_{TimePoint::min(), never},
      blocks_{{{TimePoint::min()}, capacity}} {
  summaries_.reserve(width_);
  for (const auto amount : capacity) summaries_.push_back({.least = amount, .most = amount});
}

std::size_t Profile::block_at(TimePoint time) const {
  return last_until(begins_.data(), blocks_.size(), time);
}

Profile::Step Profile::step_at(TimePoint time) const {
  const auto block = block_at(time);
  const auto& times = blocks_[block].times;
  return {block, last_until(times.data(), times.size(), time)};
}

std::int64_t Profile::free_at(Step step, std::size_t kind) const {
  return blocks_[step.block].free[step.nth * width_ + kind] +
         summaries_[step.block * width_ + kind].shift;
}

Profile::Step Profile::split_at(TimePoint time) {
  if (time == TimePoint::min()) return {};
  if (time == never) return {blocks_.size() - 1, blocks_.back().times.size()};
  const auto step = step_at(time);
  auto& [times, free] = blocks_[step.block];
  if (times[step.nth] == time) return step;
  times.insert(at(times, step.nth + 1), time);
  free.resize(free.size() + width_);
  std::copy_backward(at(free, step.nth * width_), at(free, free.size() - width_), free.end());
  return {step.block, step.nth + 1};
}

void Profile::merge_at(Step step) {
  auto& [times, free] = blocks_[step.block];
  if (step.nth == times.size() || (step.block == 0 && step.nth == 0)) return;
  const auto before = step.nth > 0 ? Step{step.block, step.nth - 1}
                                   : Step{step.block - 1, blocks_[step.block - 1].times.size() - 1};
  for (std::size_t kind = 0; kind < width_; ++kind) {
    if (free_at(before, kind) != free_at(step, kind)) return;
  }
  times.erase(at(times, step.nth));
  free.erase(at(free, step.nth * width_), at(free, (step.nth + 1) * width_));
  if (!times.empty()) begins_[step.block] = times.front();
}

void Profile::summarise(std::size_t block, std::size_t kind) {
  const auto& free = blocks_[block].free;
  auto least = free[kind];
  auto most = least;
  for (auto place = kind; place < free.size(); place += width_) {
    least = std::min(least, free[place]);
    most = std::max(most, free[place]);
  }
  auto& summary = summaries_[block * width_ + kind];
  summary.least = least;
  summary.most = most;
}

void Profile::add_within(std::size_t block, std::size_t from, std::size_t to, Amount change) {
  auto& [times, free] = blocks_[block];
  if (from == 0 && to == times.size()) {
    summaries_[block * width_ + change.kind].shift += change.amount;
  } else if (from < to) {
    const auto width = width_;
    for (auto step = from; step < to; ++step) free[step * width + change.kind] += change.amount;
    summarise(block, change.kind);
  }
}

void Profile::balance(std::size_t block) {
  const auto steps = blocks_[block].times.size();
  if (steps > most_steps) {
    auto& [times, free] = blocks_[block];
    Block half{{at(times, steps / 2), times.end()}, {at(free, steps / 2 * width_), free.end()}};
    times.resize(steps / 2);
    free.resize(steps / 2 * width_);
    begins_.insert(at(begins_, block + 1), half.times.front());
    blocks_.insert(at(blocks_, block + 1), std::move(half));
    const std::vector same(at(summaries_, block * width_), at(summaries_, (block + 1) * width_));
    summaries_.insert(at(summaries_, block * width_), same.begin(), same.end());
    for (std::size_t kind = 0; kind < width_; ++kind) {
      summarise(block, kind);
      summarise(block + 1, kind);
    }
  } else if (block > 0 &&
             (steps == 0 || steps + blocks_[block - 1].times.size() <= most_steps / 2)) {
    auto& [times, free] = blocks_[block - 1];
    for (std::size_t nth = 0; nth < steps; ++nth) {
      times.push_back(blocks_[block].times[nth]);
      for (std::size_t kind = 0; kind < width_; ++kind) {
        free.push_back(free_at({block, nth}, kind) - summaries_[(block - 1) * width_ + kind].shift);
      }
    }
    begins_.erase(at(begins_, block));
    blocks_.erase(at(blocks_, block));
    summaries_.erase(at(summaries_, block * width_), at(summaries_, (block + 1) * width_));
    if (steps == 0) return;
    begins_[block - 1] = times.front();  // That block may have been empty until now.
    for (std::size_t kind = 0; kind < width_; ++kind) summarise(block - 1, kind);
  }
}

void Profile::book(TimePoint from, TimePoint to, const Need& need, std::int64_t times) {
  if (from >= to) return;
  const auto first = split_at(from);
  const auto last = split_at(to);
  for (const auto& [kind, amount] : need.amounts()) {
    const Amount change{kind, -times * amount};
    if (first.block == last.block) {
      add_within(first.block, first.nth, last.nth, change);
      continue;
    }
    add_within(first.block, first.nth, blocks_[first.block].times.size(), change);
    const auto width = width_;
    for (auto block = first.block + 1; block < last.block; ++block) {
      summaries_[block * width + kind].shift += change.amount;
    }
    add_within(last.block, 0, last.nth, change);
  }
  // The later step is dealt with first, so that the earlier one keeps its place.
  merge_at(last);
  merge_at(first);
  if (last.block != first.block) balance(last.block);
  balance(first.block);
}

template <class Amounts>
TimePoint Profile::search(TimePoint from, Duration length, Amounts need, TimePoint latest,
                          TimePoint free_from) const {
  auto start = from;
  // Takes in whether the need is covered until `until`, and returns whether the search is over.
  const auto is_settled = [&](bool covers, TimePoint until) {
    if (covers) return until >= free_from || until - start >= length;
    start = until > latest ? never : until;
    return start == never;
  };
  const auto first = block_at(from);
  for (auto block = first;; ++block) {
    const auto* summaries = &summaries_[block * width_];
    bool all_cover = true;
    bool none_covers = false;
    for (const auto& [kind, amount] : need) {
      all_cover = all_cover && summaries[kind].least + summaries[kind].shift >= amount;
      none_covers = none_covers || summaries[kind].most + summaries[kind].shift < amount;
    }
    if (all_cover || none_covers) {
      if (is_settled(all_cover, begins_[block + 1])) return start;
      continue;
    }
    const auto& [times, free] = blocks_[block];
    const auto steps = times.size();
    for (auto nth = block == first ? last_until(times.data(), steps, from) : 0; nth < steps;
         ++nth) {
      bool covers = true;
      for (const auto& [kind, amount] : need)
        covers = covers && free[nth * width_ + kind] + summaries[kind].shift >= amount;
      if (is_settled(covers, nth + 1 < steps ? times[nth + 1] : begins_[block + 1])) return start;
    }
  }
}

TimePoint Profile::search_for(TimePoint from, Duration length, const Need& need, TimePoint latest,
                              TimePoint free_from) const {
  const auto amounts = need.amounts();
  return amounts.size() == 1 ? search(from, length, std::array{amounts[0]}, latest, free_from)
                             : search(from, length, amounts, latest, free_from);
}

TimePoint Profile::earliest(TimePoint from, Duration length, const Need& need,
                            TimePoint latest) const {
  return search_for(from, length, need, latest, never);
}

bool Profile::could_move_up(TimePoint from, Duration length, const Need& need,
                            TimePoint booked) const {
  return from < booked && search_for(from, length, need, booked - Duration{1}, booked) != never;
}

double Profile::lasting_shortfall(const Need& need) const {
  const Step last{blocks_.size() - 1, blocks_.back().times.size() - 1};
  double shortfall = 0;
  for (const auto& [kind, amount] : need.amounts()) {
    const auto missing = amount - free_at(last, kind);
    if (missing > 0) shortfall += static_cast<double>(missing) / static_cast<double>(amount);
  }
  return shortfall;
}

}  // namespace rota::policy
