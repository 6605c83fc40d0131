// These are the requests of clients about jobs and the instance, and their replies.
// request_table.hpp pairs them.
#pragma once

#include <map>

#include "core/messages/scheduling.hpp"
#include "core/model/group_use.hpp"
#include "core/model/targets.hpp"

namespace rota::inline messages {

struct Failure {
  std::string message;
  bool bad_input = false;
  ROTA_FIELDS(message, bad_input)
};

/// Names the jobs from `first` to `last`, or some tasks of `first`.
struct Target {
  JobId first{};
  JobId last{};
  std::optional<std::uint32_t> index;
  std::optional<TaskSet> positions;  ///< A target has at most one of this and `index`.

  static Target of(const JobRef& ref) { return {ref.job, ref.job, ref.index}; }
  bool names_whole_jobs() const { return !index && !positions; }
  /// Returns the tasks that it names of a job with those indices, or nothing if there are none.
  std::optional<TaskSet> tasks(const Indices& indices) const {
    if (!positions) return tasks_of({first, index}, indices);
    auto present = *positions & TaskSet{0, indices.tasks()};
    return present.empty() ? std::nullopt : std::optional{std::move(present)};
  }

  ROTA_FIELDS(first, last, index, positions)
};

// These requests change jobs.

struct NewJob {
  std::string name;
  Program program;
  ROTA_FIELDS(name, program)
};

struct Submit {
  /// The token is random, or empty in a replay. The queue answers a submission with a known token,
  /// and does not make its jobs again.
  std::string token;
  bool repeat = false;  ///< The instance may have received this request before.
  bool must_fit = false;
  std::vector<NewJob> jobs;
  ROTA_FIELDS(token, repeat, must_fit, jobs)
};

struct Submitted {
  JobId first{};  ///< The ids of the other jobs follow without gaps.
  std::vector<std::string> warnings;
  ROTA_FIELDS(first, warnings)
};

enum class Verb : std::uint8_t { cancel, hold, release, retry, update, requeue, signal };

struct Control {
  Verb verb = Verb::cancel;
  std::vector<JobRef> jobs;
  /// Unless this is empty, only the tasks in these states are changed.
  std::vector<State> states;
  // An update gives the next three to a whole job. A retry has `changes` instead.
  std::optional<Duration> limit;
  std::optional<std::int64_t> mem_bytes;
  std::optional<std::int32_t> priority;
  /// A parent sets this to `fail_fast` when it passes such a cancellation on to a child.
  Reason cancel_reason = Reason::user;
  Signal signal;
  bool only_waiting = false;  ///< A cancellation leaves the tasks that have started.
  Requeue requeue = Requeue::if_stopped;
  std::optional<Duration> start_in;  ///< The waiting tasks may start once this has passed.
  std::optional<std::uint32_t> max_running;
  std::optional<std::string> comment;                ///< Only a Slurm job has one.
  std::vector<std::pair<JobId, TaskSet>> task_sets;  ///< These are named beside `jobs`.
  TaskChanges changes;                               ///< The tasks that are retried get these.
  /// A filter has chosen the jobs, so one that the verb does not apply to is passed over.
  bool is_filtered = false;

  /// Returns all that `jobs` and `task_sets` name.
  std::vector<Target> targets() const {
    std::vector<Target> all;
    all.reserve(jobs.size() + task_sets.size());
    for (const auto& ref : jobs) all.push_back(Target::of(ref));
    for (const auto& [job, tasks] : task_sets) all.push_back({job, job, std::nullopt, tasks});
    return all;
  }

