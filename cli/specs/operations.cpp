// The commands that look after a running instance from outside it.
#include "cli/commands/commands.hpp"
#include "cli/specs/groups.hpp"
#include "cli/specs/option_helpers.hpp"

namespace rota::cli {
namespace {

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

}  // namespace

CommandSpecs operation_commands() {
  return {
      {.name = "provision slurm",
       .handler = run_in_rotad,
       .group = instances_group,
       .summary = "Ask Slurm for workers while jobs wait, and let them go when idle",
       .example = "rota provision slurm --max 20 --cpus 32 --time 4h -- --partition=short",
       .options = provision_options(),
       .operands = "[-- SBATCH_OPTION...]"},
  };
}

}  // namespace rota::cli
