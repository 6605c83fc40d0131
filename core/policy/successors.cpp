#include "core/policy/successors.hpp"

#include <algorithm>

namespace rota::policy {
namespace {

using namespace std::chrono_literals;

/// Beside a longer task, a round trip is lost in the noise.
constexpr Duration longest_short_task = 100ms;
/// A worker that could not start a task this much later is lent none.
constexpr Duration longest_loan = 10s;
/// A pool is sized to last this long...
constexpr Duration pool_span = 50ms;
/// ...up to this many successors for each allocation.
constexpr std::int64_t most_per_allocation = 64;
/// ...and this many in all. With more tasks running, the scheduler is never idle in a round trip.
constexpr std::int64_t most_in_all = 4096;

}  // namespace

void Successors::on_task_ended(const Allocations::Entry& task, Duration ran) {
  if (task.parts.size() != 1 || ran > longest_short_task) return;
  short_tasks_[task.parts[0].worker] = {task.shape, ran};
}

void Successors::settle(AttemptId attempt, bool started, bool put_back) {
  const auto node = loans_.extract(attempt);
  if (!node) return;
  const auto& [task, worker] = node.mapped();
  auto& pool = pools_.at(worker);
  if (--pool.loans_by_job.at(task.job) == 0) pool.loans_by_job.erase(task.job);
  pool.spoiled = pool.spoiled || !started;
  if (--pool.size == 0) pools_.erase(worker);
  if (loans_.empty()) hindmost_loan_.reset();

  auto& job = *backlog_.find(task.job);
  --job.lent;
  if (started) backlog_.reservations().release(job);
  if (put_back) job.ready.insert(task.position);
  if (job.has_tasks()) backlog_.reservations().keep_only(job, job.tasks());
  backlog_.leave_if_empty(job);
}

void Successors::recall(WorkerId worker, Pool& pool, Draft& draft) {
  if (!std::exchange(pool.recalled, true)) draft.proposal.recalls.push_back(worker);
}

bool Successors::must_recall(const Waiting& job, Draft& draft) {
  if (job.lent == 0) return false;
  // Among several workers, a later task may start instead: recalls would never cease otherwise.
  if (!job.ready.empty() && allowed_ != Succession::in_order &&
      timeline_.candidates(*job.shape, 2) > 1)
    return false;
  const auto fullest = std::ranges::max_element(pools_, {}, [&](const auto& entry) {
    return entry.second.loans_by_job.contains(job.ticket.rank.job) ? entry.second.size : 0;
  });
  recall(fullest->first, fullest->second, draft);
  return true;
}

void Successors::lower_bound_for(JobId prerequisite) {
  const auto* dependant = prerequisites_.dependant_of(prerequisite);
  if (dependant != nullptr && (!bound_ || *dependant < bound_->first))
    bound_ = {*dependant, prerequisite};
}

void Successors::find_bound(const Shape& shape) {
  bound_.reset();
  // Past `most_in_all`, nothing is lent.
  if (prerequisites_.empty() || std::ssize(allocations_.all()) > most_in_all) return;
  if (const auto* expected = prerequisites_.foremost_expected()) bound_ = *expected;
  for (const auto& [attempt, entry] : allocations_.all()) {
    // The dependant of a long task loses only a moment if a few short ones slip in.
    if (entry.shape == &shape && timeline_.now() <= entry.start + longest_short_task)
      lower_bound_for(entry.task().job);
  }
  for (const auto& [worker, pool] : pools_) {
    for (const auto& [job, count] : pool.loans_by_job) lower_bound_for(job);
  }
}

bool Successors::is_within_bound(const OrderKey& rank) const {
  return !bound_ || rank < bound_->first || rank.job == bound_->second;
}

void Successors::update(Succession allowed, Draft& draft) {
  allowed_ = allowed;
  const auto short_tasks = std::exchange(short_tasks_, {});
  const auto entry = backlog_.take_foremost_entry();
  if (pools_.empty() && short_tasks.empty()) return;

  auto* job = backlog_.first();
  const Shape* shape = job != nullptr ? job->stated : nullptr;
  if (shape != nullptr) find_bound(*shape);
  const bool overtaken =
      hindmost_loan_ && ((entry && *entry < *hindmost_loan_) || !is_within_bound(*hindmost_loan_));
  const bool may_lend = allowed != Succession::none && shape != nullptr && !overtaken &&
                        shape->request.nodes == 1 && shape->request.rules->with.empty() &&
                        backlog_.reservations().are_all_for(*shape) &&
                        (allowed != Succession::in_order || timeline_.candidates(*shape, 2) == 1);
  for (auto& [worker, pool] : pools_) {
    if (!may_lend || pool.shape != shape || pool.spoiled) recall(worker, pool, draft);
  }
  if (!may_lend) return;
  for (const auto& [worker, task] : short_tasks) {
    if (task.shape == shape) job = top_up(worker, task.ran, *shape, job, draft);
  }
}

Waiting* Successors::top_up(WorkerId worker, Duration ran, const Shape& shape, Waiting* job,
                            Draft& draft) {
  const auto* view = timeline_.find(worker);
  if (view == nullptr || !timeline_.could_hold(*view, shape, timeline_.now() + longest_loan))
    return job;
  const auto depth = std::min(
      std::clamp<std::int64_t>(pool_span / std::max<Duration>(ran, 1us), 1, most_per_allocation),
      most_in_all / std::max<std::int64_t>(std::ssize(allocations_.all()), 1));
  const auto running = view->running.find(&shape);
  const auto target =
      static_cast<std::size_t>(running == view->running.end() ? 0 : running->second * depth);
  auto& pool = pools_[worker];
  while (!pool.recalled && pool.size < target && job != nullptr && job->stated == &shape &&
         job->ticket.may_succeed && is_within_bound(job->ticket.rank) &&
         timeline_.could_hold(*view, *job->shape, timeline_.now())) {
    if (job->ready.empty()) {
      job = backlog_.next(*job);
      continue;
    }
    const auto rank = job->ticket.rank;
    const TaskId task{rank.job, job->ready.front()};
    const auto attempt = draft.next_attempt();
    job->ready.erase(task.position);
    if (++job->lent == 1) lower_bound_for(task.job);
    pool.shape = &shape;
    ++pool.size;
    ++pool.loans_by_job[task.job];
    loans_.emplace(attempt, Loan{task, worker});
    if (!hindmost_loan_ || *hindmost_loan_ < rank) hindmost_loan_ = rank;
    draft.proposal.placements.push_back({attempt, task, {{worker, {}, {}}}, false, true});
  }
  if (pool.size == 0) pools_.erase(worker);
  return job;
}

}  // namespace rota::policy
