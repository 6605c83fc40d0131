#include "core/policy/gpu_plan.hpp"

#include <algorithm>

#include "core/model/assert.hpp"

namespace rota::policy {

void GpuPlan::run(const DeviceIds& devices, std::int64_t milli, TimePoint now, TimePoint until,
                  std::int64_t sign) {
  Bin bin = 0;
  if (milli % whole > 0 && !devices.empty()) {
    auto& binding = bindings_[devices.back()];
    if (binding.tasks == 0)
      binding.bin = best_bin(milli, now, until, true).value_or(first_unused_bin_);
    bin = binding.bin;
    binding.tasks += sign;
    if (binding.tasks == 0) bindings_.erase(devices.back());
  }
  book(bin, milli, TimePoint::min(), until, sign);
}

void GpuPlan::reserve(std::uint32_t serial, std::int64_t milli, TimePoint from, TimePoint to,
                      std::int64_t sign) {
  Bin bin = 0;
  if (milli % whole > 0 && sign > 0) {
    bin = best_bin(milli, from, to, false).value_or(first_unused_bin_);
    bins_by_serial_[serial] = bin;
  } else if (const auto node = bins_by_serial_.extract(serial)) {
    bin = node.mapped();
  }
  book(bin, milli, from, to, sign);
}

void GpuPlan::spare_reservations(DeviceIds& picked, const Devices& gpus, std::int64_t milli,
                                 TimePoint now, TimePoint until) const {
  if (milli % whole == 0 || fractions_ == 0) return;
  const bool idle_will_do = best_bin(milli, now, until, true).has_value();
  const auto will_do = [&](std::uint32_t device) {
    const auto binding = bindings_.find(device);
    return binding == bindings_.end()
               ? idle_will_do
               : peak_beside(binding->second.bin, milli, now, until).has_value();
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

bool GpuPlan::has_room(const Step& step, Bin bin, std::int64_t milli) const {
  const auto fraction = milli % whole;
  const auto more = milli / whole + (fraction > 0 && step.in(bin) == 0 ? 1 : 0);
  return (more == 0 || step.taken + more <= devices_) &&
         (fraction == 0 || step.in(bin) + fraction <= whole);
}

TimePoint GpuPlan::search(std::int64_t milli, TimePoint from, Duration length,
                          TimePoint latest) const {
  // Each bin has had room since its time in this list.
  std::vector<TimePoint> starts(milli % whole > 0 ? first_unused_bin_ + 1 : 1, from);
  for (auto step = std::prev(steps_.upper_bound(from));; ++step) {
    const auto until = std::next(step) == steps_.end() ? never : std::next(step)->first;
    for (Bin bin = 0; bin < starts.size(); ++bin) {
      if (!has_room(step->second, bin, milli)) starts[bin] = until;
    }
    const auto start = std::ranges::min(starts);
    if (start > latest) return never;
    if (until == never || until - start >= length) return start;
  }
}

std::optional<std::int64_t> GpuPlan::peak_beside(Bin bin, std::int64_t milli, TimePoint from,
                                                 TimePoint to) const {
  std::int64_t peak = 0;
  for (auto step = std::prev(steps_.upper_bound(from)); step != steps_.end() && step->first < to;
       ++step) {
    if (!has_room(step->second, bin, milli)) return std::nullopt;
    peak = std::max(peak, step->second.in(bin));
  }
  return peak;
}

std::optional<GpuPlan::Bin> GpuPlan::best_bin(std::int64_t milli, TimePoint from, TimePoint to,
                                              bool must_be_idle) const {
  std::optional<Bin> best;
  std::optional<std::int64_t> highest;
  for (Bin bin = 0; bin <= first_unused_bin_; ++bin) {
    const auto runs_in_bin = [&](const auto& binding) {
      return binding.second.tasks > 0 && binding.second.bin == bin;
    };
    if (must_be_idle && std::ranges::any_of(bindings_, runs_in_bin)) continue;
    if (const auto peak = peak_beside(bin, milli, from, to); peak > highest) {
      highest = peak;
      best = bin;
    }
  }
  return best;
}

GpuPlan::Steps::iterator GpuPlan::split_at(TimePoint time) {
  if (time == never) return steps_.end();
  const auto next = steps_.upper_bound(time);
  return steps_.try_emplace(next, time, std::prev(next)->second);
}

void GpuPlan::book(Bin bin, std::int64_t milli, TimePoint from, TimePoint to, std::int64_t sign) {
  if (milli == 0 || from >= to) return;
  const auto fraction = milli % whole;
  const auto first = split_at(from);
  const auto past = split_at(to);
  for (auto step = first; step != past; ++step) {
    auto& [taken, bins] = step->second;
    taken += sign * (milli / whole);
    if (fraction == 0) continue;
    bins.resize(std::max(bins.size(), bin + 1));
    if (bins[bin] == 0) ++taken;
    bins[bin] += sign * fraction;
    if (bins[bin] == 0) --taken;
    while (!bins.empty() && bins.back() == 0) bins.pop_back();
  }
  // A step that has become equal to the one before it is merged into that one.
  for (const auto step : {past, first}) {
    if (step != steps_.end() && step != steps_.begin() && std::prev(step)->second == step->second)
      steps_.erase(step);
  }
  if (fraction == 0) return;
  fractions_ += sign;
  ROTA_ASSERT(fractions_ >= 0);
  first_unused_bin_ = fractions_ == 0 ? 0 : std::max(first_unused_bin_, bin + 1);
}

}  // namespace rota::policy
