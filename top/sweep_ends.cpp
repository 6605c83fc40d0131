#include "top/sweep_ends.hpp"

namespace rota::top {
namespace {

/// Supposes that each task takes as long as the completed ones did on average.
std::optional<Duration> time_left_by_run_times(const Overview::Job& sweep, WallTime now) {
  const auto& tasks = *sweep.row.folded;
  if (tasks[State::completed] == 0 || sweep.running.empty()) return std::nullopt;
  const auto mean = sweep.row.times.of_completed / tasks[State::completed];
  Duration all_left{};
  Duration most_left{};
  for (const auto& task : sweep.running) {
    const auto left = std::max(mean - (now - task.attempts.back().start), Duration{});
    all_left += left;
    most_left = std::max(most_left, left);
  }
  if (tasks[State::pending] == 0) return most_left;
  const auto waves = (tasks[State::pending] + tasks[State::running] - 1) / tasks[State::running];
  return all_left / std::ssize(sweep.running) + waves * mean;
}

}  // namespace

void SweepEnds::observe(const Overview& overview, WallTime now) {
  constexpr Duration window = std::chrono::seconds{30};
  auto earlier = std::exchange(samples_, {});
  for (const auto& [row, running] : overview.jobs) {
    if (!row.folded || row.times.first_start == WallTime{}) continue;
    auto& samples = samples_[row.id.job] = std::move(earlier[row.id.job]);
    samples.push_back({now, row.folded->total() - row.folded->unfinished()});
    while (samples.front().time < now - window) samples.pop_front();
  }
}

/// Short tasks spend much of their time between two runs, which only the pace takes in. It counts
/// once it has covered several rounds of tasks.
std::optional<Duration> SweepEnds::time_left_at_recent_pace(const TaskRow& sweep) const {
  constexpr std::int64_t least_rounds = 4;
  const auto found = samples_.find(sweep.id.job);
  if (found == samples_.end()) return std::nullopt;
  const auto& tasks = *sweep.folded;
  const auto& samples = found->second;
  const auto ended = samples.back().ended - samples.front().ended;
  if (ended < least_rounds * std::max(tasks[State::running], 1)) return std::nullopt;
  return (samples.back().time - samples.front().time) *
         (tasks[State::pending] + tasks[State::running]) / ended;
}

std::optional<WallTime> SweepEnds::of(const Overview::Job& sweep, WallTime now) const {
  if (!sweep.row.folded || (*sweep.row.folded)[State::running] == 0) return std::nullopt;
  auto left = time_left_at_recent_pace(sweep.row);
  if (!left) left = time_left_by_run_times(sweep, now);
  return left ? std::optional{now + *left} : std::nullopt;
}

}  // namespace rota::top
