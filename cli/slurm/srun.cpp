// Scripts for `sbatch` are full of `srun`, and Slurm's own would take the job's id for one of its
// jobs.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <set>

#include "cli/ranks/starter.hpp"
#include "cli/slurm/commands.hpp"
#include "cli/slurm/step_slots.hpp"
#include "config/slurm/values.hpp"
#include "config/spelling.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/worker/as_slurm.hpp"
#include "os/command.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

namespace rota {
namespace {

SlurmFlags srun_flags() {
  SlurmFlags flags;
  add_flags(flags, SlurmFlag::Use::honoured,
            "chdir/D= cpus-per-task/c= error/e= exact exclusive? export= gpus/G= gpus-per-node= "
            "gpus-per-task= gres= help/h input/i= "
            "kill-on-bad-exit/K? label/l nodes/N= ntasks/n= ntasks-per-node= output/o= "
            "overcommit/O overlap tasks-per-node= version/V");
  add_flags(flags, SlurmFlag::Use::ignored,
            "account/A= comment= cpu-freq= cpus-per-gpu= jobid= ntasks-per-core= oversubscribe/s "
            "preserve-env/E qos/q= relative/r= whole "
            "cpu-bind= cpu_bind= distribution/m= gpu-bind= hint= job-name/J= mem= "
            "mem-bind= mem-per-cpu= mpi= nodelist/w= "
            "partition/p= quiet/Q threads-per-core= unbuffered/u verbose/v wait/W=");
  add_flags(flags, SlurmFlag::Use::refused,
            "epilog= multi-prog open-mode= prolog= pty signal= task-epilog= task-prolog= time/t=");
  return flags;
}

class Step {
 public:
  explicit Step(const Options& options) : options_(options) {
    if (parse_integer("--nodes", split(options.get("nodes").value_or("1"), '-').front(), 1,
                      INT32_MAX) > 1)
      throw InputError("--nodes above 1 is not supported by Rota: the job has one worker");
    tasks_ = count({"ntasks", "ntasks-per-node", "tasks-per-node"}, "SLURM_NTASKS");
    const auto devices = environment_variable("CUDA_VISIBLE_DEVICES").value_or("");
    if (!devices.empty())
      std::ranges::for_each(split(devices, ','), [&](auto name) { job_gpus_.emplace_back(name); });
    const auto gres = parse_gres(options.get("gres").value_or("none"));
    gpus_of_task_ = gpus_by("gpus-per-task");
    wanted_ = {tasks_ * count({"cpus-per-task"}, "SLURM_CPUS_PER_TASK"),
               std::max({tasks_ * gpus_of_task_, gpus_by("gpus"), gpus_by("gpus-per-node"),
                         static_cast<std::size_t>(gres.gpus_milli / whole)})};
    of_job_ = {count({}, "SLURM_CPUS_ON_NODE"), job_gpus_.size()};
    if (options.has("overcommit") || options.has("overlap")) wanted_.cpus = 0;
    if (wanted_.cpus > of_job_.cpus || wanted_.gpus > of_job_.gpus) {
      throw InputError(fmt::format("the step needs {} CPUs and {} GPUs, and the job has {} and {}",
                                   wanted_.cpus, wanted_.gpus, of_job_.cpus, of_job_.gpus));
    }
    const auto list = options.get("export").value_or("ALL");
    const auto entries = split_export(list);
    if (std::ranges::count(entries, "all", lower_case) == 0)
      throw InputError("--export without ALL is not supported by Rota's srun");
    std::ranges::copy_if(entries, std::back_inserter(exported_),
                         [](const auto& entry) { return entry.find('=') != std::string::npos; });
  }

  int run(std::vector<std::string> command, const Path& meeting_place) {
    if (const auto folder = options_.get("chdir"); folder && chdir(folder->c_str()) != 0)
      throw_system_error("cannot enter " + in_quotes(*folder));
    if (const auto input = options_.get("input"); input && input != "0")
      dup2(open_file(input == "none" ? "/dev/null" : *input, O_RDONLY).get(), STDIN_FILENO);
    if (command[0].find('/') == std::string::npos && !find_program(command[0]) &&
        access(command[0].c_str(), X_OK) == 0)
      command[0] = "./" + command[0];
    slots_.emplace(meeting_place, wanted_, of_job_);
    return run_ranks({.command = std::move(command),
                      .layout = {static_cast<std::uint32_t>(tasks_), 1},
                      .attempt = static_cast<AttemptId>(random_id()),
                      .grace = std::chrono::seconds{30},
                      .passes_signals_on = true,
                      .ends_together = options_.get("kill-on-bad-exit").value_or("0") != "0",
                      .labels_lines = options_.has("label"),
                      .variables = [this](std::uint32_t rank) { return variables_of(rank); },
                      .output = [this](std::uint32_t rank,
                                       Stream stream) { return output_of_rank(rank, stream); }});
  }

