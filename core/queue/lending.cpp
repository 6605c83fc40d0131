// `submit --spread`: which child is lent which tasks. That passes by the policy and the resource
// actor, since each child has its own. `loans.cpp` follows the tasks from there.
#include <algorithm>

#include "core/queue/queue.hpp"

namespace rota::queue {
namespace {

using namespace std::chrono_literals;

/// A child that has not started a task in this time is taken to have no room for it.
constexpr Duration start_patience = 200ms;

}  // namespace

bool Queue::has_takers(const Request& request, const Spreading& learned) {
  return std::ranges::any_of(jobs_.children(), [&](JobId id) {
    if (const auto known = learned.by_child.find(id); known != learned.by_child.end() &&
                                                      known->second.has_refused &&
                                                      now_ < known->second.crowded_until)
      return false;
    const auto& child = *jobs_.find(id);
    const auto& size = child.options().request;
    const auto& flags = child.flags;
    if (child.is_finished() || !size.holds(request) || !flags.cancelling.empty()) return false;
    if (const auto ward = wards_.find(id); ward != wards_.end() && ward->second.attempt)
      return usable_for(ward->second, request).nodes >= request.nodes;
    return flags.held.empty() && flags.blocked.empty() && describe_misfit(size).empty();
  });
}

Request Queue::usable_for(const Ward& ward, const Request& task) {
  auto size = usable_by(ward);
  if (task.rules->require.empty()) return size;
  const auto allowed =
      std::ranges::count_if(running_.at(*ward.attempt).row.parts, [&](const Part& part) {
        const auto worker = workers_.find(part.worker);
        return worker != workers_.end() && task.rules->unmet(worker->second.labels) == nullptr;
      });
  size.nodes = std::min(size.nodes, static_cast<std::uint32_t>(allowed));
  return size;
}

std::int64_t Queue::spare_slots(const Request& request) const {
  std::map<WorkerId, Resources> spare;
  for (const auto& [id, worker] : workers_)
    spare[id] = worker.capacity.overcommitted(settings_.mem_overcommit_milli());
  for (const auto& [child, ward] : wards_) {
    if (!ward.attempt) continue;
    const auto& row = running_.at(*ward.attempt).row;
    for (const auto& part : row.parts) spare[part.worker].add(row.request.each, -1);
  }
  std::int64_t slots = 0;
  for (const auto& [id, room] : spare) slots += Request{room}.slots_for({request.each});
  return slots / request.nodes;
}

std::int64_t Queue::own_share(const Job& job) {
  const auto& request = job.options().request;
  if (!has_takers(request, spreadings_[job.id])) return unlimited;
  if (!job.options().origin) return 0;
  // The parent counts on all of this instance, also on what its children have left.
  return spare_slots(request) * depth_for({});
}

TimePoint Queue::lend(Outbox& out) {
  const bool is_stirred =
      std::ranges::any_of(jobs_.stirred(), [&](JobId id) { return jobs_.spread().contains(id); });
  const bool has_unsent = std::ranges::any_of(loans_, [&](const auto& entry) {
    return !entry.second.sent && entry.second.batch <= durable_;
  });
  const bool is_due =
      now_ >= next_lending_ || (next_lending_ != never && next_lending_ > now_ + start_patience);
  if (!std::exchange(must_lend_, false) && !is_stirred && !has_unsent && !is_due)
    return next_lending_;

  std::vector<Job*> jobs;
  for (const auto& [id, name] : jobs_.spread()) {
    if (id >= next_.first_submitted.value_or(next_job_)) break;  // It may yet be retracted.
    if (auto* job = jobs_.find(id); !job->is_finished()) jobs.push_back(job);
  }
  std::ranges::stable_sort(jobs, std::greater{},
                           [](const Job* job) { return job->options().priority; });
  std::map<JobId, std::int64_t> room;
  for (const auto& [child, ward] : wards_) {
    if (ward.attempt && recovered_ && !stopping_ && jobs_.find(child)->flags.cancelling.empty())
      room[child] = usable_by(ward).all_cpus_milli();
  }
  Withdrawal withdrawal{.verb = Verb::update};
  for (auto* job : jobs) {
    const auto& request = job->options().request;
    auto& spreading = spreadings_[job->id];
    // It would wait for a child to end, and hold up the jobs behind it meanwhile.
    spreading.has_no_place = job->options().origin && !wards_.empty() &&
                             !has_takers(request, spreading) && spare_slots(request) == 0;
    // As when it was submitted before any child.
    if (job->offered.size() > own_share(*job))
      take_back(*job, TaskSet{job->offered}, withdrawal.message);
    const bool has_room = std::ranges::any_of(room, [](const auto& one) { return one.second > 0; });
    if (job->arrival() <= now_ && (has_room || !job->flags.portions.empty())) lend(*job, room);
    instruct(*job);
    jobs_.stir(*job);
  }
  withdraw(std::move(withdrawal), out);
  const bool may_change = !jobs.empty() && (!jobs_.children().empty() || !loans_.empty());
  return next_lending_ = may_change ? now_ + start_patience : never;
}

Taker Queue::describe_taker(const Job& job, const Ward& ward, std::int64_t room) {
  const auto& request = job.options().request;
  const auto& standing = spreadings_[job.id].by_child[ward.id.job];
  Taker taker{.slots = std::min(usable_for(ward, request).slots_for(request),
                                room / request.all_cpus_milli()),
              .listens = ward.reached && ward.caught_up,
              .crowded = now_ < standing.crowded_until,
              .moving = now_ < standing.last_start + start_patience};
  for (const auto& portion : job.flags.portions) {
    if (portion.child != ward.id) continue;
    const auto& loan = loans_.at(portion.id);
    const auto unstarted = portion.open - job.running;
    const auto waiting = (unstarted - loan.wanted_back - loan.recalled - loan.cancelled).size();
    taker.running += portion.open.size() - unstarted.size();
    taker.waiting += waiting;
    // One that is silent must not keep the others from being asked.
    if (now_ < loan.wanted_at + start_patience)
      taker.returning += (unstarted & loan.wanted_back).size();
    if (now_ >= after(loan.accepted, start_patience)) taker.overdue += waiting;
  }
  const auto proven = std::max(taker.running, taker.crowded ? standing.level : 0);
  taker.level = taker.crowded || taker.overdue > 0 ? std::min(taker.slots, proven) : taker.slots;
  return taker;
}

void Queue::lend(Job& job, std::map<JobId, std::int64_t>& room) {
  const auto& request = job.options().request;
  auto available = offerable(job, job.options().max_running);
  if (available.empty() && job.flags.portions.empty()) return;
  auto& spreading = spreadings_[job.id];
  const auto depth = depth_for(spreading.mean_run);
  std::vector<Taker> takers;
  takers.reserve(room.size());
  for (const auto& [child, cpus] : room)
    takers.push_back(describe_taker(job, wards_.at(child), cpus));
  deal(takers, available.size(), depth);
  for (auto taker = takers.begin(); auto& [child, cpus] : room) {
    auto& ward = wards_.at(child);
    const auto tasks = available.first(static_cast<std::uint32_t>(taker->give));
    available -= tasks;
    make_portions(job, ward, tasks);
    if (taker->recall > 0) {
      want_back(job, child, taker->recall);
      spreading.by_child[child].crowd(taker->running, now_);
    }
    const auto load = taker->running + taker->waiting + taker->give;
    cpus = std::max<std::int64_t>(cpus - (load + depth - 1) / depth * request.all_cpus_milli(), 0);
    ++taker;
  }
}

// The tasks of a portion share the number of their attempt.
void Queue::make_portions(Job& job, Ward& ward, TaskSet tasks) {
  std::map<std::uint32_t, TaskSet> by_number;
  for (const auto& [position, number] : jobs_.next_numbers(job.id, tasks)) {
    by_number[number].insert(position);
    tasks.erase(position);
  }
  if (!tasks.empty()) by_number[1] += tasks;
  for (const auto& [number, group] : by_number) {
    jobs_.touch(job);
    job.flags.portions.push_back(
        {AttemptId{take_numbers(group.size())}, ward.id, {}, group, group});
    add_loan(job, job.flags.portions.back(), jobs_.batch());
    has_news_for_children_ = true;
  }
}

void Queue::add_loan(const Job& job, const Portion& portion, Batch batch) {
  auto& loan =
      loans_[portion.id] = {.job = job.id, .batch = batch, .sent = portion.there != JobId{}};
  if (loan.sent) loan.accepted = now_;
  portion.tasks.for_each([&](Position position) { loan.positions.push_back(position); });
  ++wards_.try_emplace(portion.child.job, Ward{portion.child}).first->second.loans;
}

// The latest first, so that the others keep their places in the child's queue.
void Queue::want_back(Job& job, JobId child, std::int64_t count) {
  for (auto portion = job.flags.portions.rbegin();
       portion != job.flags.portions.rend() && count > 0; ++portion) {
    auto& loan = loans_.at(portion->id);
    if (portion->child.job != child || loan.accepted == never) continue;
    const auto tasks =
        (portion->open - job.running - loan.wanted_back - loan.recalled - loan.cancelled)
            .last(static_cast<std::uint32_t>(count));
    if (!tasks.empty()) loan.wanted_at = now_;
    loan.wanted_back += tasks;
    count -= tasks.size();
  }
}

Explanation Queue::explain_spread(const Job& job, Position position) {
  const auto& options = job.options();
  for (const auto& portion : job.flags.portions) {
    if (!portion.open.contains(position)) continue;
    Explanation why{.reason = Reason::children, .child = path_of(portion.child.job)};
    if (portion.there != JobId{}) why.portion = {portion.there, options.indices.index_at(position)};
    return why;
  }
  if (!has_takers(options.request, spreadings_[job.id])) return {};
  if (options.max_running > 0 && offerable(job, options.max_running).empty())
    return {.reason = Reason::max_running, .depth = options.max_running};
  return {Reason::children};
}

}  // namespace rota::queue