  static constexpr std::int32_t highest_signal = 64;
  ROTA_FIELDS(verb, jobs, states, limit, mem_bytes, priority, cancel_reason, signal, only_waiting,
              requeue, start_in, max_running, comment, task_sets, changes, is_filtered)
};

struct Done {
  std::int64_t tasks = 0;  ///< The request has changed this many tasks.
  std::vector<std::string> warnings;
  ROTA_FIELDS(tasks, warnings)
};

/// Removes ended jobs, a page at a time. It removes the named jobs, or else all that the other
/// members allow.
struct Purge {
  std::vector<JobId> jobs;
  std::optional<WallTime> ended_before;
  std::int64_t keep = 0;  ///< This many of the newest jobs stay.
  bool output_only = false;
  bool dry_run = false;
  JobId from{};
  bool force = false;  ///< A child goes even if its queue has unfinished tasks.
  ROTA_FIELDS(jobs, ended_before, keep, output_only, dry_run, from, force)
};

struct Purged {
  std::int64_t jobs = 0;
  std::int64_t tasks = 0;
  std::int64_t kept = 0;  ///< This many jobs stay because they are still needed.
  std::optional<JobId> more;
  /// This counts the unfinished tasks of each child that stays for their sake.
  std::map<JobId, std::int64_t> kept_children;

  ROTA_FIELDS(jobs, tasks, kept, more, kept_children)
};

/// The answer comes once the journal has given back the room of all that was purged.
struct AwaitCleanup {
  ROTA_FIELDS()
};

// These requests concern the instance and its workers.

struct GetStatus {
  bool with_unfinished = false;
  bool with_gone_workers = false;
  ROTA_FIELDS(with_unfinished, with_gone_workers)
};

struct Status {
  Site site;
  Settings settings;
  std::string phase;
  Counts tasks;
  std::uint64_t workers = 0;
  std::vector<Target> unfinished;
  std::uint64_t refused = 0;  ///< This counts the plugin's impossible proposals.
  /// This counts the malformed, oversize and misplaced messages.
  std::uint64_t dropped = 0;
  std::string storage_problem;
  Counts in_portions;  ///< These are the tasks of portions, which `tasks` includes.
  std::vector<WorkerNote> gone_workers;
  std::string state_warning;       ///< This says what has gone wrong with the plugin's state.
  bool expects_run_times = false;  ///< The plugin can answer `Expect`.
  ROTA_FIELDS(site, settings, phase, tasks, workers, unfinished, refused, dropped, storage_problem,
              in_portions, gone_workers, state_warning, expects_run_times)
};

struct GetGroups {
  ROTA_FIELDS()
};

/// Describes each group that has ever run a task, or has one waiting.
struct Groups {
  struct Present {
    Amounts held;
    std::int64_t running = 0;
    std::int64_t waiting = 0;
    ROTA_FIELDS(held, running, waiting)
  };
  UseByGroup use;  ///< This includes the attempts that still run, and the jobs that were purged.
  std::map<std::string, Present> present;
  ROTA_FIELDS(use, present)
};

/// Stops the instance, which answers just before it exits.
struct Stop {
  StopMode mode = StopMode::requeue;
  bool when_empty = false;  ///< The instance stops only once no task is unfinished.
  /// A child answers, but then waits for its parent to end it.
  bool stays = false;
  ROTA_FIELDS(mode, when_empty, stays)
};

struct SetDrained {
  std::vector<std::string> names;
  bool drained = false;
  std::string reason;
  bool outlasts_worker = true;  ///< A later worker of the same name is drained too.

  ROTA_FIELDS(names, drained, reason, outlasts_worker)
};

/// Takes workers that have gone off the list, and forgets their drains.
struct RemoveWorkers {
  std::vector<std::string> names;

