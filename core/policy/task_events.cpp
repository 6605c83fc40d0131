#include "core/policy/task_events.hpp"

#include <algorithm>

namespace rota::policy {
namespace {

TaskEvent event_of(AttemptId attempt, const Allocation& task) {
  const auto& shape = *task.shape;
  return {
      .attempt = attempt,
      .job = task.job.order_key,
      .facts = task.job.facts,
      .shape = {.request = shape.request, .serial = shape.serial, .rules_hash = shape.rules_hash},
      .parts = task.parts,
      .start = task.start};
}

}  // namespace

void TaskEvents::begin(bool is_wanted, const Allocations& allocations) {
  *this = {};
  is_wanted_ = is_wanted;
  for (const auto& [attempt, task] : allocations.all()) {
    if (!task.has_ended) on_started(attempt, task);
  }
  std::ranges::sort(events_, {}, &TaskEvent::attempt);
}

void TaskEvents::on_started(AttemptId attempt, const Allocation& task) {
  if (is_wanted_ && task.job.facts) events_.push_back(event_of(attempt, task));
}

void TaskEvents::on_ended(AttemptId attempt, const Allocation& task, Duration ran,
                          std::optional<Ending> ending) {
  if (!is_wanted_ || !task.job.facts) return;
  auto event = event_of(attempt, task);
  event.ran = std::max(ran, Duration{});
  event.ending = ending;
  if (ending) {
    events_.push_back(std::move(event));
  } else {
    unconcluded_.emplace(attempt, std::move(event));
  }
}

void TaskEvents::on_concluded(const Concluded& news) {
  auto node = unconcluded_.extract(news.attempt);
  if (!node) return;
  node.mapped().ending = news.ending;
  events_.push_back(std::move(node.mapped()));
}

}  // namespace rota::policy
