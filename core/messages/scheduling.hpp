// These messages go between the queue, the policy and the resource actor. The three start an epoch
// together. Within an epoch, the messages from one of them to another arrive in order.
#pragma once

#include <variant>

#include "core/messages/leasing.hpp"
#include "core/messages/resizing.hpp"
#include "core/messages/site.hpp"
#include "core/model/attempt.hpp"
#include "core/model/job.hpp"
#include "core/model/plugin_state.hpp"
#include "core/model/settings.hpp"
#include "core/model/staging.hpp"
#include "core/model/task_set.hpp"
#include "core/model/worker_info.hpp"

namespace rota::inline messages {

/// Numbers the queue's offers and withdrawals, so that the others can say how much they have seen.
using Serial = std::uint64_t;

// The queue sends these.

/// Opens an epoch, with what the journal knows of the last one.
struct Begin {
  std::uint64_t epoch = 0;
  Settings settings;
  Site site;
  std::vector<WorkerInfo> workers;
  std::vector<Attempt> running;
  TimePoint last_alive{};  ///< The last epoch's scheduler is known to have run until then.
  /// A task on another machine reaches the instance with each of these paths by that key.
  std::map<std::string, std::string> task_keys;
  PluginStates plugin_states;

  ROTA_FIELDS(epoch, settings, site, workers, running, last_alive, task_keys, plugin_states)
};

/// Tells the policy that these tasks may start.
struct Ready {
  struct Job {
    JobId id{};
    std::int32_t priority = 0;
    TimePoint submitted{};
    Request request;
    bool may_be_successor = true;  ///< The job's tasks can be queued on a worker as successors.
    TaskSet tasks;
    /// If the job stages inputs, this has its options, and in the first offer its table.
    Shared<Program> inputs;
    /// A retried task has failed on these workers. The latest is last.
    std::vector<std::string> failed_on;
    SharedFacts facts;
    bool is_resized = false;  ///< These tasks have another request than their job has.
    ROTA_FIELDS(id, priority, submitted, request, may_be_successor, tasks, inputs, failed_on, facts,
                is_resized)
  };
  Serial serial = 0;
  std::vector<Job> jobs;
  /// The queue sent the message then. It is `never` if nobody measures the delay.
  TimePoint since = never;
  ROTA_FIELDS(serial, jobs, since)
};

/// Tells the policy which jobs wait for which. It follows any `Ready` for the jobs that it names.
struct DependencyNews {
  struct Link {
    JobId prerequisite{};
    JobId dependant{};
    std::int32_t priority = 0;  ///< This and `submitted` are the dependant's.
    TimePoint submitted{};
    ROTA_FIELDS(prerequisite, dependant, priority, submitted)
  };
  std::vector<Link> links;
  /// These attempts have ended, and their dependants have been offered if they can start.
  std::vector<AttemptId> reviewed;
  std::vector<JobId> finished;  ///< These prerequisites have no task left.
  bool empty() const { return links.empty() && reviewed.empty() && finished.empty(); }
  ROTA_FIELDS(links, reviewed, finished)
};

/// Tells the resource actor of the same tasks as `Ready`, and how to run them.
struct Offer {
  struct Job {
    JobId id{};
    /// This is set in a job's first offer, and when it has changed.
    std::optional<Program> program;
    TaskSet tasks;
    /// This has the number of the next attempt, for each task where that is not 1.
    std::map<Position, std::uint32_t> numbers;
    SharedFacts facts;  ///< These come with the program.
    ROTA_FIELDS(id, program, tasks, numbers, facts)
  };
  Serial serial = 0;
  std::vector<Job> jobs;
  /// These jobs have finished, so their programs are no longer needed.
  std::vector<JobId> retired;
  ROTA_FIELDS(serial, jobs, retired)
};

/// Says when a task that is requeued runs again.
enum class Requeue : std::uint8_t {
  /// The task gets its warning signal first. If it has ended by itself meanwhile, that counts.
  if_stopped,
  /// The task gets no warning, and runs again however it ends. A script that requeues itself may
  /// exit, or reach its limit, before the order to stop it arrives.
  always,
};

/// Says what becomes of the withdrawn tasks that already run. By default they just go on.
struct RunningChange {
  bool stop = false;
  std::optional<Duration> limit;
  std::optional<std::int32_t> priority;
  std::optional<Requeue> requeue;
  std::optional<Signal> signal;
  ROTA_FIELDS(stop, limit, priority, requeue, signal)
};

/// Tells the policy and the resource actor that these tasks may no longer start. The resource actor
/// answers with `Withdrawn`.
struct Withdraw {
  Serial serial = 0;
  std::vector<std::pair<JobId, TaskSet>> tasks;
  RunningChange running;
  ROTA_FIELDS(serial, tasks, running)
};

/// Holds the queue's answers to `Progress`.
struct Verdicts {
  std::vector<WorkerId> admitted;  ///< The registrations of these workers are durable.
  /// These attempts are durable, so they may launch.
  std::vector<AttemptId> permitted;
  std::vector<AttemptId> discarded;  ///< The tasks of these attempts do not await them.
  /// The results of these attempts are durable.
  std::vector<AttemptId> recorded;
  ROTA_FIELDS(admitted, permitted, discarded, recorded)
};

enum class StopMode : std::uint8_t { keep_running, drain, requeue };

/// Tells an actor to start nothing more. The resource actor answers with `Halted` once it has done
/// what the mode asks.
struct Halt {
  StopMode mode = StopMode::requeue;
  ROTA_FIELDS(mode)
};

// The policy sends this to the resource actor.

struct Proposal {
  struct Placement {
    AttemptId attempt{};
    TaskId task;
    std::vector<Part> parts;
    bool backfilled = false;
    /// The task is queued on the worker until it can follow one that ends.
    bool successor = false;
    /// This is set if the request leaves an amount to be guessed.
    std::optional<Footprint> granted;
    bool has_headroom = false;  ///< Headroom is to be kept for this successor.
    ROTA_FIELDS(attempt, task, parts, backfilled, successor, granted, has_headroom)
  };
  /// Asks for running tasks to be stopped, so that a task of `job` can start on those workers.
  struct Preemption {
    JobId job{};
    std::vector<WorkerId> workers;
    std::vector<Resources> free;  ///< The policy believes this to be free on each of the workers.
    std::vector<AttemptId> victims;
    Position task = 0;  ///< This one of the job's tasks has the request that needs the room.
    ROTA_FIELDS(job, workers, free, victims, task)
  };
  Serial seen = 0;
  std::vector<Placement> placements;
  std::vector<WorkerId> recalls;  ///< These workers are to give back their queued successors.
  /// The pass knew of this value of `Changes::warnings`.
  std::uint64_t warnings_seen = 0;
  TimePoint since = never;    ///< The oldest news that led to this pass was sent then.
  std::uint64_t receipt = 0;  ///< The pass has seen the `Changes` that asked for this receipt.

