#include "core/policy/successors.hpp"

#include <algorithm>

#include "core/model/option_rules.hpp"

namespace rota::policy {
namespace {

using namespace std::chrono_literals;

/// Beside a task that is longer than this, a round trip is lost in the noise.
constexpr Duration longest_short_task = 100ms;
/// A worker gets successors only if it could still start them this much later.
constexpr Duration longest_stay_in_queue = 10s;
/// A worker's queue is sized to last this long.
constexpr Duration queue_span = 50ms;
constexpr std::int64_t most_per_allocation = 64;
/// With more tasks than this running, the scheduler is never idle during a round trip anyway.
constexpr std::int64_t most_in_all = 4096;

}  // namespace

void Successors::on_task_ended(const Allocation& task, Duration ran) {
  if (task.parts.size() != 1 || ran > longest_short_task) return;
  short_tasks_[task.parts[0].worker] = {.shape = task.shape, .ran = ran};
}

void Successors::settle(AttemptId attempt, Fate fate) {
  const auto node = queued_.extract(attempt);
  if (!node) return;
  const auto& [task, worker] = node.mapped();
  auto& queue = existing(queues_, worker);
  if (--existing(queue.tasks_by_job, task.job) == 0) queue.tasks_by_job.erase(task.job);
  if (fate != Fate::started) queue.has_gap = true;
  if (--queue.size == 0) queues_.erase(worker);
  if (queued_.empty()) hindmost_queued_.reset();

  auto& job = not_null(backlog_.find(task.job));
  ROTA_ASSERT(job.queued > 0);
  --job.queued;
  if (fate == Fate::started) backlog_.reservations().release(job);
  if (fate == Fate::ready_again) job.ready.insert(task.position);
  if (job.has_tasks()) backlog_.reservations().keep_only(job, job.tasks());
  backlog_.leave_if_empty(job);
}

void Successors::recall(WorkerId worker, WorkerQueue& queue, ProposalBuilder& proposal) {
  if (queue.is_recalled) return;
  queue.is_recalled = true;
  proposal.recall(worker);
}

bool Successors::recall_if_needed(const WaitingJob& job, ProposalBuilder& proposal) {
  if (job.queued == 0) return false;
  // With several workers, a later task may start instead. Otherwise recalls would never cease.
  if (!job.ready.empty() && allowed_ != Succession::in_order &&
      workers_.count_candidates(*job.shape, 2) > 1)
    return false;
  ROTA_ASSERT(!queues_.empty());
  const auto longest = std::ranges::max_element(queues_, {}, [&](const auto& entry) {
    return entry.second.tasks_by_job.contains(job.id()) ? entry.second.size : 0;
  });
  recall(longest->first, longest->second, proposal);
  return true;
}

void Successors::lower_bound_for(JobId prerequisite) {
  const auto* dependant = prerequisites_.dependant_of(prerequisite);
  if (dependant != nullptr && (!bound_ || *dependant < bound_->dependant))
    bound_ = Prerequisites::Link{.dependant = *dependant, .prerequisite = prerequisite};
}

void Successors::find_bound(const Shape& shape) {
  bound_.reset();
  // With more than `most_in_all` tasks running, nothing is queued, so no bound is needed.
  if (prerequisites_.empty() || std::ssize(allocations_.all()) > most_in_all) return;
  if (const auto* expected = prerequisites_.foremost_expected()) bound_ = *expected;
  for (const auto& [attempt, allocation] : allocations_.all()) {
    // The dependant of a long task loses only a moment if a few short ones slip in.
    if (allocation.shape == &shape && workers_.now() <= allocation.start + longest_short_task)
      lower_bound_for(allocation.task().job);
  }
  for (const auto& [worker, queue] : queues_) {
    for (const auto& [job, count] : queue.tasks_by_job) lower_bound_for(job);
  }
}

bool Successors::is_within_bound(const OrderKey& key) const {
  return !bound_ || key < bound_->dependant || key.job == bound_->prerequisite;
}

bool Successors::may_queue(const Shape& shape,
                           const std::optional<OrderKey>& foremost_entry) const {
  if (allowed_ == Succession::none) return false;
  if (hindmost_queued_) {
    const bool is_overtaken = foremost_entry && *foremost_entry < *hindmost_queued_;
    if (is_overtaken || !is_within_bound(*hindmost_queued_)) return false;
  }
  return shape_allows_successors(shape.request) && backlog_.reservations().are_all_for(shape) &&
         (allowed_ != Succession::in_order || workers_.count_candidates(shape, 2) == 1);
}

void Successors::update(Succession allowed, ProposalBuilder& proposal) {
  allowed_ = allowed;
  const auto short_tasks = std::exchange(short_tasks_, {});
  const auto foremost_entry = backlog_.take_foremost_entry();
  if (queues_.empty() && short_tasks.empty()) return;

  auto* job = backlog_.first();
  const Shape* shape = job != nullptr ? job->stated_shape : nullptr;
  if (shape != nullptr) find_bound(*shape);
  const bool is_queueing = shape != nullptr && may_queue(*shape, foremost_entry);
  for (auto& [worker, queue] : queues_) {
    if (!is_queueing || queue.shape != shape || queue.has_gap) recall(worker, queue, proposal);
  }
  if (!is_queueing) return;
  for (const auto& [worker, task] : short_tasks) {
    if (task.shape == shape) job = fill_queue(worker, task.ran, *shape, job, proposal);
  }
}

WaitingJob* Successors::fill_queue(WorkerId worker, Duration ran, const Shape& shape,
                                   WaitingJob* job, ProposalBuilder& proposal) {
  const auto* view = workers_.find(worker);
  if (view == nullptr || !workers_.could_hold(*view, shape, workers_.now() + longest_stay_in_queue))
    return job;
  const auto per_allocation = std::min(
      std::clamp<std::int64_t>(queue_span / std::max<Duration>(ran, 1us), 1, most_per_allocation),
      most_in_all / std::max<std::int64_t>(std::ssize(allocations_.all()), 1));
  const auto running = view->running.find(&shape);
  const auto wanted_size = static_cast<std::size_t>(
      running == view->running.end() ? 0 : running->second * per_allocation);
  const auto may_follow = [&](const WaitingJob& next) {
    return next.stated_shape == &shape && next.entry.may_be_successor &&
           is_within_bound(next.order_key()) && workers_.could_hold_now(*view, *next.shape);
  };

  auto& queue = queues_[worker];
  while (!queue.is_recalled && queue.size < wanted_size && job != nullptr && may_follow(*job)) {
    if (job->ready.empty()) {
      job = backlog_.next(*job);
      continue;
    }
    const TaskId task{job->id(), job->ready.front()};
    job->ready.erase(task.position);
    if (++job->queued == 1) lower_bound_for(task.job);
    queue.shape = &shape;
    ++queue.size;
    ++queue.tasks_by_job[task.job];
    if (!hindmost_queued_ || *hindmost_queued_ < job->order_key())
      hindmost_queued_ = job->order_key();
    const auto attempt =
        proposal.place({.task = task, .parts = {Part{.worker = worker}}, .successor = true});
    queued_.emplace(attempt, QueuedTask{.task = task, .worker = worker});
  }
  if (queue.size == 0) queues_.erase(worker);
  return job;
}

void Successors::check_invariants() const {
  std::map<JobId, std::size_t> by_job;
  std::size_t in_all = 0;
  for (const auto& [worker, queue] : queues_) {
    std::size_t size = 0;
    for (const auto& [job, count] : queue.tasks_by_job) {
      by_job[job] += count;
      size += count;
    }
    ROTA_ASSERT(size > 0 && size == queue.size);
    in_all += size;
  }
  ROTA_ASSERT(in_all == queued_.size() && hindmost_queued_.has_value() == (in_all > 0));
  std::size_t jobs = 0;
  for (const auto& [key, job] : backlog_.all()) {
    if (job.queued == 0) continue;
    ROTA_ASSERT(job.order_key().group == 0 && existing(by_job, job.id()) == job.queued);
    ++jobs;
  }
  ROTA_ASSERT(jobs == by_job.size());
}

}  // namespace rota::policy
