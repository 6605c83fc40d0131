// These messages go between the queue and its journal. They never leave the process.
#pragma once

#include <list>

#include "core/messages/address.hpp"
#include "core/messages/backing_up.hpp"
#include "core/messages/calling.hpp"
#include "core/messages/spreading.hpp"
#include "core/messages/switching.hpp"

namespace rota::inline messages {

/// Numbers the queue's batches of records.
using Batch = std::uint64_t;

/// Sums up a task's ended attempts.
struct History {
  std::uint32_t attempts = 0;
  std::uint32_t failures = 0;  ///< This and `losses` count from the last `rota retry`.
  std::uint32_t losses = 0;
  /// These are the last few workers on which the task failed, in order.
  std::vector<std::string> failed_on;
  Interruption interruption;  ///< This has ended the last attempt.

  static constexpr std::size_t most_workers = 8;
  void add_failure_on(const std::string& worker) {
    std::erase(failed_on, worker);
    if (failed_on.size() == most_workers) failed_on.erase(failed_on.begin());
    failed_on.push_back(worker);
  }
};

/// Counts the tasks in each state, over all the jobs that have not been purged.
struct Totals {
  Counts all;
  Counts in_portions;  ///< These are the tasks of portions, which the parent counts too.

  template <class Count>
  void add(const BasicCounts<Count>& tasks, bool are_in_portions, std::int64_t sign = 1) {
    all.add(tasks, sign);
    if (are_in_portions) in_portions.add(tasks, sign);
  }
  void subtract(const Totals& other) {
    all.add(other.all, -1);
    in_portions.add(other.in_portions, -1);
  }
};

/// Holds the part of a job's state that does not follow from its tasks' ends and attempts.
struct JobFlags {
  /// This may include tasks that run or that a dependency cancelled. They are held if they wait
  /// again.
  TaskSet held;
  TaskSet blocked;  ///< These tasks wait for a dependency.
  /// These tasks have been cancelled, and may still be running.
  TaskSet cancelling;
  Reason cancel_reason = Reason::user;
  std::vector<Portion> portions;  ///< These are the portions with tasks that a child still has.
  /// This has the next size of each unfinished task that has outgrown a guess.
  std::vector<std::pair<Position, Footprint>> raised;
  /// The first set has the unfinished tasks that were resumed at least once, the next twice, and so
  /// on.
  std::vector<TaskSet> resumed;
  SweepTimes times;  ///< These stay 0 unless the job is a sweep.
  ROTA_FIELDS(held, blocked, cancelling, cancel_reason, portions, raised, resumed, times)
};

// These two give a job's state when it is submitted. The queue and the journal each derive that
// state, so it needs no record of its own.

inline JobFlags first_flags(const JobOptions& options) {
  const TaskSet all{0, options.indices.tasks()};
  return {options.hold ? all : TaskSet{}, options.dependencies.empty() ? TaskSet{} : all};
}

inline JobCounts first_counts(const JobOptions& options) {
  JobCounts counts;
  counts[options.hold ? State::held : State::pending] =
      static_cast<std::int32_t>(options.indices.tasks());
  return counts;
}

namespace record {

struct Submission {
  std::string token;
  Address client;
  JobId first{};
  WallTime time{};
  std::vector<NewJob> jobs;
};

struct JobChanged {
  JobId job{};
  JobCounts counts;
  JobFlags flags;
  bool is_end_command_due = false;  ///< A job with `--on-end` has just ended.
};

struct OptionsChanged {
  JobId job{};
  Shared<JobOptions> options;
};

/// The queue writes this when an attempt starts, and again when it ends.
struct AttemptChanged {
  TaskId task;
  AttemptRow row;
  History history;
};

struct TasksEnded {
  JobId job{};
  TaskSet::Range tasks;
  State state = State::completed;
  Reason reason = Reason::none;
  WallTime time{};
};

struct TasksReopened {
  JobId job{};
  TaskSet tasks;
};

struct CategoryChanged {
  std::string name;
  std::optional<Category> category;  ///< It is unset once the category is forgotten.
};

struct GroupCharged {
  std::string name;
  GroupUse use;  ///< This covers all the group's ended attempts.
};

struct WorkerNoted {
  std::string name;
  std::optional<WorkerNote> note;  ///< It is unset once nothing is remembered.
};

struct WorkerLeft {
  WorkerId worker{};
};

struct Purged {
  std::vector<JobId> jobs;
  Totals tasks;  ///< These tasks leave the totals.
  bool output_only = false;
  /// This is the last page of its `rota purge`, so the journal can now give the room back.
  bool is_last = false;
};

/// This answers `Stalled`, and is alone in its batch. The jobs from `first` on were never
/// submitted.
struct Retraction {
  JobId first{};
};

}  // namespace record

using Record = std::variant<record::Submission, record::JobChanged, record::OptionsChanged,
                            record::AttemptChanged, record::TasksEnded, record::TasksReopened,
                            Chunk, WorkerInfo, record::WorkerLeft, UsePreset, record::Purged,
                            record::Retraction, PortionNews, record::CategoryChanged, Reported,
                            record::WorkerNoted, record::GroupCharged, StateNews>;
/// A batch can have tens of thousands of records, and each is large. A vector would copy them as it
/// grows, into memory that the system must first clear.
using Records = std::list<Record>;

/// A batch becomes durable as a whole, and is then answered with `Written`.
struct Write {
  Batch batch = 0;
  Records records;
  Totals totals;
  /// Somebody waits for the batch. Any other batch may wait to share a commit.
  bool urgent = false;
};

struct Written {
  Batch batch = 0;
};

/// No batch since the last `Written` could be made durable. The journal keeps them, and tries again
/// once it has a `Retraction`.
struct Stalled {
  std::string problem;
  /// The purges among the batches are durable, since they need no more room than the reserve.
  bool purges_are_done = true;
};

/// Describes a job as the journal has it.
struct StoredJob {
  struct Ends {
    State state = State::completed;
    Reason reason = Reason::none;
    TaskSet tasks;
  };
  JobId id{};
  WallTime submitted{};
  Program program;
  JobFlags flags;
  JobCounts counts;
  std::vector<Ends> ends;
  /// This covers the tasks that have run but not completed.
  std::map<Position, History> histories;
  std::vector<record::AttemptChanged> running;
  bool damaged = false;  ///< Part of the job cannot be read, so it must not run.
  std::string name;
};

/// Carries a request that needs jobs which may have left memory. The journal fills in the jobs and
/// sends it back.
struct Lookup {
  struct Purgeable {
    JobId job{};
    JobCounts tasks;
    bool is_portion = false;
    /// If the job is a child, its queue and those below it have this many unfinished tasks.
    std::int64_t unfinished_below = 0;
  };
  Caller caller;
  std::variant<Submit, Control, Purge> request;
  std::vector<JobId> ids;
  /// The journal also adds all their dependants, however indirect, and whatever else those depend
  /// on.
  bool with_dependants = false;

