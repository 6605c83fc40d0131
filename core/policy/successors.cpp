#include "core/policy/successors.hpp"

#include <algorithm>

namespace rota::policy {
namespace {

using namespace std::chrono_literals;

/// Beside a task that is longer than this, a round trip is lost in the noise.
constexpr Duration longest_short_task = 100ms;
/// A worker's queue is sized to last this long.
constexpr Duration queue_span = 50ms;
constexpr std::int64_t most_per_allocation = 64;
/// Calls of Python take microseconds, so a worker with few CPUs may have this many in any case.
constexpr std::int64_t most_for_a_small_worker = 1024;
/// With more tasks than this running, the scheduler is never idle during a round trip anyway.
constexpr std::int64_t most_in_all = 16'384;

/// Returns how much the headroom takes beside the tasks that run on the worker.
Resources kept_on(const WorkerView& worker, const Headroom& headroom) {
  Resources kept;
  for (const auto& [shape, tasks] : worker.running)
    kept.add(headroom.beside(shape->request), tasks);
  return kept;
}

/// Raises the headroom for one more successor, and returns whether the worker has that much free.
bool try_to_add(const Request& successor, const WorkerView& worker, Headroom& headroom) {
  if (headroom.covers(successor)) return true;
  auto raised = headroom;
  raised.add(successor);
  if (!worker.resources.free().suffices(kept_on(worker, raised))) return false;
  headroom = std::move(raised);
  return true;
}

}  // namespace

void Successors::on_task_ended(const Allocation& task, Duration ran) {
  if (task.parts.size() != 1 || ran > longest_short_task) return;
  short_tasks_[task.parts[0].worker] = {.request = task.shape->request, .ran = ran};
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
  if (job.queued == 0 && job.reservation)
    job.promised_at = std::min(job.promised_at, workers_.now());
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

bool Successors::recall_for_room(const Request& request, const Slot& slot,
                                 ProposalBuilder& proposal) {
  bool is_in_the_way = false;
  for (const auto id : slot.workers) {
    const auto queue = queues_.find(id);
    if (queue == queues_.end() || queue->second.headroom.is_empty()) continue;
    const auto& worker = workers_.at(id);
    auto need = kept_on(worker, queue->second.headroom);
    // Once a guess has been granted, the task takes its place like any other.
    const Footprint least{request.each.mem_bytes, request.each.disk_bytes};
    need.add(queue->second.headroom.beside(least.given_to(request)), 1);
    if (need.is_empty()) continue;
    need.add(request.each, 1);
    // A guess would be raised to whatever is free.
    if (!request.guess_mem && !request.guess_disk && worker.resources.free().suffices(need))
      continue;
    recall(id, queue->second, proposal);
    is_in_the_way = true;
  }
  return is_in_the_way;
}

void Successors::lower_bound_for(JobId prerequisite) {
  const auto* dependant = prerequisites_.dependant_of(prerequisite);
  if (dependant != nullptr && (!bound_ || *dependant < bound_->dependant))
    bound_ = Prerequisites::Link{.dependant = *dependant, .prerequisite = prerequisite};
}

void Successors::find_bound() {
  bound_.reset();
  // With more than `most_in_all` tasks running, nothing is queued, so no bound is needed.
  if (prerequisites_.empty() || std::ssize(allocations_.all()) > most_in_all) return;
  if (const auto* expected = prerequisites_.foremost_expected()) bound_ = *expected;
  for (const auto& [attempt, allocation] : allocations_.all()) {
    // The dependant of a long task loses only a moment if a few short ones slip in.
    if (workers_.now() <= allocation.start + longest_short_task)
      lower_bound_for(allocation.task().job);
  }
  for (const auto& [worker, queue] : queues_) {
    for (const auto& [job, count] : queue.tasks_by_job) lower_bound_for(job);
  }
}

bool Successors::is_within_bound(const OrderKey& key) const {
  return !bound_ || key < bound_->dependant || key.job == bound_->prerequisite;
}

bool Successors::is_overtaken(const std::optional<OrderKey>& foremost_entry) const {
  return hindmost_queued_ && ((foremost_entry && *foremost_entry < *hindmost_queued_) ||
                              !is_within_bound(*hindmost_queued_));
}

bool Successors::is_still_next(WorkerId worker, const WorkerQueue& queue,
                               SuccessionPlan& plan) const {
  const auto line = queue.has_gap ? std::nullopt : plan.line_for(worker, queue.first);
  if (!line || !line->has_time_for(queue.longest, workers_.now())) return false;
  const auto& shape = *line->first->stated_shape;
  if (line->needs_one_shape && !(queue.has_one_shape && shape.request == queue.first)) return false;
  // A job that the queue has passed can use the room now.
  const bool is_passed = line->first->queued == 0 && line->first->order_key() < queue.hindmost;
  return !is_passed &&
         (allowed_ != Succession::in_order || workers_.count_candidates(shape, 2) == 1);
}

void Successors::update(Succession allowed, ProposalBuilder& proposal) {
  allowed_ = allowed;
  const auto foremost_entry = backlog_.take_foremost_entry();
  if (queues_.empty() && short_tasks_.empty()) return;
  const auto short_tasks = std::exchange(short_tasks_, {});

  find_bound();
  const bool may_queue = !is_overtaken(foremost_entry);
  SuccessionPlan plan{timeline_, backlog_, allowed};
  for (auto& [worker, queue] : queues_) {
    if (!queue.is_recalled && !(may_queue && is_still_next(worker, queue, plan)))
      recall(worker, queue, proposal);
  }
  if (!may_queue) return;
  // Workers that share a line each go on where the one before has stopped.
  std::map<const WaitingJob*, WaitingJob*> next_in_line;
  for (const auto& [worker, task] : short_tasks) {
    const auto line = plan.line_for(worker, task.request);
    if (!line) continue;
    auto& next = next_in_line.try_emplace(line->first, line->first).first->second;
    next = fill_queue(*line, task, next, proposal);
  }
}

std::size_t Successors::wanted_size(const WorkerView& worker, const ShortTask& task) const {
  std::int64_t places = 0;
  for (const auto& [shape, tasks] : worker.running) {
    if (take_same_place(shape->request, task.request)) places += tasks;
  }
  if (places == 0) return 0;
  const auto most = std::max(most_per_allocation, most_for_a_small_worker / places);
  const auto per_allocation =
      std::min(std::clamp<std::int64_t>(queue_span / std::max<Duration>(task.ran, 1us), 1, most),
               most_in_all / std::max<std::int64_t>(std::ssize(allocations_.all()), 1));
  return static_cast<std::size_t>(places * per_allocation);
}

bool Successors::is_in_line(const SuccessionPlan::Line& line, const WaitingJob& job) const {
  const auto& shape = *job.stated_shape;
  const auto now = workers_.now();
  const bool is_like_the_first =
      &shape == line.first->stated_shape ||
      (!line.needs_one_shape && take_same_place(shape.request, line.first->stated_shape->request));
  return is_like_the_first && job.entry.may_be_successor && is_within_bound(job.order_key()) &&
         line.has_time_for(shape.request.planned(), now) &&
         workers_.could_hold(*line.worker, *job.shape,
                             now + SuccessionPlan::longest_stay_in_queue) &&
         (allowed_ != Succession::in_order || workers_.count_candidates(shape, 2) == 1);
}

WaitingJob* Successors::fill_queue(const SuccessionPlan::Line& line, const ShortTask& task,
                                   WaitingJob* job, ProposalBuilder& proposal) {
  const auto& worker = *line.worker;
  const auto wanted = wanted_size(worker, task);
  if (wanted == 0) return job;
  auto& queue = queues_[worker.id];
  const bool is_for_this_place = queue.size == 0 || take_same_place(queue.first, task.request);
  while (is_for_this_place && !queue.is_recalled && queue.size < wanted && job != nullptr &&
         is_in_line(line, *job)) {
    if (job->ready.empty()) {
      job = backlog_.next(*job);
      continue;
    }
    const auto& request = job->stated_shape->request;
    const bool has_headroom = try_to_add(request, worker, queue.headroom);
    if (!may_follow(request, has_headroom, task.request)) break;
    if (queue.size == 0) queue.first = request;
    queue.has_one_shape = queue.has_one_shape && request == queue.first;
    queue.longest = std::max(queue.longest, request.planned());
    while (queue.size < wanted && !job->ready.empty() && is_within_bound(job->order_key()))
      add_to_queue(*job, worker.id, has_headroom, proposal);
  }
  if (queue.size == 0) queues_.erase(worker.id);
  return job;
}

void Successors::add_to_queue(WaitingJob& job, WorkerId worker, bool has_headroom,
                              ProposalBuilder& proposal) {
  const TaskId task{job.id(), job.ready.front()};
  job.ready.erase(task.position);
  if (++job.queued == 1) lower_bound_for(task.job);
  if (job.promised_at == workers_.now()) job.promised_at = never;
  auto& queue = existing(queues_, worker);
  ++queue.size;
  if (queue.size == 1 || queue.hindmost < job.order_key()) queue.hindmost = job.order_key();
  ++queue.tasks_by_job[task.job];
  if (!hindmost_queued_ || *hindmost_queued_ < job.order_key()) hindmost_queued_ = job.order_key();
  const auto attempt = proposal.place({.task = task,
                                       .parts = {Part{.worker = worker}},
                                       .successor = true,
                                       .has_headroom = has_headroom});
  queued_.emplace(attempt, QueuedTask{.task = task, .worker = worker});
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
