#include "core/sim/lagging_progress.hpp"

#include <algorithm>

namespace rota::sim {
namespace {

constexpr std::size_t most_kept_events = 256;

bool waits_for_the_queue(const Workload::Job& job) {
  const auto& options = *job.options;
  return !options.dependencies.empty() || options.max_running > 0 || options.fail_fast ||
         !options.requeue || options.size;
}

}  // namespace

LaggingProgress::LaggingProgress(const Workload& workload)
    : may_lag_(std::ranges::none_of(workload.jobs, waits_for_the_queue)) {}

bool LaggingProgress::is_due(Progress& report) {
  // The workers join before any task starts, so their reports overtake nothing.
  if (!may_lag_ || (report.started.empty() && report.ended.empty())) return true;
  std::ranges::move(report.started, std::back_inserter(kept_.started));
  std::ranges::move(report.ended, std::back_inserter(kept_.ended));
  if (kept_.started.size() + kept_.ended.size() < most_kept_events) return false;
  report.started = std::exchange(kept_.started, {});
  report.ended = std::exchange(kept_.ended, {});
  return true;
}

}  // namespace rota::sim
