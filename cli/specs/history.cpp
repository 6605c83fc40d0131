// The commands that remove ended jobs, and that replay jobs.
#include "cli/commands/commands.hpp"
#include "cli/specs/groups.hpp"
#include "cli/specs/option_helpers.hpp"

namespace rota::cli {

CommandSpec purge_spec() {
  return {.name = "purge",
          .handler = purge_command,
          .group = jobs_group,
          .summary = "Remove ended jobs and their output, to bound the instance's folder",
          .example = "rota purge --older-than 30d --keep 1000",
          .options =
              config::OptionSpecs{
                  {"older-than", "DURATION", "Only jobs that ended at least this long ago"},
                  {"keep", "N", "Leave the N newest ended jobs"},
                  {"all", "", "Every ended job"},
                  {"output-only", "", "Remove only the output, and keep the records"},
                  {"force", "", "Also remove ended children whose queues have unfinished tasks"},
                  {"dry-run", "", "Only count them"}} +
              selector_options(),
          .operands = "[ID...]",
          .destroys_work = true};
}

CommandSpecs replay_commands() {
  return {
      {.name = "sim",
       .handler = run_in_rotad,
       .group = "Replay",
       .summary = "Replay an SWF log, a job file or a sacct export under one or more presets",
       .example = "rota sim jobs.jsonl --procs 64 --preset fcfs --preset easy",
       .options =
           {repeatable({"preset", "P",
                        "A preset to replay under (default easy), or all; several are compared"}),
            repeatable({"set", "[P:]K=V", "Set a parameter, for all the presets or for one"}),
            repeatable({"sweep", "[P:]K=a,b,c", "Replay with each of these values of a parameter"}),
            config_option(),
            {"history", "", "Replay the instance's own ended jobs, in place of a file"},
            {"procs", "N", "Replay on one worker with N CPUs"},
            {"cluster", "FILE.toml", "Replay on these [[worker]] tables"},
            {"tree", "FILE.toml", "Replay on the tree that this file of `rota deploy` describes"},
            {"load", "FACTOR", "Bring the arrivals this many times as close together"},
            {"by", "group|size", "Also give the figures of each group, or of each size of job"},
            {"timed-passes", "", "Let each pass take the time that it really takes to compute"},
            {"until", "DURATION", "Stop after the pass at this time"},
            {"schedule", "OUT.csv", "Write each job's start, end and workers; - is stdout"},
            {"report", "OUT.html", "Write a page with each preset's timeline, and the comparison"}},
       .operands = "[WORKLOAD]"},
  };
}

}  // namespace rota::cli
