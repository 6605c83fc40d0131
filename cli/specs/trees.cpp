// The commands that make and show child instances, and those that run their processes.
#include "cli/commands/commands.hpp"
#include "cli/specs/groups.hpp"
#include "cli/specs/option_helpers.hpp"
#include "config/job/job_options.hpp"
#include "config/job/share_options.hpp"
#include "config/worker_options.hpp"

namespace rota::cli {
namespace {

/// A child takes a job's options, but for those that concern sweeps, files and MPI.
config::OptionSpecs nest_options() {
  config::OptionSpecs options{
      {"name", "NAME", "The child's name, by which --at /NAME addresses it"},
      {"preset", "P", "Its policy (default easy)"},
      repeatable({"set", "K=V", "Set one of its parameters"}),
      config_option(),
      {"policy-on", "head|worker", "Where its policy actor runs (default head)"},
      {"wait", "", "Then wait until it has ended"}};
  for (auto option : config::job_option_specs()) {
    if (option.group == "Sweeps" || option.group == "Data" || option.name == "name" ||
        option.name == "ranks" || option.name == "preemptible" || option.name == "warn" ||
        option.name == "resume-on-timeout")
      continue;
    if (option.name == "grace")
      option.help = "Time for its tasks to end when it is stopped (default 30s)";
    options.push_back(std::move(option));
  }
  return options + config::share_option_specs();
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
  return options + config::share_option_specs();
}

}  // namespace

CommandSpecs tree_commands() {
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
       .summary = "Change a child's size or share; shrinking waits for its tasks, and kills none",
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

CommandSpecs process_commands() {
  return {
      {.name = "supervise",
       .handler = run_in_rotad,
       .summary = "The command of a job of `rota nest`",
       .operands = "[-- COMMAND...]",
       .takes_command = true},
      {.name = "actor",
       .handler = run_in_rotad,
       .summary = "One actor of `rota start --split`",
       .operands = "ROLE CLOCK..."},
      {.name = "remote-policy",
       .handler = run_in_rotad,
       .summary = "The policy actor of `rota nest --policy-on worker`",
       .operands = "INSTANCE ADDRESS..."},
  };
}

}  // namespace rota::cli
