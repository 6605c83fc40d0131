#include "core/overhead/chronicle.hpp"

#include <algorithm>

namespace rota {
namespace {

using namespace std::chrono_literals;

constexpr Duration finest_step = 100ms;
/// Once thinned, marks are about this share of their age apart, which leaves 700 for ten years.
constexpr std::int64_t steps_in_an_age = 32;
constexpr std::size_t most_marks = 1024;
/// Each process reports on its own beat, so a task's costs come within this time of its end.
constexpr Duration busy_margin = 1s;

}  // namespace

void Chronicle::add(const Account& news, TimePoint now) {
  if (marks_.empty()) marks_.push_back({now, {}, {}});
  auto next = marks_.back();
  next.time = now = std::max(now, next.time);
  const bool was_busy = now <= last_end_ + busy_margin;
  if (news.tasks > 0 && !was_busy) {
    next.busy.add(next.all);
    next.busy.add(mark_at(std::max(now - busy_margin, last_end_ + busy_margin)).all, -1);
  }
  next.all.add(news);
  if (news.tasks > 0 || was_busy) next.busy.add(news);
  if (news.tasks > 0) last_end_ = now;

  if (marks_.size() > 1 && marks_.back().time < marks_[marks_.size() - 2].time + finest_step &&
      now < marks_.back().time + finest_step)
    marks_.pop_back();
  marks_.push_back(next);
  if (marks_.size() > most_marks) thin_out();
}

const Chronicle::Mark& Chronicle::mark_at(TimePoint time) const {
  const auto later = std::ranges::upper_bound(marks_, time, {}, &Mark::time);
  return later == marks_.begin() ? *later : *(later - 1);
}

void Chronicle::thin_out() {
  const auto now = marks_.back().time;
  std::vector<Mark> kept{marks_.front()};
  for (auto mark = marks_.begin() + 1; mark + 1 != marks_.end(); ++mark) {
    if (mark->time - kept.back().time >=
        std::max(finest_step, (now - mark->time) / steps_in_an_age))
      kept.push_back(*mark);
  }
  kept.push_back(marks_.back());
  marks_ = std::move(kept);
}

Period Chronicle::since(TimePoint from) const {
  if (marks_.empty()) return {};
  const auto& first = mark_at(from);
  Period period{first.time, marks_.back().all, marks_.back().busy};
  period.all.add(first.all, -1);
  period.busy.add(first.busy, -1);
  return period;
}

}  // namespace rota