 private:
  std::size_t count(std::initializer_list<const char*> names, const char* variable) const {
    for (const char* name : names) {
      if (const auto value = options_.get(name))
        return static_cast<std::size_t>(
            parse_integer(std::string{"--"} + name, *value, 1, 100'000));
    }
    return static_cast<std::size_t>(
        parse_integer(variable, environment_variable(variable).value_or("1"), 1, 100'000));
  }
  std::size_t gpus_by(const char* name) const {
    return static_cast<std::size_t>(
        parse_gpu_count(std::string{"--"} + name, options_.get(name).value_or("0")));
  }

  std::vector<std::string> variables_of(std::uint32_t rank) const {
    auto variables = exported_;
    for (const char* name : {"PROCID", "LOCALID"})
      variables.push_back(fmt::format("SLURM_{}={}", name, rank));
    for (const char* name : {"NTASKS", "NPROCS", "STEP_NUM_TASKS"})
      variables.push_back(fmt::format("SLURM_{}={}", name, tasks_));
    for (const char* name : {"STEP_ID", "STEPID"})
      variables.push_back(fmt::format("SLURM_{}={}", name, slots_->step()));
    std::vector<std::string> gpus;
    for (std::size_t nth = 0; const auto place : slots_->gpus()) {
      if (gpus_of_task_ == 0 || nth++ / gpus_of_task_ == rank) gpus.push_back(job_gpus_[place]);
    }
    if (!gpus.empty()) variables.push_back("CUDA_VISIBLE_DEVICES=" + join(gpus, ","));
    return variables;
  }

  Fd output_of_rank(std::uint32_t rank, Stream stream) {
    const auto given =
        options_.get(stream == Stream::err && options_.has("error") ? "error" : "output");
    if (!given) return {};
    const auto text_of = [](const char* name) { return environment_variable(name).value_or(""); };
    const auto path =
        expand_slurm_path(settle_slurm_path(*given, text_of("SLURM_JOB_NAME"), user_name()),
                          parse_job_ref(text_of("SLURM_JOB_ID")), text_of("SLURMD_NODENAME"),
                          SlurmStep{slots_->step(), rank});
    return open_file(
        path, O_WRONLY | O_CREAT | O_APPEND | (opened_.insert(path).second ? O_TRUNC : 0), 0666);
  }

  const Options& options_;
  std::size_t tasks_ = 1;
  std::size_t gpus_of_task_ = 0;
  StepSlots::Amounts wanted_;
  StepSlots::Amounts of_job_;
  std::vector<std::string> job_gpus_;
  std::vector<std::string> exported_;
  std::optional<StepSlots> slots_;
  std::set<std::string> opened_;
};

}  // namespace

int srun_command(const std::vector<std::string>& words) {
  const auto meeting_place = environment_variable("ROTA_STEPS");
  const auto job = environment_variable("SLURM_JOB_ID");
  const bool is_in_a_script = meeting_place && job && job == environment_variable("ROTA_JOB_ID");
  if (const auto real =
          is_in_a_script ? std::nullopt : find_program("srun", OwnCommands::do_not_count)) {
    auto command = words;
    command.insert(command.begin(), *real);
    execv(real->c_str(), c_strings(command).data());
    throw_system_error("cannot run " + *real);
  }
  const auto flags = srun_flags();
  Options options;
  auto command = parse_slurm_flags(flags, words, true, options);
  if (answers_help(options, "srun [OPTIONS] COMMAND...", flags)) return 0;
  if (!is_in_a_script)
    throw InputError("Rota's srun works only in a script of its sbatch: use `rota run -- COMMAND`");
  if (command.empty()) throw InputError("no command was given");
  return Step{options}.run(std::move(command), *meeting_place);
}

}  // namespace rota
