// A job is what a user submits: a command, its options, and for a sweep the items of its tasks.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/amendment.hpp"
#include "core/model/batch.hpp"
#include "core/model/cell_list.hpp"
#include "core/model/child.hpp"
#include "core/model/data.hpp"
#include "core/model/ids.hpp"
#include "core/model/job_facts.hpp"
#include "core/model/payload.hpp"
#include "core/model/resources.hpp"
#include "core/model/settings.hpp"

namespace rota::inline model {

/// Points to an immutable value that several holders share. The codec writes the value once in each
/// message.
template <class T>
using Shared = std::shared_ptr<const T>;

template <class T>
Shared<T> share(T value) {
  return std::make_shared<const T>(std::move(value));
}

/// Holds an argument list or an environment in one allocation. Each word ends in a NUL.
using Words = std::string;
Words join_words(const std::vector<std::string>& words);
std::vector<std::string_view> split_words(std::string_view words);

inline constexpr std::uint32_t max_tasks_per_job = 100'000'000;

/// Holds the indices of an array, in ascending order. A single job has none.
struct Indices {
  struct Run {
    std::uint32_t first = 0;
    std::uint32_t step = 1;
    std::uint32_t count = 0;
    Position position = 0;  ///< This is the position of the task with the index `first`.

    std::uint32_t last() const { return first + (count - 1) * step; }
    bool operator==(const Run&) const = default;
    ROTA_FIELDS(first, step, count, position)
  };
  std::vector<Run> runs;

  /// Adds indices. `first` must be above every index so far.
  void append(std::uint32_t first, std::uint32_t step, std::uint32_t count);
  bool is_valid() const;
  bool is_array() const { return !runs.empty(); }
  std::uint32_t tasks() const { return is_array() ? runs.back().position + runs.back().count : 1; }
  std::optional<std::uint32_t> index_at(Position position) const;
  std::optional<Position> position_of(std::uint32_t index) const;
  /// Returns the indices as `--array` takes them.
  std::string text() const;

  bool operator==(const Indices&) const = default;
  ROTA_FIELDS(runs)
};

/// Names a job, or one task of an array, as users do.
struct JobRef {
  JobId job{};
  std::optional<std::uint32_t> index;

  std::string text() const;
  bool operator==(const JobRef&) const = default;
  ROTA_FIELDS(job, index)
};

/// Journals store these by number. `start` holds once each task has started or has ended.
enum class After : std::uint8_t { ok, any, fail, each, start };

struct Dependency {
  After kind = After::ok;
  JobRef on;
  /// If this is true, `on.job` is the position, from 1, of an earlier job of the same submission.
  /// The queue puts the real id in its place when it accepts the submission.
  bool is_local = false;
  /// One dependency that holds is enough. All of a job's dependencies agree in this.
  bool is_alternative = false;
  Duration delay{};  ///< With `After::start`, the job waits this long after the other's start.

  bool operator==(const Dependency&) const = default;
  ROTA_FIELDS(kind, on, is_local, is_alternative, delay)
};

/// Holds the items of a sweep, with a row for each task. A sweep over lines has one cell in each
/// row, and no columns.
struct Table {
  std::vector<std::string> columns;
  CellList cells;

  std::size_t width() const { return columns.empty() ? 1 : columns.size(); }
  /// Appends a row of a table that has the same columns.
  void add_row(const Table& from, Position position);
  /// Returns a table of that row alone.
  Table row(Position position) const;
  /// Returns the line, or the row's cells joined by commas.
  std::string item(Position position) const;

  ROTA_FIELDS(columns, cells)
};

/// Marks a job that runs a child instance.
struct Nesting {
  std::string name;
  Choice choice;
  bool has_command = false;
  std::optional<Elasticity> elasticity;  ///< It is unset for a fixed child.
  bool has_policy_on_worker = false;
  bool keeps_preset =
      false;  ///< Nobody has made the choice, so a queue that resumes keeps its own.