  std::vector<Preemption> preemptions;  ///< These apply after the placements.

  bool empty() const {
    return placements.empty() && recalls.empty() && preemptions.empty() && receipt == 0;
  }
  ROTA_FIELDS(seen, placements, recalls, warnings_seen, since, receipt, preemptions)
};

// The resource actor sends these to the policy.

struct WorkerChanged {
  WorkerId worker{};
  Resources capacity;
  bool open = false;  ///< The worker takes new tasks.
  std::string name;
  TimePoint ends = never;
  Labels labels;
  Taints taints;
  DeviceIds gpus;  ///< A slice has these GPUs. For any other worker the list is empty.
  ROTA_FIELDS(worker, capacity, open, name, ends, labels, taints, gpus)
};

struct WorkerGone {
  WorkerId worker{};
  ROTA_FIELDS(worker)
};

/// Describes an allocation that is news to the policy: a successor that has started, an attempt
/// from an earlier epoch, or an attempt with a new limit or priority.
struct Allocated {
  Attempt attempt;
  ROTA_FIELDS(attempt)
};

struct Freed {
  AttemptId attempt{};
  Duration ran{};
  bool has_failed = false;
  /// This is unset while the task's outputs are still being sent. `Concluded` then follows.
  std::optional<Ending> ending;
  /// This end may make another task of the job ready. The queue will say when it has `reviewed` it.
  bool keeps_turn = false;
  ROTA_FIELDS(attempt, ran, has_failed, ending, keeps_turn)
};

/// Says how an attempt has ended, after its room has been freed.
struct Concluded {
  AttemptId attempt{};
  Ending ending = Ending::completed;
  ROTA_FIELDS(attempt, ending)
};

/// Says that a preemptible attempt has been told to stop, for whatever cause.
struct Stopping {
  AttemptId attempt{};
  ROTA_FIELDS(attempt)
};

/// Says that a preemption has failed its checks, so that these attempts go on.
struct Spared {
  JobId job{};
  std::vector<AttemptId> victims;
  ROTA_FIELDS(job, victims)
};

/// This id stands for all jobs.
inline constexpr JobId every_job{};

/// Lists the workers on which a job's tasks keep failing. It replaces the last such list of that
/// job.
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

/// Says what has changed in a worker's cache.
struct CacheNews {
  /// This has the size of each input, or 0 if the input has gone.
  std::map<InputKey, std::int64_t> inputs;
  std::int64_t bytes = 0;  ///< This is the size of the whole cache.
  /// The news replaces whatever was known.
  bool is_all = false;
  ROTA_FIELDS(inputs, bytes, is_all)
};

struct Cached {
  WorkerId worker{};
  CacheNews news;
  ROTA_FIELDS(worker, news)
};

enum class Refusal : std::uint8_t {
  not_ready,  ///< The task has been withdrawn, or is already allocated.
  /// The placement was planned from another version of the job.
  stale,
  worker_closed,  ///< The worker is gone, drained or unreachable.
  no_room,
  after_refusal,  ///< An earlier placement of the same pass was refused.
  /// The task was a successor, and did not start.
  taken_back,
  constraint,
};

struct Refused {
  AttemptId attempt{};
  Refusal why = Refusal::not_ready;
  bool still_ready = false;
  ROTA_FIELDS(attempt, why, still_ready)
};

/// Replaces the requests for leases that the policy is to place as jobs.
struct LeaseRequests {
  std::vector<JobId> withdrawn;
  std::vector<Ready::Job> added;