  std::vector<StoredJob> jobs;  ///< These are in the order of their ids.
  /// This is set if the submission was made before.
  std::optional<JobId> first_of_token;
  std::vector<Purgeable> purgeable;
  std::optional<JobId> more;  ///< A purge goes on from this job.
};

/// Carries a request that the journal answers itself, once all earlier records are durable.
struct Query {
  Caller caller;
  std::variant<Wait, ListTasks, ReadOutput, Collect, ListUnreported, BackUp, AwaitCleanup,
               AwaitResults, FetchResults>
      request;
};

/// Holds all that a queue starts from.
struct Recovery {
  std::uint64_t epoch = 1;
  JobId next_job{1};
  Totals totals;
  /// These are the unfinished jobs and those that they depend on, in the order of their ids.
  std::vector<StoredJob> jobs;
  std::vector<WorkerInfo> workers;
  /// If the journal comes from a backup, this is the epoch in which that was taken, and else it is
  /// 0. It stays through all later starts.
  std::uint64_t backup_epoch = 0;
  std::map<std::string, Category> categories;
  std::map<std::string, WorkerNote> worker_notes;
  WallTime last_alive{};  ///< The last epoch's scheduler is known to have run until then.
  std::map<std::string, std::string> task_keys;  ///< These are for `Begin`, and are not stored.
  UseByGroup groups;
  PluginStates plugin_states;
};

}  // namespace rota::inline messages