  /// Says what the attempts of the child's job are. Those of an elastic child hold no room.
  LeaseKind lease_kind() const {
    if (elasticity) return LeaseKind::none;
    return has_command ? LeaseKind::fixed_with_command : LeaseKind::fixed;
  }
  /// Names the queue that this attempt of the child's job uses.
  ChildId id_of(JobId job, std::uint32_t attempt) const { return {job, has_command ? attempt : 0}; }

  /// Says whether a child may have that name. Names go into paths, where a number stands for a
  /// job's id.
  static bool is_name(std::string_view name);
  ROTA_FIELDS(name, choice, has_command, elasticity, has_policy_on_worker, keeps_preset)
};

/// Marks a job as a portion: some tasks of a spread job, which the parent has sent to this child.
/// Each of them runs here at most once, and the parent decides what follows from its result.
struct Origin {
  AttemptId portion{};       ///< The parent knows the portion by this id.
  std::uint32_t unused = 0;  ///< This keeps the places of the other members in a journal.
  // The remaining members describe the spread job as its tasks are to see it. That job may be
  // several levels up.
  JobId job{};
  std::string path;
  std::string folder;
  std::uint32_t tasks = 0;
  std::uint32_t attempt = 0;
  ROTA_FIELDS(portion, unused, job, path, folder, tasks, attempt)
};

/// Marks a job whose tasks are calls of a Python function. The job's command names the Python, and
/// a task's index is its position.
struct Calls {
  /// Each executor draws this at random. An interpreter serves only one executor, because a later
  /// one may mean newer versions of the modules that it has imported.
  std::uint64_t executor = 0;
  std::string version;  ///< Only this version of Python, such as `3.11`, can read the payloads.
  bool states_python = false;  ///< A worker that lacks the job's Python may not look for another.
  Shared<Payload> setup;  ///< A new interpreter takes its search path and initializer from this.
  Shared<Payload> function;
  std::string label;  ///< This is the function's module and name.
  /// The results of these calls stand for the futures among the arguments. The job's dependencies
  /// name them too.
  std::vector<Dependency> inputs;
  bool has_stored_arguments = false;

  /// Says whether a worker must fetch something before a call can start.
  bool needs_fetching() const {
    return has_stored_arguments || !inputs.empty() || !setup->stored.empty() ||
           !function->stored.empty();
  }
  bool is_valid() const { return setup && function; }
  ROTA_FIELDS(executor, version, states_python, setup, function, label, inputs,
              has_stored_arguments)
};

/// Returns the path of an instance's child.
inline std::string path_below(const std::string& parent, const std::string& name) {
  return parent + (parent.ends_with('/') ? "" : "/") + name;
}

/// Holds the soft limits of a process, which `ulimit` shows, by the kernel's number for each.
using SoftLimits = std::map<std::int32_t, std::uint64_t>;

/// Holds the options that say how a worker runs each task's process. None of them affects where or
/// when a task is scheduled.
struct ProcessOptions {
  std::string submit_folder;
  std::string cwd;  ///< This starts from `submit_folder`, and is often empty.
  /// These `K=V` pairs add to the submitter's environment.
  std::vector<std::string> env;
  std::string output;
  std::string error;
  /// It is null unless the job has `output`, `error` or staged outputs.
  Shared<FilePlan> file_plan;
  std::uint32_t umask = 022;
  Shared<SoftLimits> limits;  ///< These are the submitter's limits. Null leaves the worker's own.
  /// The script runs in place of the command's first word, which only names it.
  Shared<std::string> script;
  Duration runtime{};                  ///< Each task takes this long on an emulated worker.
  std::optional<Forewarning> warning;  ///< A Slurm job has its own in `SlurmJob`.
  bool has_terminal = false;           ///< The task's input is in the protocol of `terminal/`.

