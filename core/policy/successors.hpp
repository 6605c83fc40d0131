// Short tasks do not wait for a round trip. The tasks at the head of the order are queued as
// *successors* on a worker that runs tasks like them, which starts one whenever such a task ends.
#pragma once

#include <map>

#include "core/policy/prerequisites.hpp"
#include "core/policy/proposal_builder.hpp"
#include "core/policy/succession_plan.hpp"

namespace rota::policy {

/// Decides which tasks to queue on which workers, and when to recall them. A queued task still
/// counts as waiting, so plugins plan as if none were queued. Whenever that plan would not give the
/// next free allocation to a queued task, the queued tasks are recalled.
///
/// Invariant: each queued task is counted once in its worker's queue and once in its job's
/// `queued`, and no worker's queue is empty.
class Successors {
 public:
  /// This says how a task has left its worker's queue.
  enum class Fate : std::uint8_t { started, ready_again, withdrawn };

  Successors(const Timeline& timeline, Backlog& backlog, const Allocations& allocations,
             const Prerequisites& prerequisites)
      : timeline_(timeline),
        workers_(timeline.workers()),
        backlog_(backlog),
        allocations_(allocations),
        prerequisites_(prerequisites) {}

  /// If the task was short, its worker may get successors at the end of the next pass.
  void on_task_ended(const Allocation& task, Duration ran);
  /// Takes the attempt out of its worker's queue. An attempt that is not queued is ignored.
  void settle(AttemptId attempt, Fate fate);
  /// Returns whether the job can start a task only once queued ones are back, and recalls some if
  /// so.
  bool recall_if_needed(const WaitingJob& job, ProposalBuilder& proposal);
  /// Returns whether a task in that slot would take the headroom of queued ones, and recalls those.
  bool recall_for_room(const Request& request, const Slot& slot, ProposalBuilder& proposal);
  /// Recalls and queues tasks, at the end of a pass.
  void update(Succession allowed, ProposalBuilder& proposal);

  void check_invariants() const;

 private:
  struct QueuedTask {
    TaskId task;
    WorkerId worker{};
  };
  struct WorkerQueue {
    Request first;  ///< This is the request of the task that was queued first.
    bool has_one_shape = true;
    OrderKey hindmost;   ///< No task that has been in the queue is behind this key.
    Duration longest{};  ///< No task that has been in the queue is planned to take longer.
    Headroom headroom;
    std::map<JobId, std::size_t> tasks_by_job;
    std::size_t size = 0;
    bool is_recalled = false;
    bool has_gap = false;  ///< A task has left without starting, so the rest are out of order.
  };
  struct ShortTask {
    Request request;
    Duration ran{};
  };

  static void recall(WorkerId worker, WorkerQueue& queue, ProposalBuilder& proposal);
  /// Returns whether a job has come, or may come, ahead of a task that is queued.
  bool is_overtaken(const std::optional<OrderKey>& foremost_entry) const;
  /// Returns whether the plan would still give the worker's next free places to its queue.
  bool is_still_next(WorkerId worker, const WorkerQueue& queue, SuccessionPlan& plan) const;
  /// Sets `bound_` from the tasks that have just started, and from those that are queued.
  void find_bound();
  void lower_bound_for(JobId prerequisite);
  bool is_within_bound(const OrderKey& key) const;
  /// Returns how many tasks the worker's queue should have.
  std::size_t wanted_size(const WorkerView& worker, const ShortTask& task) const;
  /// Returns whether the job's tasks are next in that line, if the tasks ahead of them are.
  bool is_in_line(const SuccessionPlan::Line& line, const WaitingJob& job) const;
  /// Fills the worker's queue with the line's tasks from `job` on, and returns the job to go on
  /// from.
  WaitingJob* fill_queue(const SuccessionPlan::Line& line, const ShortTask& task, WaitingJob* job,
                         ProposalBuilder& proposal);
  void add_to_queue(WaitingJob& job, WorkerId worker, bool has_headroom, ProposalBuilder& proposal);

  const Timeline& timeline_;
  const WorkerTable& workers_;
  Backlog& backlog_;
  const Allocations& allocations_;
  const Prerequisites& prerequisites_;
  /// This is the foremost dependant that the end of a task could release. A task behind it would
  /// take its turn, so none is queued, unless it belongs to the prerequisite itself.
  std::optional<Prerequisites::Link> bound_;
  std::unordered_map<AttemptId, QueuedTask> queued_;
  std::map<WorkerId, WorkerQueue> queues_;
  std::map<WorkerId, ShortTask> short_tasks_;  ///< These have ended since the last pass.
  std::optional<OrderKey> hindmost_queued_;
  Succession allowed_ = Succession::none;
};

}  // namespace rota::policy
