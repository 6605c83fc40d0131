// The table of commands. An option is written as its name, the name of its value, and its help.
#include "cli/command_specs.hpp"

#include <algorithm>

#include "cli/commands/commands.hpp"
#include "config/job/job_options.hpp"
#include "config/worker_options.hpp"

namespace rota::cli {
namespace {

config::OptionSpecs operator+(config::OptionSpecs first, const config::OptionSpecs& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

config::OptionSpec hidden(const char* name, const char* value = "") {
  return {.name = name, .value = value, .group = ""};
}

config::OptionSpec repeatable(config::OptionSpec option) {
  option.repeatable = true;
  return option;
}

config::OptionSpec with_letter(char letter, config::OptionSpec option) {
  option.letter = letter;
  return option;
}

config::OptionSpecs in_group(const char* group, config::OptionSpecs options) {
  for (auto& option : options) option.group = group;
  return options;
}

config::OptionSpec config_option() {
  return {"config", "FILE", "A TOML file of parameters and presets"};
}

config::OptionSpec set_option() {
  return repeatable({"set", "K=V", "Set a parameter; `rota preset show P` lists them"});
}

config::OptionSpecs provision_options() {
  const config::OptionSpecs of_pool{
      {"max", "N", "The most allocations at once, queued ones included (default 4)"},
      {"idle", "DURATION", "Let a worker go after this long without a task (default 1m)"},
      {"interval", "DURATION", "How often to look at the queue and at Slurm (default 10s)"},
      {"name", "NAME", "The pool's name, with which its workers' names begin (default slurm)"},
      {"dry-run", "", "Only print the batch script and the sbatch command"}};
  return of_pool + in_group("Each allocation",
                            {{"time", "DURATION", "Its length (default 1h)"},
                             {"cpus", "N", "Its CPUs (default 1)"},
                             {"mem", "SIZE", "Its memory (default: what Slurm gives)"},
                             {"gpus", "N", "Its GPUs (default 0)"},
                             repeatable({"resource", "NAME=N", "A count that its worker declares"}),
                             repeatable({"label", "K=V", "A label of its worker"}),
                             repeatable({"taint", "T", "A taint of its worker"})});
}

std::vector<CommandSpec> instance_commands() {
  const char* group = "Instances and workers";
  const auto config = config_option();
  const auto set = set_option();
  return {
      {.name = "start",
       .handler = start_command,
       .group = group,
       .summary = "Start or resume an instance, with a local worker",
       .example = "rota start --preset conservative --cpus 8",
       .options =
           config::OptionSpecs{
               {"preset", "P", "The policy (default: the last one used, or easy)"},
               set,
               config,
               {"listen", "HOST:PORT",
                "Admit holders of DIR/access over TCP; port 0 picks a free one"},
               {"metrics", "HOST:PORT",
                "Serve Prometheus metrics, to anyone who can connect; :PORT is loopback"},
               {"split", "", "Run the queue, policy and resource actors as three processes"},
               {"foreground", "", "Stay attached, and log to stderr"},
               {"no-worker", "", "Start no local worker"},
               repeatable({"forget", "OPTION",
                           "Drop an option that is kept from the last start, such as listen or "
                           "cpus; or all"}),
               {"take-over", "", "Start here although the folder was last run on another host"},
               hidden("child", "KIND")} +
           config::worker_option_specs()},
      {.name = "stop",
       .handler = stop_command,
       .group = group,
       .summary = "Stop the instance; running tasks are stopped and requeued",
       .example = "rota stop --drain",
       .options = {{"drain", "", "Wait for running tasks instead"},
                   {"keep-running", "",
                    "Leave workers and their tasks running, for the next start"}}},
      {.name = "status",
       .handler = status_command,
       .group = group,
       .summary = "Show the instance's preset and its tasks in each state",
       .example = "rota status --json"},
      {.name = "salvage",
       .handler = run_in_rotad,
       .group = group,
       .summary = "Copy what can be read of a damaged instance into a new folder",
       .example = "rota salvage ~/rota-new",
       .operands = "NEW-DIR"},
      {.name = "instances",
       .handler = instances_command,
       .group = group,
       .summary = "List the instances in the default folders",
       .example = "rota instances"},
      {.name = "worker",
       .handler = run_in_rotad,
       .group = group,
       .summary = "Run a worker in the foreground; it waits for the instance",
       .example = "rota worker --access access --cpus 16 --gpus 2",
       .options =
           config::worker_option_specs() +
           config::OptionSpecs{
               {"emulate", "N", "Be N such workers, whose tasks only wait for their \"runtime\""},
               hidden("child", "KIND")}},
      {.name = "workers",
       .handler = workers_command,
       .group = group,
       .summary = "List the workers and what is allocated on them",
       .example = "rota workers"},
      {.name = "drain",
       .handler = drain_command,
       .group = group,
       .summary = "Give a worker no more tasks",
       .example = "rota drain node7",
       .operands = "NAME..."},
      {.name = "resume",
       .handler = resume_command,
       .group = group,
       .summary = "Give a drained worker tasks again",
       .example = "rota resume node7",
       .operands = "NAME..."},
      {.name = "provision slurm",
       .handler = run_in_rotad,
       .group = group,
       .summary = "Ask Slurm for workers while jobs wait, and let them go when idle",
       .example = "rota provision slurm --max 20 --cpus 32 --time 4h -- --partition=short",
       .options = provision_options(),
       .operands = "[-- SBATCH_OPTION...]"},
      {.name = "preset list",
       .handler = run_in_rotad,
       .group = group,
       .summary = "List the presets",
       .example = "rota preset list",
       .options = {config}},
      {.name = "preset show",
       .handler = run_in_rotad,
       .group = group,
       .summary = "Show a preset's plugin and effective parameters",
       .example = "rota preset show hybrid --set queue-depth=200",
       .options = {set, config},
       .operands = "PRESET"},
      {.name = "preset use",
       .handler = run_in_rotad,
       .group = group,
       .summary = "Switch a running instance to another preset; no job is disturbed",
       .example = "rota preset use conservative --set reservation-depth=100",
       .options = {set, config},
       .operands = "PRESET"},
      {.name = "sim",
       .handler = run_in_rotad,
       .group = "Replay",
       .summary = "Replay an SWF log, a job file or a sacct export under one or more presets",
       .example = "rota sim jobs.jsonl --procs 64 --preset fcfs --preset easy",
       .options =
           {repeatable(
                {"preset", "P", "A preset to replay under (default easy); several are compared"}),
            repeatable({"set", "[P:]K=V", "Set a parameter, for all the presets or for one"}),
            config,
            {"history", "", "Replay the instance's own ended jobs, in place of a file"},
            {"procs", "N", "Replay on one worker with N CPUs"},
            {"cluster", "FILE.toml", "Replay on these [[worker]] tables"},
            {"until", "DURATION", "Stop after the pass at this time"},
            {"schedule", "OUT.csv", "Write each job's start, end and workers; - is stdout"},
            {"report", "OUT.html", "Write a page with each preset's timeline, and the comparison"}},
       .operands = "[WORKLOAD]"},
  };
}

/// A child takes a job's options, but for those that concern sweeps, files and MPI.
config::OptionSpecs nest_options() {
  config::OptionSpecs options{
      {"name", "NAME", "The child's name, by which --at /NAME addresses it"},
      {"preset", "P", "Its policy (default easy)"},
      repeatable({"set", "K=V", "Set one of its parameters"}),
      config_option(),
      {"wait", "", "Then wait until it has ended"}};
  for (auto option : config::job_option_specs()) {
    if (option.group == "Sweeps" || option.group == "Data" || option.name == "name" ||
        option.name == "ranks")
      continue;
    if (option.name == "grace")
      option.help = "Time to stop its tasks and hand over its records (default 30s)";
    options.push_back(std::move(option));
  }
  return options;
}

config::OptionSpecs resize_options() {
  config::OptionSpecs options{{"wait", "", "Wait until it has drained to the new size"}};
  for (auto option : config::job_option_specs()) {
    if (option.group != "Size" || option.name == "bind") continue;
    if (option.name == "cpus") option.help = "CPUs on each of its workers";
    if (option.name == "gpus") option.help = "Whole GPUs";
    if (option.name == "nodes") option.help = "How many workers it has a slice of";
    if (option.name == "time") option.help = "A new time limit, or none";
    options.push_back(std::move(option));
  }
  return options;
}

std::vector<CommandSpec> tree_commands() {
  const char* group = "Trees of instances";
  return {
      {.name = "nest",
       .handler = run_in_rotad,
       .group = group,
       .summary = "Queue a job that is a whole instance, with its own preset",
       .example =
           "rota nest --name ensemble --cpus 8 --mem 16G --preset htc -- ./submit-members.sh",
       .options = nest_options(),
       .operands = "[-- COMMAND...]",
       .takes_command = true},
      {.name = "deploy",
       .handler = run_in_rotad,
       .group = group,
       .summary = "Bring up the tree that a file describes, or change what differs from it",
       .example = "rota deploy tree.toml --dry-run",
       .options = {{"dry-run", "", "Only show the plan"},
                   {"prune", "", "Cancel children that the file does not name"},
                   config_option()},
       .operands = "FILE.toml"},
      {.name = "resize",
       .handler = resize_command,
       .group = group,
       .summary = "Grow or shrink a child; shrinking waits for its tasks, and kills none",
       .example = "rota resize /ensemble --cpus 16 --mem 32G",
       .options = resize_options(),
       .operands = "PATH"},
      {.name = "tree",
       .handler = tree_command,
       .group = group,
       .summary = "List the instance and its descendants",
       .example = "rota tree"},
  };
}

std::vector<CommandSpec> measuring_commands() {
  const char* group = "Measuring";
  const config::OptionSpec since{"since", "DURATION",
                                 "Only this much of the past (default: the instance's whole life)"};
  return {
      {.name = "overhead",
       .handler = run_in_rotad,
       .group = group,
       .summary = "Show where Rota's own time goes, or predict a run from it",
       .example = "rota overhead --predict --tasks 100000 --runtime 250ms --slots 512",
       .options =
           config::OptionSpecs{since} +
           in_group("Prediction",
                    {{"predict", "", "Give the makespan, efficiency and bottleneck of such a run:"},
                     {"tasks", "N", "How many tasks it has"},
                     {"runtime", "DURATION", "How long each one works"},
                     {"slots", "N", "How many run at once (default: the workers' CPUs)"},
                     {"fan-out", "N", "Spread them over N children, which share the slots"}})},
      {.name = "metrics",
       .handler = run_in_rotad,
       .group = group,
       .summary = "Print the instance's metrics as Prometheus text",
       .example = "rota metrics | grep rota_tasks"},
      {.name = "report",
       .handler = run_in_rotad,
       .group = group,
       .summary = "Write a page with the timeline, the overhead and a comparison of presets",
       .example = "rota report run.html --since 2h",
       .options =
           {since,
            repeatable(
                {"preset", "P",
                 "A preset to compare (default: fcfs, easy and, for few jobs, conservative)"}),
            repeatable({"set", "[P:]K=V", "Set a parameter, for all of those or for one"}),
            config_option()},
       .operands = "FILE.html"},
  };
}

std::vector<CommandSpec> tool_commands() {
  const char* group = "Other tools";
  return {
      {.name = "slurm-path",
       .handler = slurm_path_command,
       .group = group,
       .summary =
           "Print the folder of an sbatch, squeue, scancel, sacct and srun that talk to Rota",
       .example = "export PATH=$(rota slurm-path):$PATH"},
      {.name = "snakemake profile",
       .handler = snakemake_profile_command,
       .group = group,
       .summary = "Print the folder of the profile for Snakemake",
       .example = "snakemake --profile \"$(rota snakemake profile)\""},
      {.name = "snakemake submit",
       .handler = snakemake_submit_command,
       .group = group,
       .summary = "Queue one of Snakemake's job scripts, with its rule's resources",
       .example = "rota snakemake submit jobscript.sh",
       .operands = "SCRIPT"},
      {.name = "snakemake status",
       .handler = snakemake_status_command,
       .group = group,
       .summary = "Print running, success or failed, waiting out any restart",
       .example = "rota snakemake status 12",
       .operands = "ID"},
  };
}

std::vector<CommandSpec> job_commands() {
  const char* group = "Jobs";
  const config::OptionSpec time{"time", "DURATION", "A new time limit, or none"};
  const config::OptionSpec state =
      repeatable({"state", "S", "Only tasks in this state, or in any of a,b"});
  return {
      {.name = "submit",
       .handler = submit_command,
       .group = group,
       .summary = "Queue a job and print its id",
       .example = "rota submit --cpus 2 --time 10m --array 1-100 -- ./simulate {index}",
       .options =
           config::OptionSpecs{
               {"wait", "", "Then wait, as `rota wait` does"},
               {"file", "JOBS.jsonl",
                "Submit a job for each line: a JSON object of options and \"command\""},
               {"commands", "FILE", "Submit a job for each line: a shell command"}} +
           config::job_option_specs(),
       .operands = "[-- COMMAND...]",
       .takes_command = true},
      {.name = "run",
       .handler = run_command,
       .group = group,
       .summary = "Run a job or a sweep and stream its output; needs no instance",
       .example = "find . -name '*.log' -print0 | rota run -0 --each-line - -- gzip {}",
       .options =
           config::OptionSpecs{
               {"unordered", "", "Print each task's output as it ends, not in input order"},
               {"private", "", "Use a private instance even if the default one is running"}} +
           config::job_option_specs(),
       .operands = "-- COMMAND...",
       .takes_command = true},
      {.name = "jobs",
       .handler = jobs_command,
       .group = group,
       .summary = "List unfinished jobs, or the given ones",
       .example = "rota jobs --all --state failed",
       .options = {with_letter('a', {"all", "", "Ended jobs too"}),
                   state,
                   {"tasks", "", "A line for each task of an array"},
                   with_letter('r', {"recursive", "", "Those of every descendant too"})},
       .operands = "[ID...]"},
      {.name = "show",
       .handler = show_command,
       .group = group,
       .summary = "Show a job's details and history",
       .example = "rota show 12_7",
       .operands = "ID..."},
      {.name = "why",
       .handler = why_command,
       .group = group,
       .summary = "Say why a job waits, what is in its way, and when it should start",
       .example = "rota why 12",
       .operands = "[ID...]"},
      {.name = "logs",
       .handler = logs_command,
       .group = group,
       .summary = "Print a job's output; an array's in index order",
       .example = "rota logs 12_7 --stderr --follow",
       .options = {{"stderr", "", "The standard error, not the standard output"},
                   with_letter('f', {"follow", "", "Keep printing until the job has ended"}),
                   {"attempt", "N", "That attempt's, not the last one's"}},
       .operands = "ID"},
      {.name = "wait",
       .handler = wait_command,
       .group = group,
       .summary = "Wait for jobs, or for all that is unfinished; 0 only if all completed",
       .example = "rota wait 12 13",
       .operands = "[ID...]"},
      {.name = "cancel",
       .handler = cancel_command,
       .group = group,
       .summary = "Cancel jobs or tasks, stopping those that run",
       .example = "rota cancel 12 13_7",
       .operands = "ID..."},
      {.name = "hold",
       .handler = hold_command,
       .group = group,
       .summary = "Keep waiting tasks from starting",
       .example = "rota hold 12",
       .operands = "ID..."},
      {.name = "release",
       .handler = release_command,
       .group = group,
       .summary = "Let held tasks start",
       .example = "rota release 12",
       .operands = "ID..."},
      {.name = "retry",
       .handler = retry_command,
       .group = group,
       .summary = "Rerun the tasks that did not complete, and the dependants that they cancelled",
       .example = "rota retry 12 --state timeout --time 2h",
       .options = {state, time, {"mem", "SIZE", "A new amount of memory"}},
       .operands = "ID..."},
      {.name = "purge",
       .handler = purge_command,
       .group = group,
       .summary = "Remove ended jobs and their output, to bound the instance's folder",
       .example = "rota purge --older-than 30d --keep 1000",
       .options = {{"older-than", "DURATION", "Only jobs that ended at least this long ago"},
                   {"keep", "N", "Leave the N newest ended jobs"},
                   {"all", "", "Every ended job"},
                   {"output-only", "", "Remove only the output, and keep the records"},
                   {"dry-run", "", "Only count them"}},
       .operands = "[ID...]"},
      {.name = "update",
       .handler = update_command,
       .group = group,
       .summary = "Change a job's time limit or priority",
       .example = "rota update 12 --time 4h --priority 10",
       .options = {time, {"priority", "N", "A new priority; higher goes first"}},
       .operands = "ID..."},
  };
}

/// Only Rota itself calls these.
std::vector<CommandSpec> hidden_commands() {
  return {
      {.name = "supervise",
       .handler = run_in_rotad,
       .summary = "One rank of a job of `rota nest`",
       .options =
           config::worker_option_specs() +
           config::OptionSpecs{set_option(), hidden("path", "P"), hidden("job", "ID"),
                               hidden("attempt", "N"), hidden("rank", "N"), hidden("nodes", "N"),
                               hidden("grace", "T"), hidden("preset", "P"), hidden("plugin", "P")},
       .operands = "[-- COMMAND...]",
       .takes_command = true},
      {.name = "ranks",
       .handler = run_in_rotad,
       .summary = "One worker's part of a job with --ranks",
       .options = {hidden("attempt", "N"), hidden("node", "N"), hidden("nodes", "N"),
                   hidden("ranks", "N"), hidden("grace", "T")},
       .operands = "-- COMMAND...",
       .takes_command = true},
      {.name = "manual", .handler = manual_command, .summary = "Print the manual page's source"},
      {.name = "complete",
       .handler = complete_command,
       .summary = "List the completions of a command line",
       .operands = "-- WORD...",
       .takes_command = true},
      {.name = "preset-names",
       .handler = run_in_rotad,
       .summary = "List the names of the built-in presets, for the shell's completion"},
      {.name = "actor",
       .handler = run_in_rotad,
       .summary = "One actor of `rota start --split`",
       .operands = "ROLE CLOCK..."},
  };
}

}  // namespace

const config::OptionSpecs& global_option_specs() {
  static const auto specs =
      in_group("Everywhere",
               {{"dir", "DIR", "The instance's folder (default: $ROTA_DIR, or this host's own)"},
                {"access", "FILE", "Reach an instance on another machine, by its access file"},
                {"at", "PATH", "Address a descendant of that instance, such as /a/b"},
                {"json", "", "Print one JSON object a line"}});
  return specs;
}

const std::vector<CommandSpec>& command_specs() {
  static const auto specs = [] {
    std::vector<CommandSpec> all;
    for (const auto commands : {job_commands, instance_commands, tree_commands, measuring_commands,
                                tool_commands, hidden_commands})
      std::ranges::move(commands(), std::back_inserter(all));
    return all;
  }();
  return specs;
}

const CommandSpec* find_command(std::string_view name) {
  const auto found = std::ranges::find(command_specs(), name, &CommandSpec::name);
  return found != command_specs().end() ? &*found : nullptr;
}

config::OptionSpecs CommandSpec::all_options() const { return options + global_option_specs(); }

}  // namespace rota::cli
