// The commands that other programs call.
#include "cli/commands/commands.hpp"
#include "cli/specs/groups.hpp"
#include "cli/specs/option_helpers.hpp"

namespace rota::cli {

CommandSpecs tool_commands() {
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

CommandSpecs hidden_commands() {
  return {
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
  };
}

}  // namespace rota::cli
