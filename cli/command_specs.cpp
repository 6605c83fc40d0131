#include "cli/command_specs.hpp"

#include <algorithm>

#include "config/job/job_options.hpp"
#include "config/worker_options.hpp"
#include "core/model/errors.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

config::OptionSpecs operator+(config::OptionSpecs first, const config::OptionSpecs& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

config::OptionSpec hidden(const char* name, const char* value = "") {
  return {name, value, "", ""};
}

std::vector<CommandSpec> instance_commands() {
  const char* group = "Instances and workers";
  const config::OptionSpec config{"config", "FILE", "A TOML file of parameters and presets"};
  const config::OptionSpec set{"set", "K=V", "Set a parameter; `rota preset show P` lists them",
                               "Options", true};
  return {
      {"start", group, "Start or resume an instance, with a local worker",
       "rota start --preset conservative --cpus 8",
       config::OptionSpecs{
           {"preset", "P", "The policy (default: the last one used, or easy)"},
           set,
           config,
           {"listen", "HOST:PORT", "Admit holders of DIR/access over TCP; port 0 picks a free one"},
           {"metrics", "HOST:PORT",
            "Serve Prometheus metrics, to anyone who can connect; :PORT is loopback"},
           {"split", "", "Run the queue, policy and resource actors as three processes"},
           {"foreground", "", "Stay attached, and log to stderr"},
           {"no-worker", "", "Start no local worker"},
           {"forget", "OPTION",
            "Drop an option that is kept from the last start, such as listen or cpus; or all",
            "Options", true},
           {"take-over", "", "Start here although the folder was last run on another host"},
           hidden("child", "KIND")} +
           config::worker_option_specs()},
      {"stop",
       group,
       "Stop the instance; running tasks are stopped and requeued",
       "rota stop --drain",
       {{"drain", "", "Wait for running tasks instead"},
        {"keep-running", "", "Leave workers and their tasks running, for the next start"}}},
      {"status", group, "Show the instance's preset and its tasks in each state",
       "rota status --json"},
      {"salvage",
       group,
       "Copy what can be read of a damaged instance into a new folder",
       "rota salvage ~/rota-new",
       {},
       "NEW-DIR"},
      {"instances", group, "List the instances in the default folders", "rota instances"},
      {"worker", group, "Run a worker in the foreground; it waits for the instance",
       "rota worker --access access --cpus 16 --gpus 2",
       config::worker_option_specs() +
           config::OptionSpecs{
               {"emulate", "N", "Be N such workers, whose tasks only wait for their \"runtime\""},
               hidden("child", "KIND")}},
      {"workers", group, "List the workers and what is allocated on them", "rota workers"},
      {"drain", group, "Give a worker no more tasks", "rota drain node7", {}, "NAME..."},
      {"resume", group, "Give a drained worker tasks again", "rota resume node7", {}, "NAME..."},
      {"provision slurm",
       group,
       "Ask Slurm for workers while jobs wait, and let them go when idle",
       "rota provision slurm --max 20 --cpus 32 --time 4h -- --partition=short",
       {{"max", "N", "The most allocations at once, queued ones included (default 4)"},
        {"idle", "DURATION", "Let a worker go after this long without a task (default 1m)"},
        {"interval", "DURATION", "How often to look at the queue and at Slurm (default 10s)"},
        {"name", "NAME", "The pool's name, with which its workers' names begin (default slurm)"},
        {"dry-run", "", "Only print the batch script and the sbatch command"},
        {"time", "DURATION", "Its length (default 1h)", "Each allocation"},
        {"cpus", "N", "Its CPUs (default 1)", "Each allocation"},
        {"mem", "SIZE", "Its memory (default: what Slurm gives)", "Each allocation"},
        {"gpus", "N", "Its GPUs (default 0)", "Each allocation"},
        {"resource", "NAME=N", "A count that its worker declares", "Each allocation", true},
        {"label", "K=V", "A label of its worker", "Each allocation", true},
        {"taint", "T", "A taint of its worker", "Each allocation", true}},
       "[-- SBATCH_OPTION...]"},
      {"preset list", group, "List the presets", "rota preset list", {config}},
      {"preset show",
       group,
       "Show a preset's plugin and effective parameters",
       "rota preset show hybrid --set queue-depth=200",
       {set, config},
       "PRESET"},
      {"preset use",
       group,
       "Switch a running instance to another preset; no job is disturbed",
       "rota preset use conservative --set reservation-depth=100",
       {set, config},
       "PRESET"},
      {"sim",
       "Replay",
       "Replay an SWF log, a job file or a sacct export under one or more presets",
       "rota sim jobs.jsonl --procs 64 --preset fcfs --preset easy",
       {{"preset", "P", "A preset to replay under (default easy); several are compared", "Options",
         true},
        {"set", "[P:]K=V", "Set a parameter, for all the presets or for one", "Options", true},
        config,
        {"history", "", "Replay the instance's own ended jobs, in place of a file"},
        {"procs", "N", "Replay on one worker with N CPUs"},
        {"cluster", "FILE.toml", "Replay on these [[worker]] tables"},
        {"until", "DURATION", "Stop after the pass at this time"},
        {"schedule", "OUT.csv", "Write each job's start, end and workers; - is stdout"},
        {"report", "OUT.html", "Write a page with each preset's timeline, and the comparison"}},
       "[WORKLOAD]"},
      {"supervise", "", "One rank of a job of `rota nest`", "",
       config::worker_option_specs() +
           config::OptionSpecs{set, hidden("path", "P"), hidden("job", "ID"),
                               hidden("attempt", "N"), hidden("rank", "N"), hidden("nodes", "N"),
                               hidden("grace", "T"), hidden("preset", "P"), hidden("plugin", "P")},
       "[-- COMMAND...]", true},
      {"ranks",
       "",
       "One worker's part of a job with --ranks",
       "",
       {hidden("attempt", "N"), hidden("node", "N"), hidden("nodes", "N"), hidden("ranks", "N"),
        hidden("grace", "T")},
       "-- COMMAND...",
       true},
      {"manual", "", "Print the manual page's source", ""},
      {"complete", "", "List the completions of a command line", "", {}, "-- WORD...", true},
      {"actor", "", "One actor of `rota start --split`", "", {}, "ROLE"},
  };
}

std::vector<CommandSpec> tree_commands() {
  const char* group = "Trees of instances";
  config::OptionSpecs options{
      {"name", "NAME", "The child's name, by which --at /NAME addresses it"},
      {"preset", "P", "Its policy (default easy)"},
      {"set", "K=V", "Set one of its parameters", "Options", true},
      {"config", "FILE", "A TOML file of parameters and presets"},
      {"wait", "", "Then wait until it has ended"}};
  config::OptionSpecs sizes{{"wait", "", "Wait until it has drained to the new size"}};
  for (auto spec : config::job_option_specs()) {
    if (spec.group == "Size" && spec.name != "bind") sizes.push_back(spec);
    if (spec.name == "grace")
      spec.help = "Time to stop its tasks and hand over its records (default 30s)";
    if (spec.group != "Sweeps" && spec.group != "Data" && spec.name != "name" &&
        spec.name != "ranks")
      options.push_back(std::move(spec));
  }
  for (auto& spec : sizes) {
    if (spec.name == "cpus") spec.help = "CPUs on each of its workers";
    if (spec.name == "gpus") spec.help = "Whole GPUs";
    if (spec.name == "nodes") spec.help = "How many workers it has a slice of";
    if (spec.name == "time") spec.help = "A new time limit, or none";
  }
  return {{"nest", group, "Queue a job that is a whole instance, with its own preset",
           "rota nest --name ensemble --cpus 8 --mem 16G --preset htc -- ./submit-members.sh",
           options, "[-- COMMAND...]", true},
          {"deploy",
           group,
           "Bring up the tree that a file describes, or change what differs from it",
           "rota deploy tree.toml --dry-run",
           {{"dry-run", "", "Only show the plan"},
            {"prune", "", "Cancel children that the file does not name"},
            {"config", "FILE", "A TOML file of parameters and presets"}},
           "FILE.toml"},
          {"resize", group, "Grow or shrink a child; shrinking waits for its tasks, and kills none",
           "rota resize /ensemble --cpus 16 --mem 32G", sizes, "PATH"},
          {"tree", group, "List the instance and its descendants", "rota tree"}};
}

std::vector<CommandSpec> measuring_commands() {
  const char* group = "Measuring";
  const config::OptionSpec since{"since", "DURATION",
                                 "Only this much of the past (default: the instance's whole life)"};
  return {
      {"overhead",
       group,
       "Show where Rota's own time goes, or predict a run from it",
       "rota overhead --predict --tasks 100000 --runtime 250ms --slots 512",
       {since,
        {"predict", "",
         "Give the makespan, efficiency and bottleneck of such a run:", "Prediction"},
        {"tasks", "N", "How many tasks it has", "Prediction"},
        {"runtime", "DURATION", "How long each one works", "Prediction"},
        {"slots", "N", "How many run at once (default: the workers' CPUs)", "Prediction"},
        {"fan-out", "N", "Spread them over N children, which share the slots", "Prediction"}}},
      {"metrics", group, "Print the instance's metrics as Prometheus text",
       "rota metrics | grep rota_tasks"},
      {"report",
       group,
       "Write a page with the timeline, the overhead and a comparison of presets",
       "rota report run.html --since 2h",
       {since,
        {"preset", "P", "A preset to compare (default: fcfs, easy and, for few jobs, conservative)",
         "Options", true},
        {"set", "[P:]K=V", "Set a parameter, for all of those or for one", "Options", true},
        {"config", "FILE", "A TOML file of parameters and presets"}},
       "FILE.html"}};
}

std::vector<CommandSpec> client_commands() {
  const char* group = "Other tools";
  return {{"slurm-path", group,
           "Print the folder of an sbatch, squeue, scancel, sacct and srun that talk to Rota",
           "export PATH=$(rota slurm-path):$PATH"},
          {"snakemake profile", group, "Print the folder of the profile for Snakemake",
           "snakemake --profile \"$(rota snakemake profile)\""},
          {"snakemake submit",
           group,
           "Queue one of Snakemake's job scripts, with its rule's resources",
           "rota snakemake submit jobscript.sh",
           {},
           "SCRIPT"},
          {"snakemake status",
           group,
           "Print running, success or failed, waiting out any restart",
           "rota snakemake status 12",
           {},
           "ID"}};
}

std::vector<CommandSpec> job_commands() {
  const char* group = "Jobs";
  const config::OptionSpec time{"time", "DURATION", "A new time limit, or none"};
  const config::OptionSpec state{"state", "S", "Only tasks in this state, or in any of a,b",
                                 "Options", true};
  return {
      {"submit", group, "Queue a job and print its id",
       "rota submit --cpus 2 --time 10m --array 1-100 -- ./simulate {index}",
       config::OptionSpecs{{"wait", "", "Then wait, as `rota wait` does"},
                           {"file", "JOBS.jsonl",
                            "Submit a job for each line: a JSON object of options and \"command\""},
                           {"commands", "FILE", "Submit a job for each line: a shell command"}} +
           config::job_option_specs(),
       "[-- COMMAND...]", true},
      {"run", group, "Run a job or a sweep and stream its output; needs no instance",
       "find . -name '*.log' -print0 | rota run -0 --each-line - -- gzip {}",
       config::OptionSpecs{
           {"unordered", "", "Print each task's output as it ends, not in input order"},
           {"private", "", "Use a private instance even if the default one is running"}} +
           config::job_option_specs(),
       "-- COMMAND...", true},
      {"jobs",
       group,
       "List unfinished jobs, or the given ones",
       "rota jobs --all --state failed",
       {{"all", "", "Ended jobs too", "Options", false, 'a'},
        state,
        {"tasks", "", "A line for each task of an array"},
        {"recursive", "", "Those of every descendant too", "Options", false, 'r'}},
       "[ID...]"},
      {"show", group, "Show a job's details and history", "rota show 12_7", {}, "ID..."},
      {"why",
       group,
       "Say why a job waits, what is in its way, and when it should start",
       "rota why 12",
       {},
       "[ID...]"},
      {"logs",
       group,
       "Print a job's output; an array's in index order",
       "rota logs 12_7 --stderr --follow",
       {{"stderr", "", "The standard error, not the standard output"},
        {"follow", "", "Keep printing until the job has ended", "Options", false, 'f'},
        {"attempt", "N", "That attempt's, not the last one's"}},
       "ID"},
      {"wait",
       group,
       "Wait for jobs, or for all that is unfinished; 0 only if all completed",
       "rota wait 12 13",
       {},
       "[ID...]"},
      {"cancel",
       group,
       "Cancel jobs or tasks, stopping those that run",
       "rota cancel 12 13_7",
       {},
       "ID..."},
      {"hold", group, "Keep waiting tasks from starting", "rota hold 12", {}, "ID..."},
      {"release", group, "Let held tasks start", "rota release 12", {}, "ID..."},
      {"retry",
       group,
       "Rerun the tasks that did not complete, and the dependants that they cancelled",
       "rota retry 12 --state timeout --time 2h",
       {state, time, {"mem", "SIZE", "A new amount of memory"}},
       "ID..."},
      {"purge",
       group,
       "Remove ended jobs and their output, to bound the instance's folder",
       "rota purge --older-than 30d --keep 1000",
       {{"older-than", "DURATION", "Only jobs that ended at least this long ago"},
        {"keep", "N", "Leave the N newest ended jobs"},
        {"all", "", "Every ended job"},
        {"output-only", "", "Remove only the output, and keep the records"},
        {"dry-run", "", "Only count them"}},
       "[ID...]"},
      {"update",
       group,
       "Change a job's time limit or priority",
       "rota update 12 --time 4h --priority 10",
       {time, {"priority", "N", "A new priority; higher goes first"}},
       "ID..."},
  };
}

}  // namespace