  ROTA_FIELDS(names)
};

struct ListWorkers {
  bool only_failing = false;
  ROTA_FIELDS(only_failing)
};

/// Describes a worker on which tasks keep failing while they do well elsewhere.
struct WorkerFailures {
  std::vector<JobId> jobs;  ///< These are the first few jobs whose tasks failed.
  /// If this is false, the worker still takes the tasks of other jobs.
  bool is_for_every_job = false;
  std::int64_t tasks = 0;  ///< This many tasks have failed in a row.
  ROTA_FIELDS(jobs, is_for_every_job, tasks)
};

struct WorkerList {
  struct Row {
    WorkerInfo info;
    std::string state;
    Resources allocated;
    std::uint64_t tasks = 0;
    Duration idle{};  ///< The worker has had no task for this long.
    std::int64_t cache_bytes = 0;
    std::optional<WorkerFailures> failures;
    /// This is `info.ends` on the wall clock. A client does not share the instance's steady clock.
    std::optional<WallTime> ends;
    Resources leased;  ///< Children hold this much of `allocated`.
    ROTA_FIELDS(info, state, allocated, tasks, idle, cache_bytes, failures, ends, leased)
  };
  std::vector<Row> rows;
  /// A child is to have this many workers, which for an elastic one is 0. It is unset until the
  /// parent has said so.
  std::optional<std::uint32_t> due;
  ROTA_FIELDS(rows, due)
};

struct GetDemand {
  ROTA_FIELDS()
};

/// Counts the tasks that wait only for a place, by their request.
struct Demand {
  std::vector<std::pair<Request, std::int64_t>> groups;
  ROTA_FIELDS(groups)
};

// These requests read the journal.

/// The answer comes when the targets have ended, or after `patience`.
struct Wait {
  std::vector<Target> targets;
  Duration patience{};
  ROTA_FIELDS(targets, patience)
};

struct Tally {
  Counts tasks;
  ROTA_FIELDS(tasks)
};

struct ListUnreported {
  ROTA_FIELDS()
};

/// Lists the jobs with a task that has ended badly, where no client has told the user so.
struct Unreported {
  std::vector<Target> jobs;
  ROTA_FIELDS(jobs)
};

/// Says that the user has been told how these jobs have ended. The journal stores it as a record
/// too.
struct Reported {
  std::vector<Target> targets;
  ROTA_FIELDS(targets)
};

struct AttemptRow {
  AttemptId id{};
  std::uint32_t number = 0;
  Request request;  ///< The job's own request may have changed since this attempt.
  std::vector<std::string> workers;
  std::vector<Part> parts;
  WallTime start{};
  bool backfilled = false;
  std::optional<RecordedResult> result;
  /// This is the path of the descendant that ran the attempt. It is empty if this instance did.
  std::string instance;
  std::vector<JobRef> preempted;  ///< These tasks were stopped to make room for the attempt.
  ROTA_FIELDS(id, number, request, workers, parts, start, backfilled, result, instance, preempted)
};

/// Names the task whose end has broken a dependency, however many jobs lie between.
struct BrokenBy {
  JobRef task;
  State state = State::failed;
  ROTA_FIELDS(task, state)
};

/// Describes one task, or a whole array if the listing is folded.
struct TaskRow {
  JobRef id;
  std::string name;
  Shared<JobOptions> options;
  WallTime submitted{};
  std::optional<JobCounts> folded;
  Shared<Table> row;
  State state = State::pending;
  Reason reason = Reason::none;
  std::optional<WallTime> end;
  std::vector<AttemptRow> attempts;
  Words command;  ///< This is set only if `ListTasks::commands` asks for it.
  /// The row also stands for so many of the job's next tasks. See `ListTasks::joins_unstarted`.
  std::uint32_t followers = 0;
  SweepTimes times;                   ///< Only a folded row has these.
  std::optional<BrokenBy> broken_by;  ///< It is set if a dependency has cancelled the task.
  ROTA_FIELDS(id, name, options, submitted, folded, row, state, reason, end, attempts, command,
              followers, times, broken_by)
};

struct ListTasks {
  /// Says where a listing goes on.
  struct Cursor {
    std::uint64_t target = 0;
    TaskId task;
    ROTA_FIELDS(target, task)
  };
  std::vector<Target> targets;  ///< An empty list stands for every job.
  std::vector<State> states;
  bool fold = false;
  bool commands = false;
  std::uint32_t most = 5000;
  Cursor from;
  WallTime since{};  ///< The listing leaves out the tasks that ended before this time.
  bool portions = true;
  std::vector<std::string> names;  ///< Unless this is empty, only jobs of these names are listed.
  /// Neighbouring tasks that have never started, and wait in the same way, share one row.
  bool joins_unstarted = false;
  // Unless one of the next four is empty, only the jobs that match it are listed.
  std::vector<std::string> name_patterns;
  std::vector<std::string> groups;
  std::string submitter;
  WallTime submitted_since{};
  bool newest_first = false;  ///< The jobs come from the last id down. There must be no targets.
  bool result_files = false;  ///< The last attempt of each task comes with its result file.
  ROTA_FIELDS(targets, states, fold, commands, most, from, since, portions, names, joins_unstarted,
              name_patterns, groups, submitter, submitted_since, newest_first, result_files)
};

struct TaskList {
  std::vector<TaskRow> rows;
  std::optional<ListTasks::Cursor> more;
  ROTA_FIELDS(rows, more)
};

struct ReadOutput {
  /// Says how much of one task's output the reader has had.
  struct Place {
    Position task = 0;
    AttemptId attempt{};
    std::int64_t chunk = 0;  ///< The reader has had that attempt's output up to this chunk.
    StreamBytes bytes{};

