// Messages between the queue, the policy and the resource actor. The three start an epoch together,
// and within it each one's messages reach another in order.
#pragma once

#include <variant>

#include "core/messages/resizing.hpp"
#include "core/model/attempt.hpp"
#include "core/model/job.hpp"
#include "core/model/settings.hpp"
#include "core/model/staging.hpp"
#include "core/model/task_set.hpp"
#include "core/model/worker_info.hpp"

namespace rota::inline messages {

/// Numbers the queue's offers and withdrawals, so that the others can say how much they have seen.
using Serial = std::uint64_t;

// From the queue.

/// Opens an epoch, with what the journal knows of the last one.
struct Begin {
  std::uint64_t epoch = 0;
  Settings settings;
  std::string folder;
  std::vector<WorkerInfo> workers;
  std::vector<Attempt> running;
  std::string path;
  std::optional<SetSlices> shape;
  TimePoint last_alive{};  ///< When the last epoch's scheduler is last known to have run.
  ROTA_FIELDS(epoch, settings, folder, workers, running, path, shape, last_alive)
};

/// To the policy: these tasks may start.
struct Ready {
  struct Job {
    JobId id{};
    std::int32_t priority = 0;
    TimePoint submitted{};
    Request request;
    bool may_succeed = true;  ///< Its tasks can be queued on a worker as successors.
    TaskSet tasks;
    Shared<Program> inputs;              ///< If it stages any: its options, and at first its table.
    std::vector<std::string> failed_on;  ///< Workers, the latest last. Only for a retry.
    ROTA_FIELDS(id, priority, submitted, request, may_succeed, tasks, inputs, failed_on)
  };
  Serial serial = 0;
  std::vector<Job> jobs;
  TimePoint since = never;  ///< When the queue sent it. `never` if nobody measures the delay.
  ROTA_FIELDS(serial, jobs, since)
};

/// To the policy, after any `Ready` that it speaks of: which jobs wait for which.
struct DependencyNews {
  struct Link {
    JobId prerequisite{};
    JobId dependant{};
    std::int32_t priority = 0;  ///< The dependant's, like `submitted`.
    TimePoint submitted{};
    ROTA_FIELDS(prerequisite, dependant, priority, submitted)
  };
  std::vector<Link> links;
  /// Attempts that have ended, and whose dependants have been offered if they can start.
  std::vector<AttemptId> reviewed;
  std::vector<JobId> finished;  ///< Prerequisites that have no task left.
  bool empty() const { return links.empty() && reviewed.empty() && finished.empty(); }
  ROTA_FIELDS(links, reviewed, finished)
};

/// To the resource actor: the same tasks, and how to run them.
struct Offer {
  struct Job {
    JobId id{};
    std::optional<Program> program;  ///< In a job's first offer, and when it has changed.
    TaskSet tasks;
    std::map<Position, std::uint32_t>
        numbers;  ///< Of the attempts that are not their task's first.
    ROTA_FIELDS(id, program, tasks, numbers)
  };
  Serial serial = 0;
  std::vector<Job> jobs;
  std::vector<JobId> retired;  ///< Finished: their programs are no longer needed.
  ROTA_FIELDS(serial, jobs, retired)
};

/// To both: these tasks may no longer start. The resource actor answers with `Withdrawn`.
struct Withdraw {
  Serial serial = 0;
  std::vector<std::pair<JobId, TaskSet>> tasks;
  bool stop = false;              ///< Also stop those that run.
  std::optional<Duration> limit;  ///< A new time limit for those that run.
  ROTA_FIELDS(serial, tasks, stop, limit)
};

/// The queue's answers to `Progress`.
struct Verdicts {
  std::vector<WorkerId> admitted;    ///< The registration is durable.
  std::vector<AttemptId> permitted;  ///< The attempt is durable, so it may launch.
  std::vector<AttemptId> discarded;  ///< The task does not await this attempt.
  std::vector<AttemptId> recorded;   ///< The result is durable.
  ROTA_FIELDS(admitted, permitted, discarded, recorded)
};

enum class StopMode : std::uint8_t { keep_running, drain, requeue };

/// Start nothing more; answer with `Halted` once the mode's work is done.
struct Halt {
  StopMode mode = StopMode::requeue;
  ROTA_FIELDS(mode)
};

// From the policy.

struct Proposal {
  struct Placement {
    AttemptId attempt{};
    TaskId task;
    std::vector<Part> parts;
    bool backfilled = false;
    bool successor = false;            ///< It waits on the worker for a task of its shape to end.
    std::optional<Footprint> granted;  ///< If the request leaves any of it to be guessed.
    ROTA_FIELDS(attempt, task, parts, backfilled, successor, granted)
  };
  Serial seen = 0;
  std::vector<Placement> placements;
  std::vector<WorkerId> recalls;    ///< Take back the successors that wait on these workers.
  std::uint64_t warnings_seen = 0;  ///< The `Changes::warnings` that the pass knew of.
  TimePoint since = never;          ///< When the oldest news that led to this pass was sent.
  ROTA_FIELDS(seen, placements, recalls, warnings_seen, since)
};

// From the resource actor to the policy.

struct WorkerChanged {
  WorkerId worker{};
  Resources capacity;
  bool open = false;  ///< It takes new tasks.
  std::string name;
  TimePoint ends = never;
  Labels labels;
  Taints taints;
  ROTA_FIELDS(worker, capacity, open, name, ends, labels, taints)
};

struct WorkerGone {
  WorkerId worker{};
  ROTA_FIELDS(worker)
};

/// An allocation that is news to the policy: a successor, a survivor, or one with a new limit.
struct Allocated {
  Attempt attempt;
  ROTA_FIELDS(attempt)
};

struct Freed {
  AttemptId attempt{};
  Duration ran{};
  bool has_failed = false;
  ROTA_FIELDS(attempt, ran, has_failed)
};

/// Stands in place of a job's id for what holds for all jobs.
inline constexpr JobId every_job{};

/// The workers on which a job's tasks keep failing. It replaces the last such list of that job.
struct Avoided {
  JobId job = every_job;
  std::vector<WorkerId> workers;
  std::vector<WorkerId> on_trial;  ///< These have failed too, but may now take one task.
  ROTA_FIELDS(job, workers, on_trial)
};

/// While a worker's disk is crowded, it takes no task that stages files.
struct DiskCrowded {
  WorkerId worker{};
  bool is_crowded = false;
  ROTA_FIELDS(worker, is_crowded)
};

/// What has changed in a worker's cache.
struct CacheNews {
  std::map<InputKey, std::int64_t> inputs;  ///< The size of each, or 0 if it has gone.
  std::int64_t bytes = 0;                   ///< Of the whole cache.
  bool is_all = false;                      ///< It replaces whatever was known.
  ROTA_FIELDS(inputs, bytes, is_all)
};

struct Cached {
  WorkerId worker{};
  CacheNews news;
  ROTA_FIELDS(worker, news)
};

enum class Refusal : std::uint8_t {
  not_ready,      ///< Withdrawn, or already allocated.
  stale,          ///< Planned from another version of the job.
  worker_closed,  ///< Gone, drained or unreachable.
  no_room,
  after_refusal,  ///< An earlier placement of its pass was refused.
  taken_back,     ///< A successor that did not start.
  constraint,
};

struct Refused {
  AttemptId attempt{};
  Refusal why = Refusal::not_ready;
  bool still_ready = false;
  ROTA_FIELDS(attempt, why, still_ready)
};

struct Changes {
  using Event = std::variant<WorkerChanged, WorkerGone, Allocated, Freed, Refused, Cached, Avoided,
                             DiskCrowded>;
  std::vector<Event> events;
  /// Counts the times so far that the policy was told to keep tasks off a worker.
  std::uint64_t warnings = 0;
  TimePoint since = never;  ///< When the first of the events happened.
  ROTA_FIELDS(events, warnings, since)
};

// From the resource actor to the queue.

/// A piece of what one rank of an attempt printed.
struct Chunk {
  AttemptId attempt{};
  TaskId task;
  WorkerId worker{};
  std::uint32_t rank = 0;
  std::uint64_t sequence = 0;  ///< From 1, over both streams.
  Stream stream = Stream::out;
  std::uint64_t offset = 0;  ///< In its stream.
  Shared<std::string> bytes;
  ROTA_FIELDS(attempt, task, worker, rank, sequence, stream, offset, bytes)
};

/// Its lists apply in the order in which they are declared.
struct Progress {
  struct Started {
    Attempt attempt;
    bool awaits_permit = false;
    ROTA_FIELDS(attempt, awaits_permit)
  };
  struct Ended {
    AttemptId attempt{};
    TaskId task;
    Result result;
    std::optional<WorkerId> failed_on;  ///< The worker of the rank that failed first.
    ROTA_FIELDS(attempt, task, result, failed_on)
  };
  std::vector<WorkerInfo> joined;
  std::vector<Started> started;
  std::vector<AllocationResized> regranted;
  std::vector<Chunk> output;
  std::vector<Ended> ended;
  std::vector<WorkerId> left;
  bool recovered = false;  ///< Every registered worker has reported or timed out.
  ROTA_FIELDS(joined, started, output, ended, left, recovered, regranted)
};

/// Every start that came before the withdrawal has been reported.
struct Withdrawn {
  Serial serial = 0;
  ROTA_FIELDS(serial)
};

struct Halted {
  ROTA_FIELDS()
};

}  // namespace rota::inline messages
