#include "core/policy/explainer.hpp"

#include <algorithm>
#include <set>

#include "core/policy/forecast.hpp"

namespace rota::policy {
namespace {

constexpr std::size_t most_closed_workers = 5;

template <class Item>
void add_once(std::vector<Item>& list, const Item& item) {
  if (list.size() < most_blockers && std::ranges::count(list, item) == 0) list.push_back(item);
}

/// GPUs may be short although their sum is not, if the free fractions lie on several devices.
std::vector<std::string> lacking_on(const Timeline::Worker& worker, const Resources& need) {
  auto lacking = worker.ledger.free().lacking(need);
  if (lacking.empty() && !worker.ledger.fit(need)) lacking.emplace_back("gpus");
  return lacking;
}

}  // namespace

TaskExplanation Explainer::examine(const TaskId& task) {
  const auto groups = backlog_.groups_of(task.job);
  const auto group = std::ranges::find_if(groups, [&](const Waiting* one) {
    return one->lent > 0 || one->ready.contains(task.position);
  });
  if (group == groups.end()) return {};
  auto* job = *group;
  if (!job->place) {
    auto misfit = explain_misfit(*job->stated);
    misfit.explanation.avoided_workers = backlog_.avoidance().avoided_by(*job);
    return misfit;
  }

  auto finding = diagnose(*job);
  auto& explanation = finding.explanation;
  explanation.avoided_workers = backlog_.avoidance().avoided_by(*job);
  if (backlog_.within_depth(job) == nullptr) {
    finding.running.clear();
    explanation.blocked_by.clear();
    explanation.reason = Reason::queue_depth;
    explanation.depth = backlog_.depth();
    explanation.needs_own_limit = false;
    if (explanation.lacking.empty()) explanation.constraint.clear();
    add_jobs_ahead(*job, explanation);
  }
  const auto* reservation = job->reservation_of((job->ready & TaskSet{0, task.position}).size());
  if (explanation.reason == Reason::order && !job->reservation)
    explanation.rule = timeline_.why_withheld(*job->shape);
  if (!explanation.rule.empty()) {
    explanation.blocked_by.clear();
  } else if (reservation != nullptr) {
    explanation.start = reservation->from;
    explanation.reserved = true;
  } else if (!brief_ && planner_.serves_first_job_first()) {
    explanation.start =
        estimate_start(timeline_, backlog_, *job, task.position, now_, planner_.keeps_order());
    if (!explanation.start) add_endless(*job, finding);
  }
  return finding;
}

TaskExplanation Explainer::diagnose(const Waiting& job) {
  const auto& shape = *job.shape;
  const bool is_shared = brief_ && !job.reservation;
  if (const auto known = known_.find(&shape); is_shared && known != known_.end())
    return known->second;
  Workers able;
  Workers roomy;
  for (const auto& worker : timeline_.workers()) {
    if (!timeline_.could_hold(*worker, shape, timeline_.now())) continue;
    (worker->ledger.fit(shape.request.each) ? roomy : able).push_back(worker.get());
  }
  const bool has_room = roomy.size() >= shape.request.nodes;
  able.insert(able.end(), roomy.begin(), roomy.end());
  // Its workers may have gone since the last pass.
  if (able.size() < shape.request.nodes) return explain_misfit(*job.stated);
  const auto is_crowded = [&](const Timeline::Worker* worker) {
    return worker->is_disk_crowded && shape.request.stages_files;
  };
  if (has_room && std::ranges::all_of(roomy, is_crowded)) {
    return {{.reason = Reason::resources,
             .worker = roomy.front()->name,
             .lacking = {"disk"},
             .is_disk_crowded = true}};
  }
  Workers allowed;
  Workers crowded;
  for (const auto* worker : roomy)
    (timeline_.neighbours().allow(*shape.request.rules, worker->labels) ? allowed : crowded)
        .push_back(worker);
  auto finding = !has_room                              ? explain_shortage(job, able)
                 : allowed.size() < shape.request.nodes ? explain_conflict(shape, crowded)
                                                        : explain_room(job, allowed);
  finding.explanation.workers_with_room = roomy.size();
  if (is_shared) known_[&shape] = finding;
  return finding;
}

template <class Test>
void Explainer::add_objection(const Shape& shape, Test would_do, Explanation& to) const {
  const auto& rules = *shape.request.rules;
  int furthest = 0;  // Of the three checks. The worker that passes the most says the most.
  const auto note = [&](int check, const Timeline::Worker& worker, auto text) {
    if (check <= furthest) return;
    furthest = check;
    to.constraint = text();
    to.barred_worker = worker.name;
  };
  for (const auto& worker : timeline_.workers()) {
    if (!worker->open || !would_do(*worker)) continue;
    const auto& [labels, taints] = std::tie(worker->labels, timeline_.taints_of(*worker));
    if (!rules.admits(labels, taints)) {
      note(rules.unmet(labels) != nullptr ? 1 : 2, *worker,
           [&] { return rules.objection(worker->labels, timeline_.taints_of(*worker)); });
      continue;
    }
    for (const auto& tie : rules.with) {
      if (timeline_.neighbours().company_until(rules, tie, labels) == Neighbours::running)
        note(3, *worker, [&] { return "--with " + tie.text(); });
    }
  }
}

bool Explainer::add_tie(const Shape& shape, const Timeline::Worker& worker, const Shape& other,
                        WorkerId place, Explanation& to) const {
  if (!shape.request.rules || !other.request.rules) return false;
  const auto& there = timeline_.find(place)->labels;
  const auto* own = shape.request.rules->shuns(worker.labels, *other.request.rules, there);
  const auto* tie =
      own != nullptr ? own : other.request.rules->shuns(there, *shape.request.rules, worker.labels);
  if (tie != nullptr && to.constraint.empty()) {
    to.constraint = "--apart " + tie->text();
    to.barred_worker = worker.name;
    to.is_shunned = own == nullptr;
  }
  return tie != nullptr;
}

TaskExplanation Explainer::explain_conflict(const Shape& shape, const Workers& crowded) const {
  TaskExplanation finding{{Reason::constraint}};
  std::vector<const Allocations::Entry*> ruled;
  for (const auto& [attempt, entry] : planner_.allocations().all()) {
    if (entry.shape->request.rules) ruled.push_back(&entry);
  }
  std::ranges::sort(ruled, {}, [](const auto* entry) {
    return std::pair{entry->until, entry->task()};
  });
  for (const auto* entry : ruled) {
    const auto is_in_the_way = [&](const Part& part) {
      return std::ranges::any_of(crowded, [&](const Timeline::Worker* worker) {
        return add_tie(shape, *worker, *entry->shape, part.worker, finding.explanation);
      });
    };
    if (!std::ranges::any_of(entry->parts, is_in_the_way)) continue;
    if (brief_ || finding.running.size() == most_blockers) break;
    finding.running.push_back(entry->task());
  }
  return finding;
}

TaskExplanation Explainer::explain_misfit(const Shape& shape) const {
  Explanation result{Reason::no_worker_fits};
  result.workers_with_room = timeline_.candidates(shape);
  const auto need = shape.request.least_worker();
  for (const auto& worker : timeline_.workers()) {
    const auto& capacity = timeline_.capacity_of(*worker);
    if (shape.request.suits(capacity)) {
      if (!shape.request.rules->admits(worker->labels, timeline_.taints_of(*worker))) continue;
      if (worker->open && timeline_.now() > shape.request.latest_start(worker->ends))
        result.ending_worker = worker->name;
      if (!worker->open && result.closed_workers.size() < most_closed_workers)
        result.closed_workers.push_back(worker->name);
    } else if (worker->open && (result.worker.empty() ||
                                capacity.shortfall(need) < result.available.shortfall(need))) {
      result.worker = worker->name;
      result.available = capacity;
    }
  }
  if (!result.worker.empty()) result.lacking = result.available.lacking(need);
  add_objection(
      shape,
      [&](const Timeline::Worker& worker) {
        return shape.request.suits(timeline_.capacity_of(worker));
      },
      result);
  if (result.constraint.starts_with("--with")) result.reason = Reason::constraint;
  return {std::move(result)};
}

TaskExplanation Explainer::explain_shortage(const Waiting& job, const Workers& able) const {
  const auto& request = job.shape->request;
  const auto has_room = [&](const Timeline::Worker* worker) {
    return worker->ledger.fit(request.each).has_value();
  };
  Workers closest;
  if (job.reservation) {
    for (const auto id : job.reservation->slot.workers) closest.push_back(timeline_.find(id));
  }
  if (std::ranges::all_of(closest, has_room)) {
    closest = able;
    std::ranges::stable_sort(closest, {}, [&](const Timeline::Worker* worker) {
      return std::pair{!has_room(worker), worker->ledger.free().shortfall(request.each)};
    });
    closest.resize(request.nodes);
  }
  std::erase_if(closest, has_room);
  const auto& worker = *closest.front();
  TaskExplanation finding{
      {Reason::resources, worker.name, worker.ledger.free(), lacking_on(worker, request.each)}};
  add_objection(
      *job.stated, [&](const Timeline::Worker& other) { return has_room(&other); },
      finding.explanation);
  if (!brief_) add_holders(*job.shape, closest, finding);
  return finding;
}

TaskExplanation Explainer::explain_room(const Waiting& job, const Workers& roomy) const {
  const auto& shape = *job.shape;
  const bool is_endless = shape.request.limit == endless;
  // A barred or reserved worker is in the way only if too few others are left.
  Workers fenced;
  Workers claimed;
  Workers reserved;
  for (const auto* worker : roomy) {
    if (timeline_.holds(worker->fence)) {
      fenced.push_back(worker);
    } else if (timeline_.takes_claimed_room(*worker, shape) && worker->claim.job != job.id()) {
      claimed.push_back(worker);
    } else if (!timeline_.plan_has_room(shape, *worker)) {
      reserved.push_back(worker);
    }
  }
  Explanation result{Reason::order};
  if (roomy.size() - claimed.size() - reserved.size() < shape.request.nodes) {
    result.reason = Reason::reservation;
    result.worker = (reserved.empty() ? claimed : reserved).front()->name;
    result.needs_own_limit = is_endless;
    for (const auto* worker : claimed) add_once(result.blocked_by, {worker->claim.job, {}});
    if (!brief_) add_reservations(job, reserved, result);
  } else if (roomy.size() - fenced.size() < shape.request.nodes) {
    for (const auto* worker : fenced) {
      if (worker->fence.job != job.id()) add_once(result.blocked_by, {worker->fence.job, {}});
    }
  }
  if (result.blocked_by.empty()) add_jobs_ahead(job, result);
  return {std::move(result)};
}

void Explainer::add_reservations(const Waiting& job, const Workers& workers,
                                 Explanation& to) const {
  const auto end = after(now_, job.shape->request.planned());
  std::set<WorkerId> ids;
  for (const auto* worker : workers) ids.insert(worker->id);
  for (const auto& [rank, other] : backlog_.reserved()) {
    const auto is_in_the_way = [&, &shape = *other->shape](WorkerId id) {
      const auto is_parted = [&](const Timeline::Worker* worker) {
        return add_tie(*job.shape, *worker, shape, id, to);
      };
      return (shape.request.rules && std::ranges::any_of(workers, is_parted)) || ids.contains(id);
    };
    const auto would_be_delayed = [&](const Reservation& reservation) {
      return reservation.from < end && std::ranges::any_of(reservation.slot.workers, is_in_the_way);
    };
    if (other != &job && other->has_reservation(would_be_delayed))
      add_once(to.blocked_by, {rank.job, {}});
  }
}

void Explainer::add_jobs_ahead(const Waiting& job, Explanation& to) const {
  if (brief_) return;
  for (const auto& [rank, other] : backlog_.order()) {
    if (other == &job || to.blocked_by.size() == most_blockers) return;
    if (rank.job != job.id()) add_once(to.blocked_by, {rank.job, {}});
  }
}

void Explainer::add_holders(const Shape& shape, const Workers& workers, TaskExplanation& to) const {
  std::map<WorkerId, std::vector<std::string>> lacking;
  for (const auto* worker : workers) lacking[worker->id] = lacking_on(*worker, shape.request.each);
  std::vector<std::pair<TimePoint, TaskId>> holders;
  for (const auto& [attempt, entry] : planner_.allocations().all()) {
    const auto& held = entry.shape->request.each;
    const bool is_in_the_way = std::ranges::any_of(entry.parts, [&](const Part& part) {
      const auto there = lacking.find(part.worker);
      return there != lacking.end() && std::ranges::any_of(there->second, [&](const auto& name) {
               return held.amount_of(name) > 0;
             });
    });
    if (is_in_the_way) holders.emplace_back(entry.until, entry.task());
  }
  std::ranges::sort(holders);
  holders.resize(std::min(holders.size(), most_blockers));
  for (const auto& holder : holders) to.running.push_back(holder.second);
}

void Explainer::add_endless(const Waiting& job, TaskExplanation& to) const {
  const auto could_use = [&](const Part& part) {
    return timeline_.could_hold(*timeline_.find(part.worker), *job.shape, timeline_.now());
  };
  auto& running = to.running_without_limit;
  for (const auto& [attempt, entry] : planner_.allocations().all()) {
    if (entry.until == never && std::ranges::any_of(entry.parts, could_use))
      running.push_back(entry.task());
  }
  std::ranges::sort(running);
  running.resize(std::min(running.size(), most_blockers));
  auto& waiting = to.explanation.without_limit;
  for (const auto& [rank, other] : backlog_.order()) {
    if (!running.empty() || waiting.size() == most_blockers) return;
    // An array's own earlier tasks count only if nothing else does.
    if (other->shape->request.limit == endless && (other != &job || waiting.empty()))
      waiting.push_back({rank.job, {}});
    if (other == &job) return;
  }
}

}  // namespace rota::policy