    bool operator==(const Place&) const = default;
    ROTA_FIELDS(task, attempt, chunk, bytes)
  };
  /// Says how much the reader has had. The client keeps it, so reading outlasts a restart.
  struct Cursor {
    std::optional<TaskSet> remaining;  ///< If it is unset, all the job's tasks remain.
    /// These tasks have been partly read. Only with `interleaves` can there be several.
    std::vector<Place> begun;
    Position next_task = 0;  ///< With `interleaves`, the round of the tasks goes on here.

    bool operator==(const Cursor&) const = default;
    ROTA_FIELDS(remaining, begun, next_task)
  };
  /// Asks for little more than the end of each task's output. The reader cuts that to size.
  struct Tail {
    std::uint32_t lines = 0;
    std::uint64_t most_bytes = UINT64_MAX;
    ROTA_FIELDS(lines, most_bytes)
  };

  JobRef job;
  std::array<bool, 2> streams{true, true};
  std::optional<std::uint32_t> attempt;  ///< If this is unset, the latest attempt is read.
  /// The journal waits for more output, until the tasks have ended.
  bool follow = false;
  bool whole = false;  ///< A task's output comes only once the task has ended.
  bool unordered = false;
  bool owner = false;  ///< The reader is the `rota run` for which output past the limit is kept.
  Cursor from;
  /// The last page had this count. A reader that follows is told when it changes.
  std::int64_t unfinished = 0;
  bool interleaves = false;  ///< A follower gets every running task's output as it comes.
  bool closes_all = false;   ///< Each task that has run gets a `Close`.
  std::optional<Tail> tail;
  ROTA_FIELDS(job, streams, attempt, follow, whole, unordered, owner, from, unfinished, interleaves,
              closes_all, tail)
};

struct OutputPage {
  struct Text {
    Stream stream = Stream::out;
    std::string bytes;
    std::optional<std::uint32_t> index;  ///< The task of this index has printed the text.
    ROTA_FIELDS(stream, bytes, index)
  };
  /// With `interleaves`, this says that a task whose output goes to files has started.
  struct Open {
    TaskRow task;
    ROTA_FIELDS(task)
  };
  /// Says that what follows is from a later attempt.
  struct Restart {
    JobRef task;
    std::uint32_t attempt = 0;
    ROTA_FIELDS(task, attempt)
  };
  /// Says that a task's output is over. In a sweep, it comes only for a task about which there is
  /// more to say.
  struct Close {
    TaskRow task;
    std::uint64_t cut_bytes = 0;
    ROTA_FIELDS(task, cut_bytes)
  };
  std::vector<std::variant<Text, Restart, Close, Open>> pieces;
  ReadOutput::Cursor next;
  Counts tasks;
  std::uint64_t left_out_bytes = 0;  ///< The page passes over this much of an unwanted stream.
  bool is_caught_up = false;         ///< The reader has now had all that there is so far.
  ROTA_FIELDS(pieces, next, tasks, left_out_bytes, is_caught_up)
};

}  // namespace rota::inline messages
