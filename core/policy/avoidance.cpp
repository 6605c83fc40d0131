#include "core/policy/avoidance.hpp"

namespace rota::policy {
namespace {

/// Tasks without a limit may hold the other workers for ever, so a retry waits only this long.
constexpr Duration longest_wait_for_other_worker = std::chrono::minutes{10};

/// Returns the request with one more `--require`, which excludes the workers of those names.
Request kept_off(Request request, std::vector<std::string> workers) {
  std::ranges::sort(workers);
  workers.erase(std::unique(workers.begin(), workers.end()), workers.end());
  auto rules = *request.rules;
  rules.require.push_back({.label = "name", .values = std::move(workers), .negated = true});
  request.rules = SharedRules{std::move(rules)};
  return request;
}

}  // namespace

void Avoidance::on_news(const Avoided& news) {
  if (news.job == every_job) {
    for (const auto id : for_every_job_.workers) timeline_.set_failing(id, false);
    for (const auto id : news.workers) timeline_.set_failing(id, true);
    for_every_job_ = news;
  } else if (news.workers.empty() && news.on_trial.empty()) {
    by_job_.erase(news.job);
  } else {
    by_job_[news.job] = news;
  }
}

void Avoidance::add_names(const std::vector<WorkerId>& workers, Names& to) const {
  for (const auto id : workers) {
    if (const auto* worker = timeline_.workers().find(id)) to.push_back(worker->name);
  }
}

Shape& Avoidance::acquire_shape_for(const WaitingJob& job, TimePoint since) const {
  const auto& failed_on = job.entry.failed_on;
  const auto& request = job.stated_shape->request;
  auto& shapes = timeline_.shapes();
  Names failing;
  Names on_trial;
  if (const auto found = by_job_.find(job.id()); found != by_job_.end()) {
    add_names(found->second.workers, failing);
    add_names(found->second.on_trial, on_trial);
  }
  if (failed_on && !failed_on->empty()) {
    // A retry is never used as a trial, which is for a task that has all its retries left.
    add_names(for_every_job_.on_trial, on_trial);
    const auto both = [](Names one, const Names& other) {
      one.insert(one.end(), other.begin(), other.end());
      return one;
    };
    const auto suspects = both(failing, on_trial);
    const bool has_waited_long = timeline_.now() >= after(since, longest_wait_for_other_worker);
    // The retry avoids every worker on which it has failed, or else the latest, or else none.
    for (const auto& names :
         {both(suspects, *failed_on), both(suspects, {failed_on->back()}), suspects}) {
      if (names.empty()) continue;
      auto& shape = shapes.acquire(kept_off(request, names));
      if (shape.placeable && !(has_waited_long && timeline_.matcher().has_no_slot(shape)))
        return shape;
      shapes.release(shape);
    }
  }
  return shapes.acquire(failing.empty() ? request : kept_off(request, std::move(failing)));
}

std::vector<std::string> Avoidance::avoided_by(const WaitingJob& job) const {
  constexpr std::size_t most_names = 20;
  Names names;
  if (job.shape == job.stated_shape && !job.shape->avoids_failing_workers) return names;
  const auto& workers = timeline_.workers();
  for (const auto& worker : workers.all()) {
    if (workers.suits(*worker, *job.stated_shape, workers.now()) &&
        !workers.could_hold_now(*worker, *job.shape))
      names.push_back(worker->name);
    if (names.size() == most_names) break;
  }
  return names;
}

}  // namespace rota::policy
