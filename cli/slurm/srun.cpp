// The stand-in for `srun`. Scripts for `sbatch` are full of it, and Slurm's own would take the
// job's id for that of one of its own jobs.
#include <unistd.h>

#include "cli/slurm/commands.hpp"
#include "cli/slurm/step.hpp"
#include "config/slurm/ids.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/command.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

config::SlurmFlags srun_flags() {
  config::SlurmFlags flags;
  config::add_flags(
      flags, config::SlurmFlag::Use::honoured,
      "chdir/D= cpus-per-gpu= cpus-per-task/c= error/e= exact exclusive? export= gpu-bind= "
      "gpus/G= gpus-per-node= gpus-per-task= gres= help/h input/i= job-name/J= jobid= "
      "kill-on-bad-exit/K? label/l nodes/N= ntasks/n= ntasks-per-node= open-mode= output/o= "
      "overcommit/O overlap preserve-env/E tasks-per-node>ntasks-per-node= version/V whole");
  config::add_flags(
      flags, config::SlurmFlag::Use::ignored,
      "account/A= comment= cpu-bind= cpu_bind= cpu-freq= distribution/m= gres-flags= hint= "
      "mem= mem-bind= mem-per-cpu= mem-per-gpu= mincpus= mpi= no-kill/k? nodelist/w= "
      "ntasks-per-core= ntasks-per-socket= oversubscribe/s partition/p= qos/q= quiet/Q "
      "relative/r= threads-per-core= unbuffered/u verbose/v wait/W=");
  config::add_flags(
      flags, config::SlurmFlag::Use::refused,
      "bcast? container= dependency/d= epilog= exclude/x= gpus-per-socket= multi-prog "
      "ntasks-per-gpu= prolog= pty signal= task-epilog= task-prolog= time/t= tres-bind= "
      "tres-per-task=");
  return flags;
}

/// Reads the variables by which a step inherits options from its job. Slurm's other variables are
/// for options that Rota ignores.
config::Options read_srun_variables(const config::SlurmFlags& flags) {
  return config::read_slurm_variables(
      flags,
      "SLURM_BCAST=bcast SLURM_CPUS_PER_GPU=cpus-per-gpu SLURM_CPUS_PER_TASK=cpus-per-task "
      "SLURM_EPILOG=epilog SLURM_EXACT=exact SLURM_EXCLUSIVE=exclusive SLURM_EXPORT_ENV=export "
      "SLURM_GPU_BIND=gpu-bind SLURM_GPUS=gpus SLURM_GPUS_PER_NODE=gpus-per-node "
      "SLURM_GPUS_PER_SOCKET=gpus-per-socket SLURM_GPUS_PER_TASK=gpus-per-task SLURM_GRES=gres "
      "SLURM_JOB_NAME=job-name SLURM_KILL_BAD_EXIT=kill-on-bad-exit SLURM_LABELIO=label "
      "SLURM_NPROCS=ntasks SLURM_NTASKS=ntasks SLURM_NTASKS_PER_GPU=ntasks-per-gpu "
      "SLURM_NTASKS_PER_NODE=ntasks-per-node SLURM_OPEN_MODE=open-mode SLURM_OVERCOMMIT=overcommit "
      "SLURM_OVERLAP=overlap SLURM_PROLOG=prolog SLURM_REMOTE_CWD=chdir SLURM_SIGNAL=signal "
      "SLURM_SRUN_MULTI=multi-prog SLURM_STDERRMODE=error SLURM_STDINMODE=input "
      "SLURM_STDOUTMODE=output SLURM_TASK_EPILOG=task-epilog SLURM_TASK_PROLOG=task-prolog "
      "SLURM_TIMELIMIT=time SLURM_TRES_BIND=tres-bind SLURM_TRES_PER_TASK=tres-per-task "
      "SLURM_WORKING_DIR=chdir SRUN_CONTAINER=container SRUN_CPUS_PER_TASK=cpus-per-task "
      "SRUN_ERROR=error SRUN_EXPORT_ENV=export SRUN_INPUT=input SRUN_OUTPUT=output");
}

/// Returns the job of Rota's `sbatch` that this process is in, if any.
std::optional<JobRef> own_batch_job() {
  const auto number = os::environment_variable("SLURM_JOB_ID");
  const auto id = os::environment_variable("ROTA_JOB_ID");
  if (!number || !id || !os::environment_variable("ROTA_STEPS")) return std::nullopt;
  const auto job = config::parse_slurm_id(*number);
  return job == config::parse_job_ref(*id) ? std::optional{job} : std::nullopt;
}

/// Replaces this process by Slurm's own `srun`, so that a real allocation works with the stand-ins
/// on the PATH. Returns if there is none, or if Slurm's variables describe a job of Rota's. Throws
/// if an option may name one of Rota's jobs.
void become_real_srun(std::vector<std::string> words) {
  const auto real = os::find_program("srun", os::OwnCommands::do_not_count);
  if (!real || os::environment_variable("SLURM_CLUSTER_NAME") == "rota") return;
  for (std::string_view before; const std::string_view word : words) {
    if (word.starts_with("--jobid") || word.starts_with("--dependency") ||
        word.starts_with("-dafter") || (before == "-d" && word.starts_with("after")))
      throw InputError(in_quotes(word) +
                       " may name one of Rota's jobs, which Slurm does not know: " +
                       "for a job of Slurm's, run " + *real);
    before = word;
  }
  words.insert(words.begin(), *real);
  execv(real->c_str(), os::c_strings(words).data());
  os::throw_system_error("cannot run " + *real);
}

}  // namespace

int srun_command(const std::vector<std::string>& words) {
  if (words.size() > 1 && words[0] == step_task_word)
    become_step_task({words.begin() + 1, words.end()});
  const auto job = own_batch_job();
  if (!job) become_real_srun(words);
  const auto flags = srun_flags();
  config::Options typed;
  auto command = config::parse_slurm_flags(flags, words, true, typed);
  if (answers_help(typed, "srun [OPTIONS] COMMAND...", flags)) return 0;
  if (!job)
    throw InputError("Rota's srun works only in a script of its sbatch: use `rota run -- COMMAND`");
  if (const auto named = typed.get("jobid"); named && config::parse_slurm_id(*named) != *job)
    throw InputError("--jobid is supported by Rota only for the job that srun is in");
  if (command.empty()) throw InputError("no command was given");
  return run_step(std::move(command), typed, read_srun_variables(flags),
                  os::environment_variable("ROTA_STEPS").value_or(""));
}

}  // namespace rota::cli
