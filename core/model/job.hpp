// What a user asks for.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/batch.hpp"
#include "core/model/data.hpp"
#include "core/model/ids.hpp"
#include "core/model/resources.hpp"
#include "core/model/settings.hpp"

namespace rota::inline model {

/// Immutable, and shared by all who hold it. The codec writes it once in each message.
template <class T>
using Shared = std::shared_ptr<const T>;

template <class T>
Shared<T> share(T value) {
  return std::make_shared<const T>(std::move(value));
}

/// Strings that each end in a NUL, in one allocation: an argument list or an environment.
using Words = std::string;
Words join_words(const std::vector<std::string>& words);
std::vector<std::string_view> split_words(std::string_view words);

inline constexpr std::uint32_t max_tasks_per_job = 100'000'000;

/// The indices of an array, in ascending order. A single job has none.
struct Indices {
  struct Run {
    std::uint32_t first = 0;
    std::uint32_t step = 1;
    std::uint32_t count = 0;
    Position position = 0;  ///< Of `first`.

    std::uint32_t last() const { return first + (count - 1) * step; }
    bool operator==(const Run&) const = default;
    ROTA_FIELDS(first, step, count, position)
  };
  std::vector<Run> runs;

  /// `first` must be above every index so far.
  void append(std::uint32_t first, std::uint32_t step, std::uint32_t count);
  bool is_valid() const;
  bool is_array() const { return !runs.empty(); }
  std::uint32_t tasks() const { return is_array() ? runs.back().position + runs.back().count : 1; }
  std::optional<std::uint32_t> index_at(Position position) const;
  std::optional<Position> position_of(std::uint32_t index) const;
  /// As `--array` takes it.
  std::string text() const;

  bool operator==(const Indices&) const = default;
  ROTA_FIELDS(runs)
};

/// A job, or one task of an array, as users name it.
struct JobRef {
  JobId job{};
  std::optional<std::uint32_t> index;

  std::string text() const;
  bool operator==(const JobRef&) const = default;
  ROTA_FIELDS(job, index)
};

enum class After : std::uint8_t { ok, any, fail, each };

struct Dependency {
  After kind = After::ok;
  JobRef on;
  /// `on.job` is the position, from 1, of an earlier job of the same submission. The queue puts the
  /// real id in its place when it accepts the submission.
  bool is_local = false;

  bool operator==(const Dependency&) const = default;
  ROTA_FIELDS(kind, on, is_local)
};

/// The items of a sweep: a row for each task. A sweep over lines has one cell a row and no columns.
struct Table {
  std::vector<std::string> columns;
  std::vector<std::string> cells;

  std::size_t width() const { return columns.empty() ? 1 : columns.size(); }
  /// A table of that row alone.
  Table row(Position position) const;
  /// The line, or the row's cells joined by commas.
  std::string item(Position position) const;

  ROTA_FIELDS(columns, cells)
};

/// What makes a job an instance of its own.
struct Nesting {
  std::string name;
  Choice choice;
  bool has_command = false;

  /// It goes into paths, where a number stands for a job's id.
  static bool is_name(std::string_view name);
  ROTA_FIELDS(name, choice, has_command)
};

/// What makes a job a *portion*: some tasks of a spread job, which the parent has lent this child.
/// Each runs here at most once, and whatever comes of that is for the parent to judge.
struct Origin {
  AttemptId portion{};         ///< The parent's name for it.
  std::uint32_t borrower = 0;  ///< The attempt of the child's job to which it was lent.
  // The spread job, which may be several levels up, as its tasks are to see it.
  JobId job{};
  std::string path;
  std::string folder;
  std::uint32_t tasks = 0;
  std::uint32_t attempt = 0;
  ROTA_FIELDS(portion, borrower, job, path, folder, tasks, attempt)
};

/// The path of an instance's child.
inline std::string path_below(const std::string& parent, const std::string& name) {
  return parent + (parent.ends_with('/') ? "" : "/") + name;
}

/// The soft limits of a process, as `ulimit` shows them, by the kernel's number for each.
using SoftLimits = std::map<std::int32_t, std::uint64_t>;

/// Everything about a job but its name and command, so that the jobs of a file can share it.
struct JobOptions {
  Request request;
  std::int32_t priority = 0;
  bool hold = false;
  std::string submit_folder;
  std::string cwd;               ///< From `submit_folder`; often empty.
  std::vector<std::string> env;  ///< `K=V`, on top of the submitter's environment.
  std::string output;
  std::string error;
  std::uint32_t umask = 022;
  std::uint32_t retries = 0;
  bool requeue = true;
  Indices indices;
  std::uint32_t max_running = 0;  ///< 0 for any number.
  bool fail_fast = false;
  std::vector<Dependency> dependencies;
  bool streamed = false;     ///< `rota run` reads the output, so it is not cut.
  bool takes_input = false;  ///< `rota run` feeds the standard input.

  // For replay and emulation.
  Duration delay{};    ///< It counts as submitted this much later.
  Duration runtime{};  ///< How long each task takes on an emulated worker.

  Shared<Nesting> child;  ///< Null for an ordinary job, like `origin`.
  bool spread = false;
  Shared<Origin> origin;
  Shared<Staging> staging;  ///< Null unless its tasks have sandboxes.
  Shared<AutoSize> size;    ///< Null without `--size` and `--category`.

  /// It runs in place of the command's first word, which only names it.
  Shared<std::string> script;
  Shared<SlurmJob> slurm;
  std::uint32_t ranks = 0;     ///< Of an MPI program, on all its nodes. 0 for one process on each.
  Shared<SoftLimits> limits;   ///< The submitter's. Null leaves the worker's own.
  Shared<FilePlan> file_plan;  ///< Null unless it has `output`, `error` or staged outputs.
  bool may_add_nodes = false;  ///< The submitter has yet to choose them for the ranks.

  bool is_sized_by_rota() const { return size && size->mode != SizeMode::stated; }

  bool operator==(const JobOptions&) const = default;
  ROTA_FIELDS(request, priority, hold, submit_folder, cwd, env, output, error, umask, retries,
              requeue, indices, max_running, fail_fast, dependencies, streamed, takes_input, delay,
              runtime, child, spread, origin, staging, size, script, slurm, ranks, limits,
              file_plan, may_add_nodes)
};

/// That of a job without `--category`: its name, and if that is an interpreter's, its script.
std::string usual_category(const std::string& name, const Words& command);

/// All that is needed to run a job's tasks.
struct Program {
  Words command;
  Shared<JobOptions> options;
  Shared<Words> environment;
  Shared<Table> table;  ///< Null, except in a sweep over lines or rows.

  ROTA_FIELDS(command, options, environment, table)
};

}  // namespace rota::inline model