const config::OptionSpecs& global_option_specs() {
  static const config::OptionSpecs specs{
      {"dir", "DIR", "The instance's folder (default: $ROTA_DIR, or this host's own)",
       "Everywhere"},
      {"access", "FILE", "Reach an instance on another machine, by its access file", "Everywhere"},
      {"at", "PATH", "Address a descendant of that instance, such as /a/b", "Everywhere"},
      {"json", "", "Print one JSON object a line", "Everywhere"}};
  return specs;
}

const std::vector<CommandSpec>& command_specs() {
  static const auto specs = [] {
    auto all = job_commands();
    std::ranges::move(instance_commands(), std::back_inserter(all));
    std::ranges::move(tree_commands(), std::back_inserter(all));
    std::ranges::move(measuring_commands(), std::back_inserter(all));
    std::ranges::move(client_commands(), std::back_inserter(all));
    return all;
  }();
  return specs;
}

const CommandSpec* find_command(std::string_view name) {
  const auto found = std::ranges::find(command_specs(), name, &CommandSpec::name);
  return found != command_specs().end() ? &*found : nullptr;
}

config::OptionSpecs CommandSpec::all_options() const { return options + global_option_specs(); }

client::Destination Invocation::destination() const {
  const auto folder = options.get("dir");
  const auto access = options.get("access");
  if (folder && access) throw InputError("give --dir or --access, not both");
  if (folder == "" || access == "") throw InputError("--dir and --access need a path");
  auto at = options.get("at").value_or("");
  if (options.has("at") && at.empty()) throw InputError("--at needs a path, such as /a/b");
  if (!at.empty() && (command == "start" || command == "worker" || command == "provision slurm" ||
                      command == "instances")) {
    if (at != "/")
      throw InputError("`rota " + command +
                       "` takes no --at: a child is started by `rota nest`, and its workers are "
                       "slices of its parent's");
    at.clear();
  }
  if (access) return {{}, std::filesystem::absolute(*access), at};
  const auto named = folder ? folder : os::environment_variable("ROTA_DIR");
  return {os::Folder{named ? Path{*named} : os::Folder::default_path()}.path(), {}, at};
}

}  // namespace rota::cli
