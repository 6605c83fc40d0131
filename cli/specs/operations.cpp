// The commands that look after a running instance from outside it.
#include "cli/commands/commands.hpp"
#include "cli/specs/groups.hpp"
#include "cli/specs/option_helpers.hpp"
#include "config/worker_options.hpp"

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

config::OptionSpecs ssh_options() {
  auto of_worker = in_group("Each worker", config::worker_option_specs());
  for (auto& option : of_worker) {
    if (option.name == "name") option.help = "Name the worker NAME-HOST (default: HOST)";
  }
  return config::OptionSpecs{
             {"ssh", "COMMAND", "The command that logs in, such as 'ssh -F FILE' (default ssh)"},
             repeatable({"ssh-option", "K=V", "A setting for ssh's -o, such as Port=2222"}),
             {"rota", "PATH",
              "Where the hosts have `rota` (default: where it is here, or else on their PATH)"}} +
         of_worker;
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
      {.name = "provision ssh",
       .handler = run_in_rotad,
       .group = instances_group,
       .summary = "Keep a worker running on each host, over ssh",
       .example = "rota provision ssh node1 node2 ann@node3 --cpus 16 --workdir /scratch",
       .options = ssh_options(),
       .operands = "HOST..."},
      {.name = "backup",
       .handler = run_in_rotad,
       .group = instances_group,
       .summary = "Copy the whole tree, while it runs, into a new folder; run it on the head",
       .example = "rota backup /backups/rota-monday",
       .operands = "DIR"},
      {.name = "ssh-attendant",
       .handler = run_in_rotad,
       .summary = "The host's end of one connection of `rota provision ssh`"},
      {.name = "ssh-worker",
       .handler = run_in_rotad,
       .summary = "A worker of `rota provision ssh`",
       .options = config::worker_option_specs()},
  };
}

}  // namespace rota::cli
