#include "core/policy/avoidance.hpp"

namespace rota {
namespace {

/// Tasks without a limit may hold the other workers for ever.
constexpr Duration retry_patience = std::chrono::minutes{10};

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
    if (const auto* worker = timeline_.find(id)) to.push_back(worker->name);
  }
}

Shape& Avoidance::shape_for(const Waiting& job, TimePoint since) const {
  const auto& failed_on = job.ticket.failed_on;
  Names failing;
  if (const auto found = by_job_.find(job.id()); found != by_job_.end()) {
    add_names(found->second.workers, failing);
    // A trial is for a task that has all its retries left.
    if (failed_on) add_names(found->second.on_trial, failing);
  }
  std::vector<Names> choices{failing};
  if (failed_on) {
    auto with_last = failing;
    with_last.push_back(failed_on->back());
    auto with_all = failing;
    with_all.insert(with_all.end(), failed_on->begin(), failed_on->end());
    add_names(for_every_job_.on_trial, with_all);
    choices = {with_all, with_last, failing, {failed_on->back()}};
  }
  const bool has_waited_long = failed_on && timeline_.now() >= after(since, retry_patience);
  for (auto& names : choices) {
    if (names.empty()) continue;
    const bool may_give_up = has_waited_long && names != failing;
    auto& shape = timeline_.use(kept_off(job.stated->request, std::move(names)));
    if (shape.placeable && !(may_give_up && timeline_.has_no_slot(shape))) return shape;
    timeline_.drop(shape);
  }
  return timeline_.use(job.stated->request);
}

std::vector<std::string> Avoidance::avoided_by(const Waiting& job) const {
  constexpr std::size_t most_names = 20;
  Names names;
  if (job.shape == job.stated && !job.shape->avoids_failing_workers) return names;
  const auto now = timeline_.now();
  for (const auto& worker : timeline_.workers()) {
    if (timeline_.suits(*worker, *job.stated, now) &&
        !timeline_.could_hold(*worker, *job.shape, now))
      names.push_back(worker->name);
    if (names.size() == most_names) break;
  }
  return names;
}

}  // namespace rota
