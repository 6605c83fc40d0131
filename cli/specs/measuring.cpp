// The commands that measure an instance.
#include "cli/commands/commands.hpp"
#include "cli/specs/groups.hpp"
#include "cli/specs/option_helpers.hpp"

namespace rota::cli {

CommandSpecs measuring_commands() {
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
      {.name = "usage",
       .handler = usage_command,
       .group = group,
       .summary = "Show what each group has used, and how long its tasks have waited",
       .example = "rota usage --since 7d",
       .options = {since}},
      {.name = "metrics",
       .handler = run_in_rotad,
       .group = group,
       .summary = "Print the instance's metrics as Prometheus text",
       .example = "rota metrics | grep rota_tasks"},
      {.name = "report",
       .handler = run_in_rotad,
       .group = group,
       .summary = "Write a page with the jobs, their failures, a timeline and the overhead",
       .example = "rota report run.html --since 2h",
       .options =
           {since,
            repeatable(
                {"preset", "P",
                 "A preset to compare (default: fcfs, easy and, for few jobs, conservative)"}),
            repeatable({"set", "[P:]K=V", "Set a parameter, for all of those or for one"}),
            config_option()},
       .operands = "FILE.html",
       .reads_history = true},
  };
}

}  // namespace rota::cli
