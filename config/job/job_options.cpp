#include "config/job/job_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "config/job/data_options.hpp"
#include "config/job/place_options.hpp"
#include "config/job/scheduler_directives.hpp"
#include "config/slurm/values.hpp"
#include "config/spelling.hpp"
#include "config/sweep/grid.hpp"
#include "config/sweep/sweep_checks.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/option_rules.hpp"
#include "core/model/text.hpp"

namespace rota::config {
namespace {

using Text = const std::string&;

constexpr std::size_t longest_group = 100;
constexpr std::int64_t most_nodes = 100'000;
constexpr std::int64_t most_ranks = 1'000'000;
constexpr std::int64_t most_retries = 1'000'000;

/// Declares one option of a job, and says how its value changes the job.
struct JobOption {
  OptionSpec spec;
  /// This is null if `make_template` reads the option itself.
  std::function<void(JobOptions& job, Text flag, Text value)> apply;
};

std::uint32_t parse_count(Text flag, Text value, std::int64_t least, std::int64_t most) {
  return static_cast<std::uint32_t>(parse_integer(flag, value, least, most));
}

std::string path_value(Text flag, Text value) {
  if (value.empty()) throw InputError(flag + " needs a path");
  // No shell expands a ~ in quotes or in a job file, so it would name a new folder.
  if (value.starts_with("~/"))
    throw InputError(flag + " " + in_quotes(value) +
                     ": write the home folder's path in place of ~");
  return value;
}

void set_cpus(JobOptions& job, Text flag, Text value) {
  job.request.each.cpus_milli = parse_milli(flag, value);
  if (job.request.each.cpus_milli == 0)
    throw InputError(flag + " 0 is too small: the least is 0.001");
}

void set_gpus(JobOptions& job, Text flag, Text value) {
  const auto milli = parse_milli(flag, value);
  job.request.each.gpus_milli = milli;
  if (milli > whole && milli % whole != 0) {
    throw InputError(fmt::format(
        "{} {} would split a GPU: ask for whole GPUs, or a fraction of one", flag, value));
  }
}

void set_group(JobOptions& job, Text flag, Text value) {
  job.group = trimmed(value);
  if (job.group.empty() || job.group.size() > longest_group || printable(job.group) != job.group) {
    throw InputError(fmt::format("{} {} is no name of a group: write 1 to {} bytes of plain text",
                                 flag, in_quotes(value), longest_group));
  }
}

void set_array(JobOptions& job, Text flag, Text value) {
  auto array = parse_array(flag, value);
  job.indices = std::move(array.indices);
  if (array.max_running > 0) job.max_running = array.max_running;
}

void set_warning(JobOptions& job, Text flag, Text value) {
  const auto parts = split(value, '@');
  if (parts.size() != 2) {
    throw InputError(fmt::format("{} {} is not SIGNAL@DURATION: write {} USR1@5m", flag,
                                 in_quotes(value), flag));
  }
  job.process.warning = {.signal = parse_signal(flag, parts[0]),
                         .lead = parse_duration(flag, parts[1])};
}

/// Declares one of the `--after-` options.
JobOption dependency(const char* name, After kind, const char* help) {
  return {.spec = {.name = name, .value = "ID", .help = help, .group = "Order", .repeatable = true},
          .apply = [kind](JobOptions& job, Text /*flag*/, Text value) {
            for (const auto id : split(value, ','))
              job.dependencies.push_back({.kind = kind, .on = parse_job_ref(id)});
          }};
}

/// Returns the table of all job options. Each row begins with the option's name, the name of its
/// value, its help and its group, and may go on with whether it repeats and its letter.
const std::vector<JobOption>& job_options() {
  using J = JobOptions;
  static const std::vector<JobOption> options{
      {{"cpus", "N", "CPUs for each task, such as 4 or 0.5 (default 1)", "Size"}, set_cpus},
      {{"gpus", "N", "Whole GPUs, or a fraction of one", "Size"}, set_gpus},
      {{"mem", "SIZE", "Memory to reserve, such as 512M or 4G", "Size"},
       [](J& job, Text flag, Text value) { job.request.each.mem_bytes = parse_size(flag, value); }},
      {{"disk", "SIZE", "Disk space to reserve, beyond staged inputs", "Size"},
       [](J& job, Text flag, Text value) {
         job.request.each.disk_bytes = parse_size(flag, value);
       }},
      {{"resource", "NAME=N", "A count that workers declare, such as licence=1", "Size", true},
       [](J& job, Text flag, Text value) { parse_named_count(flag, value, job.request.each); }},
      {{"nodes", "N", "One process on each of N workers, each of the size above", "Size"},
       [](J& job, Text flag, Text value) {
         job.request.nodes = parse_count(flag, value, 1, most_nodes);
       }},
      {{"time", "DURATION", "Time limit, such as 90s or 1h30m. Backfill needs it", "Size"},
       [](J& job, Text flag, Text value) { job.request.limit = parse_limit(flag, value); }},
      {{"bind", "cores|none", "With --cpus, tasks are pinned to cores unless this is none", "Size"},
       {}},

      {{"ranks", "N",
        "Start N ranks of an MPICH program, in all. Each gets a CPU, unless --cpus is given",
        "Running"},
       [](J& job, Text flag, Text value) { job.ranks = parse_count(flag, value, 1, most_ranks); }},
      {{"name", "NAME", "A name for listings (default: the program's)", "Running"}, {}},
      {{"priority", "N", "Higher goes first (default 0)", "Running"},
       [](J& job, Text flag, Text value) { job.priority = parse_priority(flag, value); }},
      {{"preemptible", "", "A job of a higher priority may stop its tasks, which then run again",
        "Running"},
       [](J& job, Text, Text) { job.preemptible = true; }},
      {{"group", "G", "Charge its use to this group (default: the access file's, or your login)",
        "Running"},
       set_group},
      {{"hold", "", "Wait for `rota release`", "Running"},
       [](J& job, Text, Text) { job.hold = true; }},
      {{"cwd", "DIR", "Run in this folder (default: the current one)", "Running"},
       [](J& job, Text flag, Text value) { job.process.cwd = path_value(flag, value); }},
      {{"env", "K=V", "Set a variable", "Running", true},
       [](J& job, Text flag, Text value) {
         parse_pair(flag, value);
         job.process.env.push_back(value);
       }},
      {{"output", "PATH", "Write stdout and stderr here; %j is 12_7, %A is 12, %a is 7", "Running"},
       [](J& job, Text flag, Text value) { job.process.output = path_value(flag, value); }},
      {{"error", "PATH", "Write stderr here", "Running"},
       [](J& job, Text flag, Text value) { job.process.error = path_value(flag, value); }},
      {{"retries", "N", "Run a task that fails up to N more times", "Running"},
       [](J& job, Text flag, Text value) {
         job.retries = parse_count(flag, value, 0, most_retries);
       }},
      {{"no-requeue", "", "Never start a task again after its worker is lost", "Running"},
       [](J& job, Text, Text) { job.requeue = false; }},
      {{"grace", "DURATION", "Time from TERM to KILL (default 10s)", "Running"},
       [](J& job, Text flag, Text value) { job.request.grace = parse_duration(flag, value); }},

      {{"warn", "SIG@D", "Send this signal that long before the time limit, such as USR1@5m",
        "Running"},
       set_warning},
      {{"resume-on-timeout", "N", "Queue a task that reaches its time limit again, up to N times",
        "Running"},
       [](J& job, Text flag, Text value) {
         job.resumes = parse_count(flag, value, 0, most_retries);
       }},
      {{"on-end", "COMMAND", "Run this shell command once the whole job has ended, however it did",
        "Running"},
       [](J& job, Text flag, Text value) {
         if (trimmed(value).empty()) throw InputError(flag + " needs a command");
         job.on_end = value;
       }},
      {{"array", "INDICES", "A task for each {index}, such as 1-100, 0-99:3 or 1-100%8", "Sweeps"},
       set_array},
      {{"each-line", "FILE", "A task for each line, which replaces {}; - is stdin", "Sweeps"}, {}},
      {{"null", "", "The items of --each-line end in NULs, as from find -print0", "Sweeps", false,
        '0'},
       {}},
      {{"each-row", "FILE.csv", "A task for each row, whose cells replace {COLUMN}", "Sweeps"}, {}},
      {{"param", "K=a,b,c", "A task for each combination of such values, which replace {K}",
        "Sweeps", true},
       {}},
      {{"max-running", "N", "At most N tasks at once", "Sweeps", false, 'j'},
       [](J& job, Text, Text value) {
         job.max_running = parse_count("-j", value, 1, max_tasks_per_job);
       }},
      {{"fail-fast", "", "Cancel the other tasks when one fails", "Sweeps"},
       [](J& job, Text, Text) { job.fail_fast = true; }},
      {{"spread", "", "Share the tasks among the instance's children, as they have room", "Sweeps"},
       [](J& job, Text, Text) { job.spread = true; }},

      {{"require", "K=V", "Run only on workers with that label: zone=a, 'zone=a|b' or 'name!=n7'",
        "Place", true},
       {}},
      {{"prefer", "K=V", "Of the workers with room, take one with that label", "Place", true}, {}},
      {{"tolerate", "T", "Workers with --taint T may be used too", "Place", true}, {}},
      {{"tag", "K=V", "A tag, which --with and --apart refer to", "Place", true}, {}},
      {{"with", "K=V[@LABEL]",
        "Start only beside a task with that tag: on its worker, or within its value of LABEL",
        "Place", true},
       {}},
      {{"apart", "K=V[@LABEL]", "Never run beside such a task", "Place", true}, {}},

      {{"stage-in", "PATH[:NAME]",
        "Copy this file, folder or pattern into the task's own sandbox, where it then runs", "Data",
        true},
       {}},
      {{"stage-out", "NAME[:PATH]",
        "Bring this back from the sandbox; as PATH.attempt-N if the task does not succeed", "Data",
        true},
       {}},
      {{"size", "proportional|learn",
        "Guess unstated memory and disk: by its share of the worker, or by what its category has "
        "used",
        "Data"},
       {}},
      {{"category", "C",
        "The jobs that learn their sizes and run times together (default: those of its name)",
        "Data"},
       {}},

      dependency("after-ok", After::ok, "Start once that job has completed"),
      dependency("after-any", After::any, "Start once that job has ended, however it did"),
      dependency("after-fail", After::fail, "Start once that job has ended without completing"),
      dependency("after-each", After::each,
                 "Start each task once that sweep's task of the same index has completed"),
  };
  return options;
}

void apply_all(const Options& options, JobOptions& job) {
  for (const auto& option : job_options()) {
    for (const auto& value : options.all(option.spec.name)) {
      if (option.apply) option.apply(job, "--" + option.spec.name, value);
    }
  }
}

/// Checks `--ranks`, and gives each rank a CPU unless `--cpus` is given.
void make_room_for_ranks(const Options& options, JobOptions& job) {
  const auto nodes = job.request.nodes;
  if (job.ranks < nodes)
    throw InputError(fmt::format(
        "--ranks {} counts all the ranks, so it cannot be less than --nodes {}", job.ranks, nodes));
  if (options.has("cpus")) return;
  job.request.each.cpus_milli = whole * ((job.ranks + nodes - 1) / nodes);
  job.may_add_nodes = !options.has("nodes");
}

void check_checkpoints(const JobOptions& job) {
  const auto& warning = job.process.warning;
  if ((warning || job.resumes > 0) && job.request.limit == endless)
    throw InputError(std::string{warning ? "--warn" : "--resume-on-timeout"} + " needs --time");
  if (warning && warning->lead >= job.request.limit) {
    throw InputError(
        fmt::format("--warn would signal at the very start: {} is not less than --time {}",
                    duration_text(warning->lead), duration_text(job.request.limit)));
  }
  if (job.resumes > 0 && !job.requeue)
    throw InputError(
        "--resume-on-timeout does not go with --no-requeue: a resumed task starts again");
}

/// Reads the items of `--each-line`, `--each-row` and `--param`, and gives the job a task for each.
/// Returns null if there is no such option.
Shared<Table> read_sweep(const Options& options, JobOptions& job, std::vector<Title>& titles) {
  const auto lines = options.get("each-line");
  const auto rows = options.get("each-row");
  const auto parameters = options.all("param");
  if (std::ranges::count(std::array{lines.has_value(), rows.has_value(), job.indices.is_array()},
                         true) > 1) {
    throw InputError("give only one of --array, --each-line and --each-row");
  }
  if (!parameters.empty() && (lines || job.indices.is_array())) {
    throw InputError(fmt::format(
        "--param does not go with {}: make that another --param, such as {}",
        lines ? "--each-line" : "--array", lines ? "file=a.txt,b.txt" : "seed=$(seq -s, 1 10)"));
  }
  if (options.has("null") && !lines) throw InputError("-0 goes with --each-line");
  if (!lines && !rows && parameters.empty()) return nullptr;
  Table table;
  if (lines) table = read_lines(Source::read(*lines), options.has("null"));
  if (rows) table = read_rows(Source::read(*rows), &titles);
  if (!parameters.empty()) table = make_grid(parameters, rows ? &table : nullptr);
  const auto count = table.cells.size() / table.width();
  if (count > max_tasks_per_job)
    throw InputError(fmt::format("a sweep has at most {} items", max_tasks_per_job));
  if (count > 0) job.indices.append(1, 1, static_cast<std::uint32_t>(count));
  return share(std::move(table));
}

}  // namespace

const OptionSpecs& job_option_specs() {
  static const OptionSpecs specs = [] {
    OptionSpecs all;
    for (const auto& option : job_options()) all.push_back(option.spec);
    return all;
  }();
  return specs;
}

JobTemplate make_template(const Options& options, const Submitter& submitter) {
  JobOptions job{.process = {.submit_folder = submitter.cwd,
                             .umask = submitter.umask,
                             .limits = submitter.limits}};
  apply_all(options, job);
  if (options.get("name").value_or("").size() > longest_name)
    throw InputError(fmt::format("--name is over {} bytes long", longest_name));
  const auto bind = options.get("bind").value_or("cores");
  if (bind != "cores" && bind != "none")
    throw InputError(unknown_name("--bind value", bind, {"cores", "none"}));
  job.request.pin = options.has("cpus") && bind == "cores";
  if (job.ranks > 0) make_room_for_ranks(options, job);
  job.request.rules = parse_rules(options);
  job.staging = parse_staging(options);
  job.size = parse_auto_size(options);
  if (job.preemptible && !job.requeue)
    throw InputError("--preemptible does not go with --no-requeue: a preempted task starts again");
  check_checkpoints(job);
  if (job.spread && !may_be_spread(job))
    throw InputError(
        "--spread does not go with --tag, --with or --apart: each instance sees only its own "
        "tasks' tags");
  std::vector<Title> titles;
  auto table = read_sweep(options, job, titles);
  const bool states_size = std::ranges::any_of(
      std::array{"cpus", "gpus", "mem", "disk", "resource", "nodes", "ranks", "size"},
      [&](const char* name) { return options.has(name); });
  return {.name = options.get("name").value_or(""),
          .options = share(std::move(job)),
          .environment = submitter.environment,
          .table = std::move(table),
          .titles = std::move(titles),
          .states_size = states_size,
          .is_typed_grid = options.has("param") && !options.has("each-row")};
}

Request with_size_options(const Request& request, const Options& options) {
  JobOptions job{.request = request};
  apply_all(options, job);
  return job.request;
}

NewJob make_job(const JobTemplate& from, const std::vector<std::string>& command,
                Warnings& warnings) {
  if (command.empty() || command[0].empty()) throw InputError("the command is empty");
  if (from.options->spread && !from.options->indices.is_array())
    throw InputError(
        "--spread shares out a sweep: add --array, --each-line, --each-row or --param");
  refuse_unread_directives(from, command);
  check_sweep(from, command, warnings);
  if (from.options->staging) check_staging(from);
  auto name =
      from.name.empty() ? command[0].substr(command[0].rfind('/') + 1, longest_name) : from.name;
  return {.name = std::move(name),
          .program = {.command = join_words(command),
                      .options = from.options,
                      .environment = from.environment,
                      .table = from.table}};
}

}  // namespace rota::config
