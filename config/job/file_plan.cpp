#include "config/job/file_plan.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <unordered_map>

#include "core/model/errors.hpp"
#include "core/model/staging.hpp"
#include "core/model/text.hpp"
#include "core/worker/task_files.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::config {
namespace {

// The next two bounds keep a huge submission quick. If they hide that a file is shared, the tasks
// still find that out when they open it, provided that the file system has extended attributes.

/// The later tasks of a plain array are taken to be like the last one that is examined.
constexpr std::uint32_t most_examined_indices = 10'000;
/// Paths beyond this many are compared by their spelling alone.
constexpr std::size_t most_resolved_paths = 20'000;
/// The ranges of tasks with shared logs travel with every launch. Beyond this many, the last range
/// grows to cover the gaps.
constexpr std::size_t most_shared_ranges = 256;
/// The jobs have no ids yet, so they get numbers from here on, which no path holds by chance.
constexpr std::uint64_t first_stand_in_id = 3'141'592'653;

/// Names a task of the submission, by its job's index and its position in that job.
struct PlannedTask {
  std::size_t job = 0;
  Position position = 0;

  bool operator==(const PlannedTask&) const = default;
};

/// Records which files have several writers, however their paths are spelled.
class FileWriters {
 public:
  struct File {
    PlannedTask first_writer;
    bool is_shared = false;
  };

  /// Records that the task writes to the path. The result lives as long as this object, and later
  /// calls may change it.
  const File& add(const std::string& path, const PlannedTask& task) {
    auto*& file = by_spelling_[path];
    if (file == nullptr) file = &by_identity_.try_emplace(identity_of(path), task).first->second;
    if (file->first_writer != task) file->is_shared = true;
    return *file;
  }

 private:
  std::string identity_of(const Path& path) const {
    if (by_spelling_.size() > most_resolved_paths) return path.lexically_normal();
    if (struct stat facts{}; stat(path.c_str(), &facts) == 0)
      return fmt::format("{}:{}", facts.st_dev, facts.st_ino);
    return os::real_path_of(path);
  }

  std::unordered_map<std::string, File*> by_spelling_;
  std::unordered_map<std::string, File> by_identity_;
};

bool stages_outputs(const JobOptions& options) {
  return options.staging && !options.staging->outputs.empty();
}

/// Expands the paths that the tasks of a submission write, and finds those that several tasks
/// share.
class FilePlanner {
 public:
  explicit FilePlanner(const std::vector<NewJob>& jobs) : jobs_(jobs), logs_by_job_(jobs.size()) {
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      if (writes_files(jobs[job])) examine(job);
    }
  }

  FilePlan plan_for(std::size_t job) const {
    const auto& options = *jobs_[job].program.options;
    FilePlan plan{.takes_turns = options.max_running == 1};
    for (std::size_t stream = 0; stream < plan.shared_logs.size(); ++stream)
      plan.shared_logs[stream] = shared_ranges(options.indices, logs_by_job_[job][stream]);
    if (jobs_.size() > 1 && !replacing_jobs_.contains(job)) {
      plan.rivals = FilePlan::Rivals::submission;
    } else if (options.indices.tasks() > 1) {
      plan.rivals = FilePlan::Rivals::job;
    }
    return plan;
  }

  const Warnings& warnings() const { return warnings_; }

 private:
  /// Holds the log that each examined task of a job writes, for one stream.
  using LogsByPosition = std::vector<const FileWriters::File*>;

  static FilePlan::IndexRanges shared_ranges(const Indices& indices, const LogsByPosition& logs) {
    FilePlan::IndexRanges ranges;
    for (Position position = 0; position < logs.size(); ++position) {
      if (!logs[position]->is_shared) continue;
      const auto first = indices.index_at(position).value_or(0);
      const bool is_last = position + 1 == logs.size();
      const auto last = is_last ? indices.index_at(indices.tasks() - 1).value_or(0) : first;
      if (ranges.size() == most_shared_ranges || (position > 0 && logs[position - 1]->is_shared)) {
        ranges.back().second = last;
      } else {
        ranges.emplace_back(first, last);
      }
    }
    return ranges;
  }

