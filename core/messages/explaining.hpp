// These messages say why tasks wait. A client asks the queue, which asks the policy about the tasks
// that are ready.
#pragma once

#include "core/messages/leasing.hpp"
#include "core/model/attempt.hpp"
#include "core/model/job.hpp"

namespace rota::inline messages {

/// An explanation names at most this many jobs or tasks.
inline constexpr std::size_t most_blockers = 100;

/// Names a rule that keeps a task off a worker which would otherwise do.
struct Objection {
  std::string constraint;  ///< This is the rule, such as `--require zone=a`. It may be empty.
  std::string worker;
  bool is_shunned = false;  ///< The rule is another job's `--apart`.
  ROTA_FIELDS(constraint, worker, is_shunned)
};

/// Says why a child's task waits for the child's parent.
struct WaitForParent {
  ParentWait why = ParentWait::none;
  std::string path;  ///< This is the child's path.
  JobId job{};       ///< The child is this job of its parent.
  std::optional<Elasticity> elasticity;

  std::string cause;  ///< A client that can reach the parent puts here why that job waits.

  ROTA_FIELDS(why, path, job, elasticity, cause)
};

struct Explanation {
  Reason reason = Reason::none;  ///< With `none`, the task is starting or no longer waits.

  std::string worker;  ///< This worker is the closest to fitting the task.
  /// This is what is free on that worker. Under `no_worker_fits`, it is all that the worker has.
  Resources available;
  /// Each is `cpus`, `mem`, `gpus`, `disk` or the name of a count.
  std::vector<std::string> lacking;
  std::uint64_t workers_with_room = 0;
  std::vector<std::string> closed_workers;  ///< These are large enough, but take no tasks.
  /// This is the depth, under `queue_depth`.
  std::int64_t depth = 0;

  std::vector<JobRef> blocked_by;
  std::optional<WallTime> start;
  bool reserved = false;  ///< If this is false, `start` is an estimate.

  bool needs_own_limit = false;  ///< With a short enough time limit, the task could be backfilled.
  /// These are in the task's way, and have no time limit.
  std::vector<JobRef> without_limit;

  /// This worker is large enough, but it ends before the job's limit would.
  std::string ending_worker;

  std::string child;  ///< Under `children`, this is the path of the child that has the task.
  /// This is the task's id in that child.
  std::optional<JobRef> portion;

  Objection objection;

  /// The task waits for this, if Rota sizes the job or `rota retry` has changed the task.
  std::optional<Request> request;
  std::string rule;  ///< Under `order`, these are the plugin's own words for its rule.

  /// Tasks keep failing on these workers, or this task has failed there.
  std::vector<std::string> avoided_workers;
  bool is_disk_crowded = false;  ///< Other tasks' files fill the disk of `worker`.
  Shared<WaitForParent>
      parent;  ///< This is set under `parent`, and in a child with `ending_worker`.
  /// Under `no_worker_fits`, the task would fit if it were not for these children, which have no
  /// end.
  std::vector<JobId> lasting_children;
  Interruption interruption;  ///< This has ended the task's last attempt.

  ROTA_FIELDS(reason, worker, available, lacking, workers_with_room, closed_workers, depth,
              blocked_by, start, reserved, needs_own_limit, without_limit, ending_worker, child,
              portion, objection, request, rule, avoided_workers, is_disk_crowded, parent,
              lasting_children, interruption)
};

/// Asks why tasks wait. A whole array stands for its next task.
struct Explain {
  std::vector<JobRef> tasks;
  /// A brief answer leaves out the jobs in the way and the estimate, which cost the most.
  bool brief = false;
  /// This is a further page of one listing, so the forecast of the earlier pages will do for it.
  bool is_continued = false;
  ROTA_FIELDS(tasks, brief, is_continued)
};

/// Holds one explanation for each task that was asked about.
struct Explanations {
  std::vector<Explanation> list;
  ROTA_FIELDS(list)
};

/// The queue sends this to the policy, which answers with `TaskExplanations` after its next pass.
struct ExplainTasks {
  std::uint64_t number = 0;
  std::vector<TaskId> tasks;
  bool brief = false;
  bool is_continued = false;
  ROTA_FIELDS(number, tasks, brief, is_continued)
};

/// Tells the policy that nobody waits for the answer to that `ExplainTasks` any more.
struct DropQuestion {
  std::uint64_t number = 0;
  ROTA_FIELDS(number)
};

/// The policy knows neither indices nor the wall clock, so the queue completes the explanation from
/// the other members.
struct TaskExplanation {
  Explanation explanation;
  std::optional<TimePoint> start;
  std::vector<TaskId> running;
  std::vector<TaskId> running_without_limit;
  ROTA_FIELDS(explanation, start, running, running_without_limit)
};

struct TaskExplanations {
  std::uint64_t number = 0;
  std::vector<TaskExplanation> list;
  ROTA_FIELDS(number, list)
};

}  // namespace rota::inline messages
