#include "core/sim/arrivals.hpp"

#include <algorithm>
#include <numeric>

namespace rota::sim {

Arrivals::Arrivals(const Workload& workload)
    : workload_(workload), places_(workload.jobs.size()), ids_(workload.jobs.size()) {
  std::iota(places_.begin(), places_.end(), 0);
  const auto time = [&](std::size_t place) { return workload.jobs[place].submit; };
  if (!std::ranges::is_sorted(places_, {}, time)) std::ranges::stable_sort(places_, {}, time);
  for (std::size_t nth = 0; nth < places_.size(); ++nth) ids_[places_[nth]] = JobId{nth + 1};
}

std::size_t Arrivals::arrived_by(TimePoint now) {
  while (arrived_ < places_.size() && time_of(arrived_) <= now) ++arrived_;
  return arrived_;
}

TimePoint Arrivals::next_after(TimePoint now) {
  return arrived_by(now) < places_.size() ? time_of(arrived_) : never;
}

std::optional<Submit> Arrivals::take(TimePoint now) {
  if (submitted_ == arrived_by(now)) return std::nullopt;
  Submit request;
  for (; submitted_ < arrived_; ++submitted_) {
    auto options = workload_.jobs[places_[submitted_]].options;
    if (!options->dependencies.empty()) {
      if (!request.jobs.empty()) break;  // It may wait only for jobs that the queue already has.
      auto changed = *options;
      for (auto& dependency : changed.dependencies)
        dependency.on.job = ids_.at(raw(dependency.on.job) - 1);
      options = share(std::move(changed));
    }
    request.jobs.push_back({{}, {{}, std::move(options), no_environment_, {}}});
  }
  return request;
}

}  // namespace rota::sim