  void examine(std::size_t job) {
    const auto& program = jobs_[job].program;
    const auto& options = *program.options;
    const auto tasks = options.indices.tasks();
    const auto count = program.table ? tasks : std::min(tasks, most_examined_indices);
    for (Position position = 0; position < count; ++position) {
      const auto row = program.table ? std::optional{program.table->row(position)} : std::nullopt;
      const TaskValues values{
          .id = {JobId{first_stand_in_id + job}, options.indices.index_at(position)},
          .row = row ? &*row : nullptr};
      if (!options.process.output.empty()) add_log(options, Stream::out, values, {job, position});
      if (!options.process.error.empty()) add_log(options, Stream::err, values, {job, position});
      if (stages_outputs(options)) add_outputs(options, values, {job, position});
    }
  }

  void add_log(const JobOptions& options, Stream stream, const TaskValues& values,
               const PlannedTask& task) {
    const auto path = worker::output_path(options, stream, values.id, values.row, "");
    if (is_url(path))
      throw InputError(url_refusal(stream == Stream::out ? "--output" : "--error", path));
    logs_by_job_[task.job][raw(stream)].push_back(&logs_.add(path, task));
  }

  void add_outputs(const JobOptions& options, const TaskValues& values, const PlannedTask& task) {
    for (const auto& output : outputs_of(options, values)) {
      if (is_url(output.path)) throw InputError(url_refusal("--stage-out", output.path));
      if (!output.pattern.empty()) {
        if (!options.dependencies.empty()) replacing_jobs_.insert(task.job);
        continue;
      }
      // Outputs of different names may go to one folder without a clash.
      const auto place = output.path.ends_with('/') ? output.path + output.name : output.path;
      const auto& file = outputs_.add(place, task);
      auto& last_writer = last_writers_.try_emplace(&file, task).first->second;
      const auto before = std::exchange(last_writer, task);
      if (before.job != task.job && waits_for(task.job, before.job)) {
        replacing_jobs_.insert(task.job);
        continue;
      }
      if (before == task || (before.job == task.job && options.max_running == 1) ||
          !warnings_.empty())
        continue;
      warnings_.insert(fmt::format(
          "several tasks send an output to '{}', and a task fails if it would change a file that "
          "another has put there: put {{index}} or %j in the path",
          printable(place)));
    }
  }

  /// Says whether `job` depends on `earlier`, directly or through other jobs of the submission.
  bool waits_for(std::size_t job, std::size_t earlier) const {
    for (std::set<std::size_t> open{job}; !open.empty();) {
      const auto latest = open.extract(std::prev(open.end())).value();
      if (latest <= earlier) return latest == earlier;
      for (const auto& dependency : jobs_[latest].program.options->dependencies) {
        if (dependency.is_local) open.insert(raw(dependency.on.job) - 1);
      }
    }
    return false;
  }

  const std::vector<NewJob>& jobs_;
  FileWriters logs_;
  FileWriters outputs_;
  std::unordered_map<const FileWriters::File*, PlannedTask> last_writers_;
  /// These jobs may be meant to replace an output of a job that they wait for.
  std::set<std::size_t> replacing_jobs_;
  std::vector<std::array<LogsByPosition, 2>> logs_by_job_;
  Warnings warnings_;
};

}  // namespace

bool writes_files(const NewJob& job) {
  const auto& options = *job.program.options;
  return !options.process.output.empty() || !options.process.error.empty() ||
         stages_outputs(options);
}

Warnings plan_files(std::vector<NewJob>& jobs, bool spans_machines) {
  const FilePlanner planner{jobs};
  const auto submission = os::random_id();
  // Jobs that shared their options go on sharing them, unless their plans differ.
  using Variant =
      std::tuple<Shared<JobOptions>, std::array<FilePlan::IndexRanges, 2>, FilePlan::Rivals>;
  std::map<Variant, Shared<JobOptions>> planned;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    if (!writes_files(jobs[job])) continue;
    auto plan = planner.plan_for(job);
    plan.submission = submission;
    plan.spans_machines = spans_machines;
    auto& options = jobs[job].program.options;
    auto& known = planned[{options, plan.shared_logs, plan.rivals}];
    if (!known) {
      auto copy = *options;
      copy.process.file_plan = share(std::move(plan));
      known = share(std::move(copy));
    }
    options = known;
  }
  return planner.warnings();
}

}  // namespace rota::config
