// Why tasks wait: a client asks the queue, which asks the policy about those that are ready.
#pragma once

#include "core/model/attempt.hpp"
#include "core/model/job.hpp"

namespace rota::inline messages {

/// An explanation names at most this many jobs or tasks.
inline constexpr std::size_t most_blockers = 100;

struct Explanation {
  Reason reason = Reason::none;  ///< `none`: it is starting, or no longer waits.

  std::string worker;                ///< The one closest to fitting it.
  Resources available;               ///< What is free there; under `no_worker_fits`, all of it.
  std::vector<std::string> lacking;  ///< `cpus`, `mem`, `gpus`, `disk` or a named count.
  std::uint64_t workers_with_room = 0;
  std::vector<std::string> closed_workers;  ///< Large enough, but they take no tasks.
  std::int64_t depth = 0;                   ///< Under `queue_depth`.

  std::vector<JobRef> blocked_by;
  std::optional<TimePoint> start;
  bool reserved = false;  ///< Otherwise `start` is an estimate.

  bool needs_own_limit = false;       ///< With a short enough time limit, it could be backfilled.
  std::vector<JobRef> without_limit;  ///< In its way for as long as they like.

  std::string ending_worker;  ///< Large enough, but it ends before the job's limit would.

  std::string child;              ///< Under `children`: the path of the one that has the task...
  std::optional<JobRef> portion;  ///< ...and its id there.

  /// What keeps it off a worker that would otherwise do, such as `--require zone=a`.
  std::string constraint;
  std::string barred_worker;
  bool is_shunned = false;  ///< That is another job's `--apart`.

  std::optional<Request> request;  ///< If Rota sizes the job: the least that it waits for.
  std::string rule;                ///< Under `order`: the plugin's own words for it.

  std::vector<std::string> avoided_workers;  ///< Tasks keep failing there, or this one has failed.
  bool is_disk_crowded = false;              ///< Other tasks' files fill the disk of `worker`.

  ROTA_FIELDS(reason, worker, available, lacking, workers_with_room, closed_workers, depth,
              blocked_by, start, reserved, needs_own_limit, without_limit, ending_worker, child,
              portion, constraint, barred_worker, is_shunned, request, rule, avoided_workers,
              is_disk_crowded)
};

/// A whole array stands for its next task.
struct Explain {
  std::vector<JobRef> tasks;
  bool brief = false;  ///< Without the jobs in the way or an estimate, which cost the most.
  ROTA_FIELDS(tasks, brief)
};

/// One for each task that was asked about.
struct Explanations {
  std::vector<Explanation> list;
  ROTA_FIELDS(list)
};

/// From the queue to the policy, which answers with `TaskExplanations` after its next pass.
struct ExplainTasks {
  std::uint64_t number = 0;
  std::vector<TaskId> tasks;
  bool brief = false;
  ROTA_FIELDS(number, tasks, brief)
};

/// The policy knows positions, not indices, so the queue adds running tasks to the explanation.
struct TaskExplanation {
  Explanation explanation;
  std::vector<TaskId> running;
  std::vector<TaskId> running_without_limit;
  ROTA_FIELDS(explanation, running, running_without_limit)
};

struct TaskExplanations {
  std::uint64_t number = 0;
  std::vector<TaskExplanation> list;
  ROTA_FIELDS(number, list)
};

}  // namespace rota::inline messages
