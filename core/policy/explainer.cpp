#include "core/policy/explainer.hpp"

#include <algorithm>
#include <set>

namespace rota::policy {
namespace {

constexpr std::size_t most_closed_workers = 5;

template <class Item>
void add_once(std::vector<Item>& list, const Item& item) {
  if (list.size() < most_blockers && std::ranges::count(list, item) == 0) list.push_back(item);
}

std::uint32_t tasks_ahead_of(const TaskId& task, const WaitingJob& job) {
  return (job.ready & TaskSet{0, task.position}).size();
}

/// Names what the worker lacks. GPUs may be short although their sum is not, if the free fractions
/// lie on several devices.
std::vector<std::string> lacking_on(const WorkerView& worker, const Resources& need) {
  auto lacking = worker.resources.free().lacking(need);
  if (lacking.empty() && !worker.resources.fit(need)) lacking.emplace_back("gpus");
  return lacking;
}

}  // namespace

WaitingJob* Explainer::group_of(const TaskId& task) const {
  const auto groups = backlog_.groups_of(task.job);
  const auto group = std::ranges::find_if(groups, [&](const WaitingJob* one) {
    return one->queued > 0 || one->ready.contains(task.position);
  });
  return group == groups.end() ? nullptr : *group;
}

const WaitingJob* Explainer::needs_forecast(const TaskId& task) const {
  const auto* job = is_brief() || !planner_.serves_first_job_first() ? nullptr : group_of(task);
  const bool needs_one =
      job != nullptr && job->place && job->reservation_of(tasks_ahead_of(task, *job)) == nullptr;
  return needs_one ? job : nullptr;
}

TaskExplanation Explainer::explain(const TaskId& task, Forecast* forecast) {
  constexpr std::int64_t effort_of_any_task = 20;
  effort_ += effort_of_any_task;
  auto* job = group_of(task);
  if (job == nullptr) return {};
  if (!is_brief()) effort_ += std::ssize(allocations_.all()) + std::ssize(backlog_.reserved());
  if (!job->place) {
    effort_ += 3 * std::ssize(workers_);
    auto misfit = explain_misfit(*job->stated_shape);
    misfit.explanation.avoided_workers = backlog_.avoidance().avoided_by(*job);
    return misfit;
  }
  if (auto promised = explain_promise(task, *job)) return std::move(*promised);

  const bool is_past_depth = backlog_.within_depth(job) == nullptr;
  // All that a brief answer would add to the depth is a rule that keeps the job off some worker.
  auto answer = is_brief() && is_past_depth && !job->shape->request.rules ? TaskExplanation{}
                                                                          : diagnose(*job);
  auto& explanation = answer.explanation;
  explanation.avoided_workers = backlog_.avoidance().avoided_by(*job);
  if (is_past_depth) {
    answer.running.clear();
    explanation.blocked_by.clear();
    explanation.reason = Reason::queue_depth;
    explanation.depth = backlog_.depth();
    explanation.needs_own_limit = false;
    if (explanation.lacking.empty()) explanation.objection.constraint.clear();
    add_jobs_ahead(*job, explanation);
  }
  const auto tasks_ahead = tasks_ahead_of(task, *job);
  const auto* reservation = job->reservation_of(tasks_ahead);
  if (explanation.reason == Reason::order && !job->reservation)
    explanation.rule = claims_.why_withheld(*job->shape);
  if (!explanation.rule.empty()) {
    explanation.blocked_by.clear();
  } else if (reservation != nullptr) {
    answer.start = reservation->from;
    explanation.reserved = job->promised_at != never;
  } else if (!is_brief() && planner_.serves_first_job_first()) {
    const auto ahead = tasks_ahead + job->queued;
    answer.start =
        not_null(forecast).start_of(*job, ahead - std::min(ahead, job->reserved_tasks()));
    if (!answer.start) add_endless(*job, *forecast, answer);
  }
  return answer;
}

std::optional<TaskExplanation> Explainer::explain_promise(const TaskId& task,
                                                          const WaitingJob& job) const {
  const auto [first, past] = preemptions_.promises().equal_range(job.order_key());
  if (first == past) return std::nullopt;
  const auto nth = tasks_ahead_of(task, job);
  if (nth >= std::distance(first, past)) return std::nullopt;
  const auto& slot = std::next(first, nth)->second.slot;
  TaskExplanation answer{.explanation = {.reason = Reason::preempting,
                                         .worker = workers_.at(slot.workers.front()).name}};
  for (const auto attempt : preemptions_.stopping_on(slot.workers)) {
    const auto& victim = not_null(allocations_.find(attempt));
    if (answer.running.size() < most_blockers) answer.running.push_back(victim.task());
    answer.start = std::max(answer.start.value_or(now_), slot.start + victim.shape->request.grace);
  }
  return answer;
}

TaskExplanation Explainer::diagnose(const WaitingJob& job) {
  const auto& shape = *job.shape;
  const bool is_shared = is_brief() && !job.reservation;
  if (is_shared && brief_->contains(shape.serial)) return brief_->at(shape.serial);
  effort_ += 3 * std::ssize(workers_);
  Workers able;
  Workers roomy;
  for (const auto& worker : workers_.all()) {
    if (!workers_.could_hold_now(*worker, shape)) continue;
    auto& list = worker->resources.fit(shape.request.each) ? roomy : able;
    list.push_back(worker.get());
  }
  const bool has_room = roomy.size() >= shape.request.nodes;
  able.insert(able.end(), roomy.begin(), roomy.end());
  // The job's workers may have gone since the last pass.
  if (able.size() < shape.request.nodes) return explain_misfit(*job.stated_shape);
  const auto is_crowded = [&](const WorkerView* worker) {
    return worker->is_too_crowded_for(shape);
  };
  if (has_room && std::ranges::all_of(roomy, is_crowded)) {
    return {.explanation = {.reason = Reason::resources,
                            .worker = roomy.front()->name,
                            .lacking = {"disk"},
                            .is_disk_crowded = true}};
  }
  Workers allowed;
  Workers shunned;
  for (const auto* worker : roomy) {
    const bool is_allowed = workers_.neighbours().allow(*shape.request.rules, worker->labels);
    auto& list = is_allowed ? allowed : shunned;
    list.push_back(worker);
  }
  TaskExplanation answer;
  if (!has_room) {
    answer = explain_shortage(job, able);
  } else if (allowed.size() < shape.request.nodes) {
    answer = explain_conflict(shape, shunned);
  } else {
    answer = explain_room(job, allowed);
  }
  answer.explanation.workers_with_room = roomy.size();
  if (is_shared) brief_->emplace(shape.serial, answer);
  return answer;
}

template <class Test>
void Explainer::add_objection(const Shape& shape, Test would_do, Explanation& to) const {
  const auto& rules = *shape.request.rules;
  // The worker that gets furthest through these checks gives the most useful objection.
  enum class Check : std::uint8_t { none, require, taint, with };
  auto furthest = Check::none;
  const auto note = [&](Check check, const WorkerView& worker, auto text) {
    if (check <= furthest) return;
    furthest = check;
    to.objection.constraint = text();
    to.objection.worker = worker.name;
  };
  for (const auto& worker : workers_.all()) {
    if (!worker->open || !would_do(*worker)) continue;
    const auto& labels = worker->labels;
    const auto& taints = worker->taints;
    if (!rules.admits(labels, taints)) {
      note(rules.unmet(labels) != nullptr ? Check::require : Check::taint, *worker,
           [&] { return rules.objection(labels, taints); });
      continue;
    }
    for (const auto& tie : rules.with) {
      if (workers_.neighbours().company_until(rules, tie, labels) == Neighbours::running)
        note(Check::with, *worker, [&] { return "--with " + tie.text(); });
    }
  }
}

bool Explainer::add_tie(const Shape& shape, const WorkerView& worker, const Shape& other,
                        WorkerId place, Explanation& to) const {
  if (!shape.request.rules || !other.request.rules) return false;
  const auto& there = workers_.at(place).labels;
  const auto* own = shape.request.rules->shuns(worker.labels, *other.request.rules, there);
  const auto* tie =
      own != nullptr ? own : other.request.rules->shuns(there, *shape.request.rules, worker.labels);
  if (tie != nullptr && to.objection.constraint.empty()) {
    to.objection.constraint = "--apart " + tie->text();
    to.objection.worker = worker.name;
    to.objection.is_shunned = own == nullptr;
  }
  return tie != nullptr;
}

TaskExplanation Explainer::explain_conflict(const Shape& shape, const Workers& shunned) const {
  TaskExplanation answer{.explanation = {.reason = Reason::constraint}};
  std::vector<const Allocation*> with_rules;
  for (const auto& [attempt, allocation] : allocations_.all()) {
    if (allocation.shape->request.rules) with_rules.push_back(&allocation);
  }
  std::ranges::sort(with_rules, {}, [](const auto* allocation) {
    return std::pair{allocation->until, allocation->task()};
  });
  for (const auto* allocation : with_rules) {
    const auto is_in_the_way = [&](const Part& part) {
      return std::ranges::any_of(shunned, [&](const WorkerView* worker) {
        return add_tie(shape, *worker, *allocation->shape, part.worker, answer.explanation);
      });
    };
    if (!std::ranges::any_of(allocation->parts, is_in_the_way)) continue;
    if (is_brief() || answer.running.size() == most_blockers) break;
    answer.running.push_back(allocation->task());
  }
  return answer;
}

std::vector<JobId> Explainer::lasting_in_the_way(const Shape& shape) const {
  const auto keeps_it_out = [&](const Part& part) {
    const auto& worker = workers_.at(part.worker);
    return worker.accepts(shape.request) && shape.request.rules->unmet(worker.labels) == nullptr &&
           !worker.beside_lasting->suffices(shape.request.each);
  };
  std::vector<JobId> children;
  const auto has_lasting = [](const auto& worker) { return worker->beside_lasting.has_value(); };
  if (std::ranges::none_of(workers_.all(), has_lasting)) return children;
  for (const auto& [attempt, allocation] : allocations_.all()) {
    if (allocation.lasts && std::ranges::any_of(allocation.parts, keeps_it_out))
      children.push_back(allocation.task().job);
  }
  std::ranges::sort(children);
  children.resize(std::min(children.size(), most_blockers));
  return children;
}

TaskExplanation Explainer::explain_misfit(const Shape& shape) const {
  Explanation result{.reason = Reason::no_worker_fits};
  result.workers_with_room = workers_.count_candidates(shape);
  const auto need = shape.request.least_worker();
  for (const auto& worker : workers_.all()) {
    const auto& capacity = worker->capacity;
    if (shape.request.suits(capacity)) {
      if (!shape.request.rules->admits(worker->labels, worker->taints)) continue;
      if (worker->open && workers_.now() > shape.request.latest_start(worker->ends))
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
  result.lasting_children = lasting_in_the_way(shape);
  add_objection(
      shape, [&](const WorkerView& worker) { return shape.request.suits(worker.capacity); },
      result);
  if (result.objection.constraint.starts_with("--with")) result.reason = Reason::constraint;
  return {.explanation = std::move(result)};
}

TaskExplanation Explainer::explain_shortage(const WaitingJob& job, const Workers& able) const {
  const auto& request = job.shape->request;
  const auto has_room = [&](const WorkerView* worker) {
    return worker->resources.fit(request.each).has_value();
  };
  Workers closest;
  if (job.reservation) {
    for (const auto id : job.reservation->slot.workers) closest.push_back(&workers_.at(id));
  }
  if (std::ranges::all_of(closest, has_room)) {
    std::vector<std::tuple<bool, double, std::size_t>> by_distance;
    by_distance.reserve(able.size());
    for (const auto* worker : able) {
      by_distance.emplace_back(!has_room(worker), worker->resources.free().shortfall(request.each),
                               by_distance.size());
    }
    std::ranges::partial_sort(by_distance, by_distance.begin() + request.nodes);
    closest.clear();
    for (const auto& one : std::span{by_distance}.first(request.nodes))
      closest.push_back(able[std::get<std::size_t>(one)]);
  }
  std::erase_if(closest, has_room);
  ROTA_ASSERT(!closest.empty());
  const auto& worker = *closest.front();
  TaskExplanation answer{.explanation = {.reason = Reason::resources,
                                         .worker = worker.name,
                                         .available = worker.resources.free(),
                                         .lacking = lacking_on(worker, request.each)}};
  add_objection(
      *job.stated_shape, [&](const WorkerView& other) { return has_room(&other); },
      answer.explanation);
  if (!is_brief()) add_holders(*job.shape, closest, answer);
  return answer;
}

TaskExplanation Explainer::explain_room(const WaitingJob& job, const Workers& roomy) const {
  const auto& shape = *job.shape;
  const bool is_endless = shape.request.limit == endless;
  // A fenced, claimed or reserved worker is in the way only if too few others are left.
  Workers fenced;
  Workers claimed;
  Workers reserved;
  for (const auto* worker : roomy) {
    if (claims_.is_fenced(*worker)) {
      fenced.push_back(worker);
    } else if (claims_.takes_claimed_room(*worker, shape) && worker->claim.job != job.id()) {
      claimed.push_back(worker);
    } else if (!matcher_.plan_has_room(shape, *worker)) {
      reserved.push_back(worker);
    }
  }
  Explanation result{.reason = Reason::order};
  if (roomy.size() - claimed.size() - reserved.size() < shape.request.nodes) {
    result.reason = Reason::reservation;
    result.worker = (reserved.empty() ? claimed : reserved).front()->name;
    result.needs_own_limit = is_endless;
    for (const auto* worker : claimed)
      add_once(result.blocked_by, JobRef{.job = worker->claim.job});
    if (!is_brief()) add_reservations(job, reserved, result);
  } else if (roomy.size() - fenced.size() < shape.request.nodes) {
    for (const auto* worker : fenced) {
      if (worker->fence.job != job.id())
        add_once(result.blocked_by, JobRef{.job = worker->fence.job});
    }
  }
  if (result.blocked_by.empty()) add_jobs_ahead(job, result);
  return {.explanation = std::move(result)};
}

void Explainer::add_reservations(const WaitingJob& job, const Workers& workers,
                                 Explanation& to) const {
  const auto end = after(now_, job.shape->request.planned());
  std::set<WorkerId> ids;
  for (const auto* worker : workers) ids.insert(worker->id);
  for (const auto& [key, other] : backlog_.reserved()) {
    const auto is_in_the_way = [&, &shape = *other->shape](WorkerId id) {
      const auto is_parted = [&](const WorkerView* worker) {
        return add_tie(*job.shape, *worker, shape, id, to);
      };
      return (shape.request.rules && std::ranges::any_of(workers, is_parted)) || ids.contains(id);
    };
    const auto would_be_delayed = [&](const Reservation& reservation) {
      return reservation.from < end && std::ranges::any_of(reservation.slot.workers, is_in_the_way);
    };
    if (other != &job && other->any_reservation(would_be_delayed))
      add_once(to.blocked_by, JobRef{.job = key.job});
  }
}

void Explainer::add_jobs_ahead(const WaitingJob& job, Explanation& to) const {
  if (is_brief()) return;
  for (const auto& [key, other] : backlog_.order()) {
    if (other == &job || to.blocked_by.size() == most_blockers) return;
    // The groups of one job are neighbours in the order.
    const bool is_listed = !to.blocked_by.empty() && to.blocked_by.back().job == key.job;
    if (key.job != job.id() && !is_listed) to.blocked_by.push_back({.job = key.job});
  }
}

void Explainer::add_holders(const Shape& shape, const Workers& workers, TaskExplanation& to) const {
  std::map<WorkerId, std::vector<std::string>> lacking;
  for (const auto* worker : workers) lacking[worker->id] = lacking_on(*worker, shape.request.each);
  std::vector<std::pair<TimePoint, TaskId>> holders;
  for (const auto& [attempt, allocation] : allocations_.all()) {
    const auto& held = allocation.shape->request.each;
    const bool is_in_the_way = std::ranges::any_of(allocation.parts, [&](const Part& part) {
      const auto there = lacking.find(part.worker);
      return there != lacking.end() && std::ranges::any_of(there->second, [&](const auto& name) {
               return held.amount_of(name) > 0;
             });
    });
    if (is_in_the_way) holders.emplace_back(allocation.until, allocation.task());
  }
  std::ranges::sort(holders);
  holders.resize(std::min(holders.size(), most_blockers));
  for (const auto& holder : holders) to.running.push_back(holder.second);
}

void Explainer::add_endless(const WaitingJob& job, const Forecast& forecast,
                            TaskExplanation& to) const {
  const auto could_use = [&](const Part& part) {
    return workers_.could_hold_now(workers_.at(part.worker), *job.shape);
  };
  auto& running = to.running_without_limit;
  for (const auto& [attempt, allocation] : allocations_.all()) {
    if (allocation.until == never && std::ranges::any_of(allocation.parts, could_use))
      running.push_back(allocation.task());
  }
  std::ranges::sort(running);
  running.resize(std::min(running.size(), most_blockers));
  auto& waiting = to.explanation.without_limit;
  for (const auto& key : forecast.endless_jobs()) {
    if (!running.empty() || waiting.size() == most_blockers || job.order_key() < key) return;
    // An array's own earlier tasks count only if nothing else does.
    if (key != job.order_key() || waiting.empty()) waiting.push_back(JobRef{.job = key.job});
  }
}

}  // namespace rota::policy
