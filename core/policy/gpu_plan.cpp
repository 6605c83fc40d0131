#include "core/policy/gpu_plan.hpp"

#include <algorithm>

namespace rota::policy {

void GpuPlan::run(const DeviceIds& devices, std::int64_t milli, TimePoint now, TimePoint until,
                  std::int64_t sign) {
  Lane lane = 0;
  if (milli % whole > 0 && !devices.empty()) {
    auto& tether = tethers_[devices.back()];
    if (tether.tasks == 0) tether.lane = best_lane(milli, now, until, true).value_or(unused_lane_);
    lane = tether.lane;
    tether.tasks += sign;
    if (tether.tasks == 0) tethers_.erase(devices.back());
  }
  book(lane, milli, TimePoint::min(), until, sign);
}

void GpuPlan::reserve(std::uint32_t serial, std::int64_t milli, TimePoint from, TimePoint to,
                      std::int64_t sign) {
  Lane lane = 0;
  if (milli % whole > 0 && sign > 0) {
    lane = reserved_[serial] = best_lane(milli, from, to, false).value_or(unused_lane_);
  } else if (const auto node = reserved_.extract(serial)) {
    lane = node.mapped();
  }
  book(lane, milli, from, to, sign);
}

void GpuPlan::spare_reservations(DeviceIds& picked, const Devices& gpus, std::int64_t milli,
                                 TimePoint now, TimePoint until) const {
  if (milli % whole == 0 || fractions_ == 0) return;
  const bool idle_will_do = best_lane(milli, now, until, true).has_value();
  const auto will_do = [&](std::uint32_t device) {
    const auto tether = tethers_.find(device);
    return tether == tethers_.end()
               ? idle_will_do
               : peak_beside(tether->second.lane, milli, now, until).has_value();
  };
  if (will_do(picked.back())) return;
  const auto& used = gpus.used_milli();
  std::int64_t fullest = -1;
  auto trial = picked;
  for (trial.back() = 0; trial.back() < used.size(); ++trial.back()) {
    if (used[trial.back()] > fullest && gpus.can_take(trial, milli) && will_do(trial.back())) {
      fullest = used[trial.back()];
      picked = trial;
    }
  }
}

bool GpuPlan::has_room(const Step& step, Lane lane, std::int64_t milli) const {
  const auto fraction = milli % whole;
  const auto more = milli / whole + (fraction > 0 && step.in(lane) == 0 ? 1 : 0);
  return (more == 0 || step.taken + more <= devices_) &&
         (fraction == 0 || step.in(lane) + fraction <= whole);
}

TimePoint GpuPlan::search(std::int64_t milli, TimePoint from, Duration length,
                          TimePoint latest) const {
  // Since when each lane has had room.
  std::vector<TimePoint> starts(milli % whole > 0 ? unused_lane_ + 1 : 1, from);
  for (auto step = std::prev(steps_.upper_bound(from));; ++step) {
    const auto until = std::next(step) == steps_.end() ? never : std::next(step)->first;
    for (Lane lane = 0; lane < starts.size(); ++lane) {
      if (!has_room(step->second, lane, milli)) starts[lane] = until;
    }
    const auto start = std::ranges::min(starts);
    if (start > latest) return never;
    if (until == never || until - start >= length) return start;
  }
}

std::optional<std::int64_t> GpuPlan::peak_beside(Lane lane, std::int64_t milli, TimePoint from,
                                                 TimePoint to) const {
  std::int64_t peak = 0;
  for (auto step = std::prev(steps_.upper_bound(from)); step != steps_.end() && step->first < to;
       ++step) {
    if (!has_room(step->second, lane, milli)) return std::nullopt;
    peak = std::max(peak, step->second.in(lane));
  }
  return peak;
}

std::optional<GpuPlan::Lane> GpuPlan::best_lane(std::int64_t milli, TimePoint from, TimePoint to,
                                                bool is_idle) const {
  std::optional<Lane> best;
  std::optional<std::int64_t> highest;
  for (Lane lane = 0; lane <= unused_lane_; ++lane) {
    const auto is_this = [&](const auto& tether) {
      return tether.second.tasks > 0 && tether.second.lane == lane;
    };
    if (is_idle && std::ranges::any_of(tethers_, is_this)) continue;
    if (const auto peak = peak_beside(lane, milli, from, to); peak > highest) {
      highest = peak;
      best = lane;
    }
  }
  return best;
}

GpuPlan::Steps::iterator GpuPlan::split_at(TimePoint time) {
  if (time == never) return steps_.end();
  const auto next = steps_.upper_bound(time);
  return steps_.try_emplace(next, time, std::prev(next)->second);
}

void GpuPlan::book(Lane lane, std::int64_t milli, TimePoint from, TimePoint to, std::int64_t sign) {
  if (milli == 0 || from >= to) return;
  const auto fraction = milli % whole;
  const auto first = split_at(from);
  const auto past = split_at(to);
  for (auto step = first; step != past; ++step) {
    auto& [taken, lanes] = step->second;
    taken += sign * (milli / whole);
    if (fraction == 0) continue;
    lanes.resize(std::max(lanes.size(), lane + 1));
    if (lanes[lane] == 0) ++taken;
    lanes[lane] += sign * fraction;
    if (lanes[lane] == 0) --taken;
    while (!lanes.empty() && lanes.back() == 0) lanes.pop_back();
  }
  for (const auto step : {past, first}) {
    if (step != steps_.end() && step != steps_.begin() && std::prev(step)->second == step->second)
      steps_.erase(step);
  }
  if (fraction == 0) return;
  fractions_ += sign;
  unused_lane_ = fractions_ == 0 ? 0 : std::max(unused_lane_, lane + 1);
}

}  // namespace rota::policy
