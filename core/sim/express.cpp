#include "core/sim/express.hpp"

#include <utility>

namespace rota::sim {
namespace {

constexpr std::size_t verdicts_at_once = 8;

}  // namespace

bool needs_the_queue(const Workload::Job& job) {
  const auto& options = *job.options;
  return options.hold || !options.dependencies.empty() || options.max_running > 0 ||
         options.fail_fast || !options.requeue || options.size;
}

void Express::on_progress(const Progress& progress) {
  for (const auto& ended : progress.ended) {
    recorded_.push_back(ended.attempt);
    if (--unfinished_[raw(ended.task.job) - 1] == 0) retired_.push_back(ended.task.job);
  }
}

void Express::send(TimePoint now, Outbox& out) {
  if (recorded_.size() >= verdicts_at_once) {
    out.send(Role::resource, Verdicts{.recorded = recorded_});
    out.send(Role::resource, Offer{.serial = serial_, .retired = retired_});
    recorded_.clear();
    retired_.clear();
  }
  const auto count = client_.arrived_by(now) - unfinished_.size();
  if (count == 0) return;
  Offer offer{++serial_};
  Ready ready{serial_};
  offer.jobs.reserve(count);
  ready.jobs.reserve(count);
  while (offer.jobs.size() < count) {
    const JobId id{unfinished_.size() + 1};
    const auto& options = workload_.jobs[client_.index_of(id)].options;
    const TaskSet tasks{0, unfinished_.emplace_back(options->indices.tasks())};
    offer.jobs.push_back({.id = id, .program = Program{.options = options}, .tasks = tasks});
    ready.jobs.push_back({.id = id,
                          .priority = options->priority,
                          .submitted = now,
                          .request = options->request,
                          .tasks = tasks});
  }
  out.send(Role::resource, std::move(offer));
  out.send(Role::policy, std::move(ready));
}

}  // namespace rota::sim