  ROTA_FIELDS(withdrawn, added)
};

struct Changes {
  using Event = std::variant<WorkerChanged, WorkerGone, Allocated, Freed, Refused, Cached, Avoided,
                             DiskCrowded, LeaseRequests, Concluded, Spared, Stopping>;
  std::vector<Event> events;
  /// This counts the times so far that the policy was told to keep tasks off a worker.
  std::uint64_t warnings = 0;
  TimePoint since = never;  ///< The first of the events happened then.
  /// Unless this is 0, the policy must repeat it in a `Proposal` after its next pass.
  std::uint64_t receipt = 0;

  /// While an elastic child must give back what its tasks free, no successor may take that room.
  bool is_yielding = false;

  ROTA_FIELDS(events, warnings, since, receipt, is_yielding)
};

// The resource actor sends these to the queue.

/// Holds a piece of what one rank of an attempt has printed.
struct Chunk {
  AttemptId attempt{};
  TaskId task;
  WorkerId worker{};
  std::uint32_t rank = 0;
  std::uint64_t sequence = 0;  ///< This counts from 1, over both streams.
  Stream stream = Stream::out;
  std::uint64_t offset = 0;  ///< This is the chunk's place in its own stream.
  Shared<std::string> bytes;
  ROTA_FIELDS(attempt, task, worker, rank, sequence, stream, offset, bytes)
};

/// Tells the queue what has happened on the workers. The lists apply in the order in which they are
/// declared.
struct Progress {
  struct Started {
    Attempt attempt;
    bool awaits_permit = false;
    std::vector<TaskId> preempted;  ///< These tasks were stopped to make room for it.
    ROTA_FIELDS(attempt, awaits_permit, preempted)
  };
  struct Ended {
    AttemptId attempt{};
    TaskId task;
    Result result;
    std::optional<WorkerId> failed_on;  ///< This is the worker of the rank that failed first.
    /// The attempt really began then, if the start that the journal had was by another clock.
    std::optional<TimePoint> true_start;
    bool keeps_turn = false;  ///< This is as in `Freed`.
    ROTA_FIELDS(attempt, task, result, failed_on, true_start, keeps_turn)
  };
  std::vector<WorkerInfo> joined;
  std::vector<Started> started;
  std::vector<AllocationResized> resized;
  std::vector<Chunk> output;
  std::vector<Ended> ended;
  std::vector<WorkerId> left;
  std::vector<WorkerId> lost;  ///< These are those of `left` that went without a word.
  bool recovered = false;      ///< Every registered worker has reported or timed out.
  /// This is set when it has changed, and lists the elastic children that have leases or may get
  /// some.
  std::optional<std::vector<JobId>> borrowers;
  std::optional<ParentWait> parent_wait;  ///< In a child, this is set when it has changed.

  ROTA_FIELDS(joined, started, output, ended, left, lost, recovered, resized, borrowers,
              parent_wait)
};

/// Says that every start that came before the withdrawal has been reported, but for those of the
/// `unsettled` tasks. The message is repeated whenever that list gets shorter.
struct Withdrawn {
  Serial serial = 0;
  /// These tasks were to stop while queued on a worker that has been silent since.
  std::vector<TaskId> unsettled;
  ROTA_FIELDS(serial, unsettled)
};

struct Halted {
  ROTA_FIELDS()
};

}  // namespace rota::inline messages
