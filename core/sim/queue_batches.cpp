#include "core/sim/queue_batches.hpp"

#include <algorithm>

#include "core/model/assert.hpp"
#include "core/model/option_rules.hpp"

namespace rota::sim {

bool QueueBatches::suit(const Workload& workload) {
  return std::ranges::none_of(
      workload.jobs, [](const Workload::Job& job) { return needs_a_prompt_queue(*job.options); });
}

bool QueueBatches::is_due(Progress& report) {
  // The workers join before any task starts, so their reports overtake nothing.
  if (report.started.empty() && report.ended.empty()) return true;
  std::ranges::move(report.started, std::back_inserter(kept_.started));
  std::ranges::move(report.ended, std::back_inserter(kept_.ended));
  if (kept_.started.size() + kept_.ended.size() < size) return false;
  report.started = std::exchange(kept_.started, {});
  report.ended = std::exchange(kept_.ended, {});
  return true;
}

void QueueBatches::keep(Ready&& ready) {
  serial_ = ready.serial;
  for (auto& job : ready.jobs) {
    ROTA_ASSERT(early_.empty() || early_.back().submitted <= job.submitted);
    early_.push_back(std::move(job));
  }
}

std::optional<Ready> QueueBatches::take_ready(TimePoint now) {
  if (early_.empty() || early_.front().submitted > now) return std::nullopt;
  Ready ready{.serial = serial_, .since = now};
  for (; !early_.empty() && early_.front().submitted <= now; early_.pop_front())
    ready.jobs.push_back(std::move(early_.front()));
  return ready;
}

}  // namespace rota::sim
