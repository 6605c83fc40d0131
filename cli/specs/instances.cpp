// The commands that start, stop and show an instance and its workers, and choose its preset.
#include "cli/commands/commands.hpp"
#include "cli/specs/groups.hpp"
#include "cli/specs/option_helpers.hpp"
#include "config/worker_options.hpp"

namespace rota::cli {

CommandSpecs instance_commands() {
  return {
      {.name = "start",
       .handler = start_command,
       .group = instances_group,
       .summary = "Start or resume an instance, with a local worker",
       .example = "rota start --preset conservative --cpus 8",
       .options =
           config::OptionSpecs{
               {"preset", "P", "The policy (default: the last one used, or easy)"},
               set_option(),
               config_option(),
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
       .group = instances_group,
       .summary = "Stop the instance; running tasks are stopped and requeued",
       .example = "rota stop --drain",
       .options = {{"drain", "", "Wait for running tasks instead"},
                   {"keep-running", "",
                    "Leave workers and their tasks running, for the next start"}},
       .destroys_work = true},
      {.name = "status",
       .handler = status_command,
       .group = instances_group,
       .summary = "Show the instance's preset and its tasks in each state",
       .example = "rota status --json"},
      {.name = "salvage",
       .handler = run_in_rotad,
       .group = instances_group,
       .summary = "Copy what can be read of a damaged instance into a new folder",
       .example = "rota salvage ~/rota-new",
       .operands = "NEW-DIR"},
      {.name = "instances",
       .handler = instances_command,
       .group = instances_group,
       .summary = "List the instances in the default folders",
       .example = "rota instances"},
  };
}

CommandSpecs worker_commands() {
  return {
      {.name = "worker",
       .handler = run_in_rotad,
       .group = instances_group,
       .summary = "Run a worker in the foreground; it waits for the instance",
       .example = "rota worker --access access --cpus 16 --gpus 2",
       .options =
           config::worker_option_specs() +
           config::OptionSpecs{
               {"emulate", "N", "Be N such workers, whose tasks only wait for their \"runtime\""},
               hidden("child", "KIND")}},
      {.name = "workers",
       .handler = workers_command,
       .group = instances_group,
       .summary = "List the workers and what is allocated on them",
       .example = "rota workers",
       .options = {repeatable({"remove", "NAME", "Take a worker that has gone off the list"})}},
      {.name = "drain",
       .handler = drain_command,
       .group = instances_group,
       .summary = "Give a worker no more tasks, in the whole tree and through its restarts",
       .example = "rota drain node7 --reason 'new disk' --wait",
       .options = {{"reason", "TEXT", "Why, as `rota workers` then shows it"},
                   {"wait", "", "Then wait until no task runs there"}},
       .operands = "NAME..."},
      {.name = "resume",
       .handler = resume_command,
       .group = instances_group,
       .summary = "Give a drained worker tasks again",
       .example = "rota resume node7",
       .operands = "NAME..."},
  };
}

CommandSpecs preset_commands() {
  return {
      {.name = "preset list",
       .handler = run_in_rotad,
       .group = instances_group,
       .summary = "List the presets",
       .example = "rota preset list",
       .options = {config_option()}},
      {.name = "preset show",
       .handler = run_in_rotad,
       .group = instances_group,
       .summary = "Show a preset's plugin and effective parameters",
       .example = "rota preset show hybrid --set queue-depth=200",
       .options = {set_option(), config_option()},
       .operands = "PRESET"},
      {.name = "preset use",
       .handler = run_in_rotad,
       .group = instances_group,
       .summary = "Switch a running instance to another preset; no job is disturbed",
       .example = "rota preset use conservative --set reservation-depth=100",
       .options = {set_option(), config_option()},
       .operands = "PRESET"},
      {.name = "preset recommend",
       .handler = run_in_rotad,
       .group = instances_group,
       .summary = "Find the best preset by replaying a workload, or else the instance's history",
       .example = "rota preset recommend --goal wait",
       .options = {{"goal", "GOAL", "slowdown (the default), wait, utilization or fairness"},
                   repeatable({"preset", "P", "A preset to try (default: all)"}),
                   repeatable({"set", "[P:]K=V", "Set a parameter, for all of those or for one"}),
                   repeatable({"sweep", "[P:]K=a,b,c", "Try each of these values of a parameter"}),
                   config_option(),
                   {"procs", "N", "Replay on one worker with N CPUs"},
                   {"cluster", "FILE.toml", "Replay on these [[worker]] tables"},
                   {"load", "FACTOR", "Bring the arrivals this many times as close together"}},
       .operands = "[WORKLOAD]"},
  };
}

}  // namespace rota::cli
