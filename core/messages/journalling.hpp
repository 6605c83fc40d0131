// Messages between the queue and its journal. They never leave the process.
#pragma once

#include "core/messages/address.hpp"
#include "core/messages/spreading.hpp"
#include "core/messages/switching.hpp"

namespace rota::inline messages {

/// Numbers the queue's batches of records.
using Batch = std::uint64_t;

/// What a task's ended attempts add up to.
struct History {
  std::uint32_t attempts = 0;
  std::uint32_t failures = 0;  ///< Since the last `rota retry`, like `losses`.
  std::uint32_t losses = 0;
  std::vector<std::string> failed_on;  ///< The last few workers on which it failed, in order.

  static constexpr std::size_t most_workers = 8;
  void add_failure_on(const std::string& worker) {
    std::erase(failed_on, worker);
    if (failed_on.size() == most_workers) failed_on.erase(failed_on.begin());
    failed_on.push_back(worker);
  }
};

/// Tasks in each state, over all the jobs that have not been purged.
struct Totals {
  Counts all;
  Counts borrowed;  ///< Those of portions, which the parent counts too.

  template <class Count>
  void add(const BasicCounts<Count>& tasks, bool are_borrowed, std::int64_t sign = 1) {
    all.add(tasks, sign);
    if (are_borrowed) borrowed.add(tasks, sign);
  }
  void subtract(const Totals& other) {
    all.add(other.all, -1);
    borrowed.add(other.borrowed, -1);
  }
};

/// The state of a job that its tasks' ends and attempts do not give.
struct JobFlags {
  TaskSet held;  ///< Also tasks that run, or that a dependency cancelled, should they wait again.
  TaskSet blocked;     ///< By a dependency.
  TaskSet cancelling;  ///< Cancelled, and perhaps still running.
  Reason cancel_reason = Reason::user;
  std::vector<Portion> portions;  ///< Those with tasks that are still open.
  /// What each unfinished task that has outgrown a guess is to get next.
  std::vector<std::pair<Position, Footprint>> raised;
  ROTA_FIELDS(held, blocked, cancelling, cancel_reason, portions, raised)
};

// A job's state when it is submitted. The queue and the journal each derive it, so that it needs no
// record of its own.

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
  TimePoint time{};
  std::vector<NewJob> jobs;
};

struct JobChanged {
  JobId job{};
  JobCounts counts;
  JobFlags flags;
};

struct OptionsChanged {
  JobId job{};
  Shared<JobOptions> options;
};

/// Written when an attempt starts, and again when it ends.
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
  TimePoint time{};
};

struct TasksReopened {
  JobId job{};
  TaskSet tasks;
};

struct CategoryChanged {
  std::string name;
  std::optional<Category> category;  ///< Unset once it is forgotten.
};

struct WorkerLeft {
  WorkerId worker{};
};

struct Purged {
  std::vector<JobId> jobs;
  Totals tasks;  ///< What leaves the totals.
  bool output_only = false;
  bool is_last = false;  ///< Of its `rota purge`, so the room can now be given back.
};

/// The answer to `Stalled`, alone in its batch: the jobs from `first` on were never submitted.
struct Retraction {
  JobId first{};
};

}  // namespace record

using Record =
    std::variant<record::Submission, record::JobChanged, record::OptionsChanged,
                 record::AttemptChanged, record::TasksEnded, record::TasksReopened, Chunk,
                 WorkerInfo, record::WorkerLeft, UsePreset, record::Purged, record::Retraction,
                 PortionNews, SetSlices, record::CategoryChanged, Reported>;

/// A batch becomes durable as a whole, and is then answered with `Written`.
struct Write {
  Batch batch = 0;
  std::vector<Record> records;
  Totals totals;
  bool urgent = false;  ///< Somebody waits for it; otherwise it may wait to share a commit.
};

struct Written {
  Batch batch = 0;
};

/// No batch since the last `Written` could be made durable. The journal keeps them, and tries again
/// once it has a `Retraction`.
struct Stalled {
  std::string problem;
  bool purges_are_done = true;  ///< Those among the batches, which need no more than the reserve.
};

/// A job as the journal has it.
struct StoredJob {
  struct Ends {
    State state = State::completed;
    Reason reason = Reason::none;
    TaskSet tasks;
  };
  JobId id{};
  TimePoint submitted{};
  Program program;
  JobFlags flags;
  JobCounts counts;
  std::vector<Ends> ends;
  std::map<Position, History> histories;  ///< Of tasks that have run but not completed.
  std::vector<record::AttemptChanged> running;
  bool damaged = false;  ///< Part of it cannot be read, so it must not run.
  std::string name;
};

/// A request that needs jobs which may have left memory. The journal fills it in and sends it back.
struct Lookup {
  struct Purgeable {
    JobId job{};
    JobCounts tasks;
    bool is_portion = false;
  };
  Caller caller;
  std::variant<Submit, Control, Purge> request;
  std::vector<JobId> ids;
  bool with_dependants = false;  ///< All the way down, and with what else those depend on.

  std::vector<StoredJob> jobs;          ///< By id.
  std::optional<JobId> first_of_token;  ///< If the submission was made before.
  std::vector<Purgeable> purgeable;
  std::optional<JobId> more;  ///< Where a purge goes on.
};

/// A request that the journal answers itself, once all earlier records are durable.
struct Query {
  Caller caller;
  std::variant<Wait, ListTasks, ReadOutput, Collect, ListUnreported> request;
};

/// All that a queue starts from.
struct Recovery {
  std::uint64_t epoch = 1;
  JobId next_job{1};
  Totals totals;
  std::vector<StoredJob> jobs;  ///< The unfinished ones and what they depend on, by id.
  std::vector<WorkerInfo> workers;
  std::optional<SetSlices> shape;  ///< The last from the parent.
  std::map<std::string, Category> categories;
  TimePoint last_alive{};  ///< When the last epoch's scheduler is last known to have run.
};

}  // namespace rota::inline messages
