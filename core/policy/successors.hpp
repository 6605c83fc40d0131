// Short tasks do not wait for a round trip. The tasks at the head of the order are queued as
// *successors* on a worker that runs their shape, which starts one whenever such a task ends.
#pragma once

#include <map>

#include "core/policy/backlog.hpp"
#include "core/policy/prerequisites.hpp"
#include "core/policy/proposal_builder.hpp"

namespace rota::policy {

/// This says where a plugin allows successors.
enum class Succession : std::uint8_t {
  none,
  any_worker,
  in_order,  ///< They are allowed only where no task can start before one that is ahead of it.
};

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

  Successors(const WorkerTable& workers, Backlog& backlog, const Allocations& allocations,
             const Prerequisites& prerequisites)
      : workers_(workers),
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
  /// Recalls and queues tasks, at the end of a pass.
  void update(Succession allowed, ProposalBuilder& proposal);

  void check_invariants() const;

 private:
  struct QueuedTask {
    TaskId task;
    WorkerId worker{};
  };
  struct WorkerQueue {
    const Shape* shape = nullptr;  ///< The shape may be gone, so this is only ever compared.
    std::map<JobId, std::size_t> tasks_by_job;
    std::size_t size = 0;
    bool is_recalled = false;
    bool has_gap = false;  ///< A task has left without starting, so the rest are out of order.
  };
  struct ShortTask {
    const Shape* shape = nullptr;  ///< The shape may be gone, so this is only ever compared.
    Duration ran{};
  };

  static void recall(WorkerId worker, WorkerQueue& queue, ProposalBuilder& proposal);
  /// Returns whether the plan would give the next free allocations to tasks of that shape.
  bool may_queue(const Shape& shape, const std::optional<OrderKey>& foremost_entry) const;
  /// Sets `bound_` from the tasks of the shape that run, and from those that are queued.
  void find_bound(const Shape& shape);
  void lower_bound_for(JobId prerequisite);
  bool is_within_bound(const OrderKey& key) const;
  /// Fills the worker's queue with tasks from `job` on, and returns the job to go on from.
  WaitingJob* fill_queue(WorkerId worker, Duration ran, const Shape& shape, WaitingJob* job,
                         ProposalBuilder& proposal);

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
