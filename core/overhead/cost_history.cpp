#include "core/overhead/cost_history.hpp"

#include <algorithm>
#include <cmath>

#include "core/model/assert.hpp"
#include "core/overhead/model.hpp"

namespace rota::overhead {
namespace {

using namespace std::chrono_literals;

/// The processes' reports of one `usage_beat` come within this time, and share a snapshot.
constexpr Duration finest_step = 100ms;
/// After thinning, the gap between two snapshots is about their age divided by this. That leaves
/// 700 snapshots for ten years.
constexpr std::int64_t steps_in_an_age = 32;
constexpr std::size_t most_snapshots = 1024;
/// Intervals count as busy down to this fraction of the highest rate.
constexpr double least_busy_share = 1.0 / 3;

}  // namespace

void CostHistory::move_by(Duration step) {
  for (auto& snapshot : snapshots_) snapshot.time += step;
}

void CostHistory::resume(TimePoint now) {
  if (!snapshots_.empty() && snapshots_.back().time > now) move_by(now - snapshots_.back().time);
  last_snapshot_opened_ = TimePoint::min();
  add({}, now);
}

void CostHistory::add(const Account& news, TimePoint now, std::optional<Duration> running) {
  if (snapshots_.empty()) snapshots_.push_back({.time = now});
  auto next = snapshots_.back();
  ROTA_ASSERT(now >= next.time);
  next.time = now;
  next.total.add(news);
  if (running) next.total.compute += *running - std::exchange(running_, *running);
  if (now < last_snapshot_opened_ + finest_step) {
    snapshots_.back() = next;
    return;
  }
  last_snapshot_opened_ = now;
  if (snapshots_.size() >= most_snapshots) thin_out();
  snapshots_.push_back(next);
}

void CostHistory::thin_out() {
  const auto now = snapshots_.back().time;
  std::vector<Snapshot> kept{snapshots_.front()};
  for (auto snapshot = snapshots_.begin() + 1; snapshot + 1 != snapshots_.end(); ++snapshot) {
    if (snapshot->time - kept.back().time >=
        std::max(finest_step, (now - snapshot->time) / steps_in_an_age))
      kept.push_back(*snapshot);
  }
  kept.push_back(snapshots_.back());
  snapshots_ = std::move(kept);
}

Period CostHistory::since(TimePoint from, WallClock clock) const {
  if (snapshots_.empty()) return {};
  auto first = std::ranges::upper_bound(snapshots_, from, {}, &Snapshot::time);
  if (first != snapshots_.begin()) --first;
  Period period{clock.at(first->time), snapshots_.back().total};
  period.all.add(first->total, -1);
  // The run time can fall, since a task that seemed to run may prove to have been lost.
  period.all.compute = std::max(period.all.compute, Duration{});

  const auto seconds_after = [](auto snapshot) {
    return in_seconds(std::max((snapshot + 1)->time - snapshot->time, usage_beat));
  };
  // Half of a task's costs go with its start, and half with its end.
  const auto rate_after = [&](auto snapshot) {
    const auto& [before, after] = std::tie(snapshot->total, (snapshot + 1)->total);
    return static_cast<double>(after.starts + after.tasks - before.starts - before.tasks) / 2 /
           seconds_after(snapshot);
  };
  double peak = 0;
  for (auto snapshot = first; snapshot + 1 != snapshots_.end(); ++snapshot)
    peak = std::max(peak, rate_after(snapshot));
  for (auto snapshot = first; peak > 0 && snapshot + 1 != snapshots_.end(); ++snapshot) {
    if (rate_after(snapshot) < least_busy_share * peak) continue;
    period.busiest.add((snapshot + 1)->total);
    period.busiest.add(snapshot->total, -1);
  }
  // As in the rate, a start and an end each count as half a task.
  period.busiest.tasks = (period.busiest.starts + period.busiest.tasks + 1) / 2;
  // A long pass starts its tasks only at its end, so its cost lies in intervals that look idle.
  if (const auto actor = saturated_actor(period.all); actor && period.all.starts > 0) {
    const auto delaying_s =
        std::min(period.all.costs.busy_s(*actor), in_seconds(period.all.delays.elapsed));
    const auto share =
        static_cast<double>(period.busiest.tasks) / static_cast<double>(period.all.starts);
    auto& busy_ns = period.busiest.costs.unit_ns[raw(*actor)];
    busy_ns = std::max<std::int64_t>(busy_ns, std::llround(delaying_s * share * 1e9));
  }
  period.peak_tasks_per_s = static_cast<std::int64_t>(peak);
  return period;
}

}  // namespace rota::overhead
