// What clients ask, each with its reply. Any request may be answered with a `Failure` instead.
#pragma once

#include "core/messages/scheduling.hpp"

namespace rota::inline messages {

struct Failure {
  std::string message;
  bool bad_input = false;
  ROTA_FIELDS(message, bad_input)
};

/// The jobs from `first` to `last`, or one task of `first`.
struct Target {
  JobId first{};
  JobId last{};
  std::optional<std::uint32_t> index;

  static Target of(const JobRef& ref) { return {ref.job, ref.job, ref.index}; }
  ROTA_FIELDS(first, last, index)
};

// Changing jobs.

struct NewJob {
  std::string name;
  Program program;
  ROTA_FIELDS(name, program)
};

struct Submit {
  std::string token;    ///< Random, or empty in a replay. A submission with a known token is
                        ///< answered, not made again.
  bool repeat = false;  ///< It may have been received before.
  bool must_fit = false;
  std::vector<NewJob> jobs;
  ROTA_FIELDS(token, repeat, must_fit, jobs)
};

struct Submitted {
  JobId first{};  ///< The rest follow without gaps.
  std::vector<std::string> warnings;
  ROTA_FIELDS(first, warnings)
};

enum class Verb : std::uint8_t { cancel, hold, release, retry, update };

struct Control {
  Verb verb = Verb::cancel;
  std::vector<JobRef> jobs;
  std::vector<State> states;  ///< To retry; empty for all that did not complete.
  std::optional<Duration> limit;
  std::optional<std::int64_t> mem_bytes;
  std::optional<std::int32_t> priority;
  ROTA_FIELDS(verb, jobs, states, limit, mem_bytes, priority)
};

struct Done {
  std::int64_t tasks = 0;  ///< How many it changed.
  std::vector<std::string> warnings;
  ROTA_FIELDS(tasks, warnings)
};

/// Removes ended jobs, a page at a time: those named, or else all that the other members allow.
struct Purge {
  std::vector<JobId> jobs;
  std::optional<TimePoint> ended_before;
  std::int64_t keep = 0;  ///< The newest so many stay.
  bool output_only = false;
  bool dry_run = false;
  JobId from{};
  ROTA_FIELDS(jobs, ended_before, keep, output_only, dry_run, from)
};

struct Purged {
  std::int64_t jobs = 0;
  std::int64_t tasks = 0;
  std::int64_t kept = 0;  ///< Jobs that are still needed.
  std::optional<JobId> more;
  ROTA_FIELDS(jobs, tasks, kept, more)
};

// The instance and its workers.

struct GetStatus {
  bool with_unfinished = false;
  ROTA_FIELDS(with_unfinished)
};

/// What the queue's process knows of itself.
struct Site {
  std::string folder;
  std::string host;
  std::int32_t pid = 0;
  std::string listen;
  bool split = false;
  std::string metrics;
  std::string path = "/";
  std::optional<Request> slice;  ///< A child's job.
  std::uint32_t attempt = 0;     ///< Of that job.
  ROTA_FIELDS(folder, host, pid, listen, split, metrics, path, slice, attempt)
};

struct Status {
  Site site;
  Settings settings;
  std::string phase;
  Counts tasks;
  std::uint64_t workers = 0;
  std::vector<Target> unfinished;
  std::uint64_t refused = 0;  ///< The plugin's impossible proposals.
  std::uint64_t dropped = 0;  ///< Malformed, oversize or misplaced messages.
  std::string storage_problem;
  Counts borrowed;  ///< Among `tasks`, those of portions.
  ROTA_FIELDS(site, settings, phase, tasks, workers, unfinished, refused, dropped, storage_problem,
              borrowed)
};

/// Answered with `Done` just before the instance exits.
struct Stop {
  StopMode mode = StopMode::requeue;
  bool when_empty = false;  ///< Only once no task is unfinished.
  bool stays = false;       ///< It is answered, but the instance waits for its parent to stop it.
  ROTA_FIELDS(mode, when_empty, stays)
};

struct SetDrained {
  std::vector<std::string> names;
  bool drained = false;
  ROTA_FIELDS(names, drained)
};

struct ListWorkers {
  bool only_failing = false;
  ROTA_FIELDS(only_failing)
};

/// What is known of a worker on which tasks keep failing while they do well elsewhere.
struct WorkerFailures {
  std::vector<JobId> jobs;        ///< The first few whose tasks failed.
  bool is_for_every_job = false;  ///< Otherwise the worker still takes the tasks of other jobs.
  std::int64_t tasks = 0;         ///< That have failed in a row.
  ROTA_FIELDS(jobs, is_for_every_job, tasks)
};

struct WorkerList {
  struct Row {
    WorkerInfo info;
    std::string state;
    Resources allocated;
    std::uint64_t tasks = 0;
    Duration idle{};  ///< Since it last had a task.
    std::int64_t cache_bytes = 0;
    std::optional<WorkerFailures> failures;
    ROTA_FIELDS(info, state, allocated, tasks, idle, cache_bytes, failures)
  };
  std::vector<Row> rows;
  std::optional<std::uint32_t> due;  ///< How many a child is to have, if it has been resized.
  ROTA_FIELDS(rows, due)
};

struct GetDemand {
  ROTA_FIELDS()
};

/// The tasks that wait only for a place, by their request.
struct Demand {
  std::vector<std::pair<Request, std::int64_t>> groups;
  ROTA_FIELDS(groups)
};

// Reading the journal.

/// Answered with a `Tally` when the targets have ended, or after `patience`.
struct Wait {
  std::vector<Target> targets;
  Duration patience{};
  ROTA_FIELDS(targets, patience)
};

struct Tally {
  Counts tasks;
  ROTA_FIELDS(tasks)
};

/// Answered with `Unreported`.
struct ListUnreported {
  ROTA_FIELDS()
};

/// The jobs with a task that has ended badly, where no client has told the user so.
struct Unreported {
  std::vector<Target> jobs;
  ROTA_FIELDS(jobs)
};

/// The user has been told how these have ended. It is a record too, and is answered with `Done`.
struct Reported {
  std::vector<Target> targets;
  ROTA_FIELDS(targets)
};

struct AttemptRow {
  AttemptId id{};
  std::uint32_t number = 0;
  Request request;  ///< The job's may have changed since.
  std::vector<std::string> workers;
  std::vector<Part> parts;
  TimePoint start{};
  bool backfilled = false;
  std::optional<Result> result;
  std::string instance;  ///< The path of the descendant that ran it; empty if this one did.
  ROTA_FIELDS(id, number, request, workers, parts, start, backfilled, result, instance)
};

/// One task, or a whole array when folded.
struct TaskRow {
  JobRef id;
  std::string name;
  Shared<JobOptions> options;
  TimePoint submitted{};
  std::optional<JobCounts> folded;
  Shared<Table> row;
  State state = State::pending;
  Reason reason = Reason::none;
  std::optional<TimePoint> end;
  std::vector<AttemptRow> attempts;
  Words command;  ///< Only with `ListTasks::commands`.
  ROTA_FIELDS(id, name, options, submitted, folded, row, state, reason, end, attempts, command)
};

struct ListTasks {
  /// Where a listing goes on.
  struct Cursor {
    std::uint64_t target = 0;
    TaskId task;
    ROTA_FIELDS(target, task)
  };
  std::vector<Target> targets;  ///< Empty for every job.
  std::vector<State> states;
  bool fold = false;
  bool commands = false;
  std::uint32_t most = 5000;
  Cursor from;
  TimePoint since{};  ///< Tasks that ended before then are left out.
  bool portions = true;
  ROTA_FIELDS(targets, states, fold, commands, most, from, since, portions)
};

struct TaskList {
  std::vector<TaskRow> rows;
  std::optional<ListTasks::Cursor> more;
  ROTA_FIELDS(rows, more)
};

struct ReadOutput {
  /// All that the reader has had. The client keeps it, so reading outlasts a restart.
  struct Cursor {
    std::optional<TaskSet> remaining;  ///< Unset before the first page.
    std::optional<Position> task;      ///< The one that is partly read...
    AttemptId attempt{};
    std::int64_t chunk = 0;  ///< ...up to this chunk.
    StreamBytes bytes{};
    bool operator==(const Cursor&) const = default;
    ROTA_FIELDS(remaining, task, attempt, chunk, bytes)
  };
  JobRef job;
  std::array<bool, 2> streams{true, true};
  std::optional<std::uint32_t> attempt;  ///< The latest, if unset.
  bool follow = false;                   ///< Wait for more, until the tasks have ended.
  bool whole = false;                    ///< A task's output comes only once the task has ended.
  bool unordered = false;
  bool owner = false;  ///< This is the `rota run` for which output past the limit is kept.
  Cursor from;
  std::int64_t unfinished = 0;  ///< As the last page had it. A follower is told of any change.
  ROTA_FIELDS(job, streams, attempt, follow, whole, unordered, owner, from, unfinished)
};

struct OutputPage {
  struct Text {
    Stream stream = Stream::out;
    std::string bytes;
    ROTA_FIELDS(stream, bytes)
  };
  /// What follows is from a later attempt.
  struct Restart {
    JobRef task;
    std::uint32_t attempt = 0;
    ROTA_FIELDS(task, attempt)
  };
  /// A task's output is over. In a sweep, it comes only for a task that there is more to say of.
  struct Close {
    TaskRow task;
    std::uint64_t cut_bytes = 0;
    ROTA_FIELDS(task, cut_bytes)
  };
  std::vector<std::variant<Text, Restart, Close>> pieces;
  ReadOutput::Cursor next;
  Counts tasks;
  ROTA_FIELDS(pieces, next, tasks)
};

}  // namespace rota::inline messages
