#include "core/sim/client.hpp"

#include <algorithm>
#include <numeric>

namespace rota::sim {

ReplayClient::ReplayClient(const Workload& workload)
    : workload_(workload), indices_(workload.jobs.size()), ids_(workload.jobs.size()) {
  std::iota(indices_.begin(), indices_.end(), 0);
  const auto time = [&](std::size_t index) { return workload.jobs[index].submit; };
  if (!std::ranges::is_sorted(indices_, {}, time)) std::ranges::stable_sort(indices_, {}, time);
  for (std::size_t nth = 0; nth < indices_.size(); ++nth) ids_[indices_[nth]] = JobId{nth + 1};
}

std::size_t ReplayClient::arrived_by(TimePoint now) {
  while (arrived_ < indices_.size() && arrival_of(arrived_) <= now) ++arrived_;
  return arrived_;
}

TimePoint ReplayClient::next_arrival_after(TimePoint now) {
  return arrived_by(now) < indices_.size() ? arrival_of(arrived_) : never;
}

std::optional<Submit> ReplayClient::take_submission(TimePoint now) {
  if (next_submission() > now) return std::nullopt;
  Submit request;
  for (; next_submission() <= now; ++submitted_) {
    auto options = workload_.jobs[indices_[submitted_]].options;
    if (!options->dependencies.empty()) {
      // A job may depend only on jobs that the queue already has, so it opens a new submission.
      if (!request.jobs.empty()) break;
      auto with_ids = *options;
      for (auto& dependency : with_ids.dependencies)
        dependency.on.job = id_at(raw(dependency.on.job) - 1);
      options = share(std::move(with_ids));
    }
    auto& job = request.jobs.emplace_back(
        NewJob{.program = {.options = std::move(options), .environment = no_environment_}});
    if (const auto& program = workload_.jobs[indices_[submitted_]].program) {
      job.name = program->name;
      job.program.command = program->command;
    }
  }
  return request;
}

}  // namespace rota::sim
