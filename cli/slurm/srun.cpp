// Scripts for `sbatch` are full of `srun`, and Slurm's own would take the job's id for one of its
// jobs.
#include <fmt/core.h>
#include <unistd.h>

#include "cli/ranks/starter.hpp"
#include "cli/slurm/commands.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "os/command.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

namespace rota {
namespace {

[[noreturn]] void become_slurms_srun(std::vector<std::string> words) {
  const auto real = find_program("srun");
  if (!real)
    throw InputError("Rota's srun works only in a script of its sbatch: use `rota run -- COMMAND`");
  words.insert(words.begin(), *real);
  execv(real->c_str(), c_strings(words).data());
  throw_system_error("cannot run " + *real);
}

}  // namespace

int srun_command(const std::vector<std::string>& words) {
  const auto job = environment_variable("SLURM_JOB_ID");
  if (!job || job != environment_variable("ROTA_JOB_ID")) become_slurms_srun(words);
  SlurmFlags flags;
  add_flags(flags, SlurmFlag::Use::honoured,
            "help/h nodes/N= ntasks/n= ntasks-per-node= version/V");
  add_flags(flags, SlurmFlag::Use::ignored,
            "account/A= cpu-bind= cpu_bind= cpus-per-task/c= distribution/m= hint= job-name/J= "
            "kill-on-bad-exit/K? mem= mem-bind= mem-per-cpu= "
            "mpi= overcommit/O overlap partition/p= quiet/Q threads-per-core= unbuffered/u "
            "verbose/v wait/W=");
  add_flags(flags, SlurmFlag::Use::refused,
            "chdir/D= error/e= exact exclusive? export= gpus/G= gpus-per-task= gres= input/i= "
            "label/l multi-prog output/o= pty time/t=");
  Options options;
  const auto command = parse_slurm_flags(flags, words, true, options);
  if (answers_help(options, "srun [OPTIONS] COMMAND...", flags)) return 0;
  if (command.empty()) throw InputError("no command was given");
  parse_integer("--nodes", options.get("nodes").value_or("1"), 1, 1);
  const auto usual =
      options.get("ntasks-per-node").value_or(environment_variable("SLURM_NTASKS").value_or("1"));
  const auto tasks = static_cast<std::uint32_t>(
      parse_integer("--ntasks", options.get("ntasks").value_or(usual), 1, 100'000));
  return run_ranks({.command = command,
                    .layout = {tasks, 1},
                    .attempt = static_cast<AttemptId>(random_id()),
                    .grace = std::chrono::seconds{30},
                    .is_a_step = true,
                    .variables = [tasks](std::uint32_t rank) {
                      std::vector<std::string> variables;
                      for (const char* name : {"PROCID", "LOCALID"})
                        variables.push_back(fmt::format("SLURM_{}={}", name, rank));
                      for (const char* name : {"NTASKS", "NPROCS", "STEP_NUM_TASKS"})
                        variables.push_back(fmt::format("SLURM_{}={}", name, tasks));
                      return variables;
                    }});
}

}  // namespace rota
