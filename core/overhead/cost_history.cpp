#include "core/overhead/cost_history.hpp"

#include <algorithm>
#include <cmath>

#include "core/overhead/model.hpp"

namespace rota::overhead {
namespace {

using namespace std::chrono_literals;

/// Reports of one beat come within this time, and share a mark.
constexpr Duration finest_step = 100ms;
/// Once thinned, marks are about this share of their age apart, which leaves 700 for ten years.
constexpr std::int64_t steps_in_an_age = 32;
constexpr std::size_t most_marks = 1024;
/// Intervals count as busy down to this fraction of the highest rate.
constexpr double least_busy = 1.0 / 3;

}  // namespace

void CostHistory::add(const Account& news, TimePoint now, std::optional<Duration> running) {
  if (marks_.empty()) marks_.push_back({now, {}});
  auto next = marks_.back();
  next.time = now = std::max(now, next.time);
  next.total.add(news);
  if (running) next.total.compute += *running - std::exchange(running_, *running);
  if (now < last_mark_opened_ + finest_step) {
    marks_.back() = next;
    return;
  }
  last_mark_opened_ = now;
  if (marks_.size() >= most_marks) thin_out();
  marks_.push_back(next);
}

void CostHistory::thin_out() {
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

Period CostHistory::since(TimePoint from) const {
  if (marks_.empty()) return {};
  auto first = std::ranges::upper_bound(marks_, from, {}, &Mark::time);
  if (first != marks_.begin()) --first;
  Period period{first->time, marks_.back().total};
  period.all.add(first->total, -1);
  // A task that seemed to run may prove to have been lost.
  period.all.compute = std::max(period.all.compute, Duration{});

  // Half of a task's costs go with its start, and half with its end.
  const auto seconds_after = [](auto mark) {
    return in_seconds(std::max((mark + 1)->time - mark->time, usage_beat));
  };
  const auto rate_after = [&](auto mark) {
    const auto& [before, after] = std::tie(mark->total, (mark + 1)->total);
    return static_cast<double>(after.starts + after.tasks - before.starts - before.tasks) / 2 /
           seconds_after(mark);
  };
  double peak = 0;
  for (auto mark = first; mark + 1 != marks_.end(); ++mark) peak = std::max(peak, rate_after(mark));
  for (auto mark = first; peak > 0 && mark + 1 != marks_.end(); ++mark) {
    if (rate_after(mark) < least_busy * peak) continue;
    period.busiest.add((mark + 1)->total);
    period.busiest.add(mark->total, -1);
  }
  period.busiest.tasks = (period.busiest.starts + period.busiest.tasks + 1) / 2;
  // A long pass starts its tasks only at its end, so its cost lies in intervals that look idle.
  if (const auto actor = saturated_actor(period.all); actor && period.all.starts > 0) {
    const auto delaying_s =
        std::min(period.all.costs.busy_s(*actor), in_seconds(period.all.delays.elapsed));
    const auto share =
        static_cast<double>(period.busiest.tasks) / static_cast<double>(period.all.starts);
    auto& busy_ns = period.busiest.costs.lane_ns[raw(*actor)];
    busy_ns = std::max<std::int64_t>(busy_ns, std::llround(delaying_s * share * 1e9));
  }
  period.peak_tasks_per_s = static_cast<std::int64_t>(peak);
  return period;
}

}  // namespace rota::overhead