  bool operator==(const ProcessOptions&) const = default;
};

/// Holds everything about a job but its name and command, so that the jobs of a file can share it.
/// Each member needs a row in option_rules.cpp.
struct JobOptions {
  Request request;
  ProcessOptions process;
  std::int32_t priority = 0;
  bool hold = false;
  std::uint32_t retries = 0;
  bool requeue = true;
  Indices indices;
  std::uint32_t max_running = 0;  ///< Any number of tasks may run if this is 0.
  bool fail_fast = false;
  std::vector<Dependency> dependencies;
  bool streamed = false;     ///< `rota run` reads the output, so it is not cut.
  bool takes_input = false;  ///< `rota run` feeds the standard input.
  Duration delay{};          ///< The job counts as submitted this much later.

  Shared<Nesting> child;  ///< It is null unless the job runs a child instance.
  bool spread = false;
  /// It is null unless the job is a portion.
  Shared<Origin> origin;
  Shared<Staging> staging;  ///< It is null unless the tasks have sandboxes.
  /// It is null without `--size` and `--category`.
  Shared<AutoSize> size;

  Shared<SlurmJob> slurm;
  /// An MPI program has this many ranks on all its nodes. With 0, one process runs on each node.
  std::uint32_t ranks = 0;
  bool may_add_nodes = false;  ///< The submitter has yet to choose how many nodes the ranks need.
  /// The job's use is charged to this group. The client library fills in the default.
  std::string group;
  bool preemptible = false;
  Shared<Calls> calls;            ///< It is null unless the tasks are calls of a Python function.
  std::uint32_t resumes = 0;      ///< A task that reaches its limit is queued again so many times.
  std::string on_end;             ///< The scheduler has a shell run this when the job has ended.
  Shared<Amendments> amendments;  ///< It is null unless `rota retry` has changed some tasks.
  /// This is the group that the job would have had by default. It is empty unless that differs.
  std::string submitter;

  /// Returns the size of the child that this job is. `child` must be set.
  ChildSize child_size() const { return {request, child->elasticity}; }
  Request request_of_task(Position position) const;
  /// Says whether a task that has ended badly may yet run again.
  bool may_try_again() const { return retries > 0 || resumes > 0 || is_sized_by_rota(); }
  bool is_sized_by_rota() const { return size && size->mode != SizeMode::stated; }
  /// Says whether the job's attempts count as its group's use. An elastic child's hold no room.
  bool is_charged() const { return !child || !child->elasticity; }

  bool operator==(const JobOptions&) const = default;
  // Journals store the options of both structs as this one list, so a new one goes at its end.
  ROTA_FIELD_ORDER(request, priority, hold, process.submit_folder, process.cwd, process.env,
                   process.output, process.error, process.umask, retries, requeue, indices,
                   max_running, fail_fast, dependencies, streamed, takes_input, delay,
                   process.runtime, child, spread, origin, staging, size, process.script, slurm,
                   ranks, process.limits, process.file_plan, may_add_nodes, group, preemptible,
                   calls, process.warning, process.has_terminal, resumes, on_end, amendments,
                   submitter)
};

JobOptions with_changes(JobOptions options, const TaskChanges& changes);
/// Returns the job's options with the changes of that task in them, and with no amendments.
Shared<JobOptions> options_of_task(const Shared<JobOptions>& options, Position position);

/// Returns the category of a job without `--category`. That is the job's name, followed by its
/// script if the name is an interpreter's.
std::string usual_category(const std::string& name, const Words& command);
JobFacts facts_of(const std::string& name, const Words& command, const JobOptions& options);

/// Holds all that a worker needs to run a job's tasks.
struct Program {
  Words command;
  Shared<JobOptions> options;
  Shared<Words> environment;
  Shared<Table> table;            ///< It is null, except in a sweep over lines or rows.
  Shared<PayloadList> arguments;  ///< It is null unless the tasks are calls.

  ROTA_FIELDS(command, options, environment, table, arguments)
};

}  // namespace rota::inline model
