#include "cli/slurm/step.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <numeric>

#include "cli/slurm/step_size.hpp"
#include "cli/slurm/step_streams.hpp"
#include "config/slurm/flags.hpp"
#include "config/slurm/values.hpp"
#include "config/spelling.hpp"
#include "config/units.hpp"
#include "daemon/mpi/starter.hpp"
#include "os/command.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

constexpr std::array gpu_variables{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                   "HIP_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"};

std::vector<std::string> items_of_variable(const char* name) {
  const auto list = os::environment_variable(name);
  const auto items = list ? config::split(*list, ',') : std::vector<std::string_view>{};
  return {items.begin(), items.end()};
}

/// Returns a list such as `0,1,2`.
std::string numbers_below(std::size_t count) {
  std::vector<std::string> numbers(count);
  for (std::size_t number = 0; number < count; ++number) numbers[number] = std::to_string(number);
  return config::join(numbers, ",");
}

/// Makes this process's environment the one that the tasks are to have, by `--export`.
void apply_export(const std::string& list) {
  const auto entries = config::split_export(list);
  const auto threads = items_of_variable("ROTA_THREAD_VARIABLES");
  const bool takes_all = std::ranges::count(entries, "all", lower_case) > 0;
  std::vector<std::string> unwanted;
  for (char** entry = environ; !takes_all && *entry != nullptr; ++entry) {
    const std::string name{config::split(*entry, '=').front()};
    const bool describes_the_job = name.starts_with("SLURM") || name.starts_with("ROTA_") ||
                                   name == "TMPDIR" || name == "CUDA_DEVICE_ORDER" ||
                                   std::ranges::count(gpu_variables, name) > 0 ||
                                   std::ranges::count(threads, name) > 0;
    if (!describes_the_job && !config::is_login_variable(name) &&
        std::ranges::count(entries, name) == 0)
      unwanted.push_back(name);
  }
  for (const auto& name : unwanted) unsetenv(name.c_str());
  for (const auto& entry : entries) {
    if (const auto equals = entry.find('='); equals != std::string::npos)
      setenv(entry.substr(0, equals).c_str(), entry.substr(equals + 1).c_str(), 1);
  }
}

/// Works out the variables in which a step's tasks differ from the script.
class StepVariables {
 public:
  StepVariables(const config::Options& options, const StepSize& size, const StepSlots& slots)
      : size_(size), job_gpus_(items_of_variable("SLURM_JOB_GPUS")), step_gpus_(slots.gpus()) {
    if (step_gpus_.empty()) {
      step_gpus_.resize(size.usable().gpus);
      std::iota(step_gpus_.begin(), step_gpus_.end(), 0);
    }
    const auto set = [&](const char* name, const auto& value) {
      common_.push_back(fmt::format("SLURM_{}={}", name, value));
    };
    for (const char* name : {"STEP_ID", "STEPID"}) set(name, slots.step());
    for (const char* name : {"STEP_NUM_TASKS", "STEP_TASKS_PER_NODE"}) set(name, size.tasks());
    for (const char* name : {"NTASKS", "NPROCS", "TASKS_PER_NODE"}) {
      if (!options.has("preserve-env")) set(name, size.tasks());
    }
    set("GTIDS", numbers_below(size.tasks()));
    set("STEP_NUM_NODES", 1);
    set("STEP_NODELIST", os::environment_variable("SLURM_JOB_NODELIST").value_or(os::host_name()));
    for (const char* name : {"LAUNCH_NODE_IPADDR", "SRUN_COMM_HOST"}) set(name, "127.0.0.1");
    set("DISTRIBUTION",
        options.get("distribution").value_or(size.tasks() > 1 ? "block" : "cyclic"));
    set("CPUS_ON_NODE", size.usable().cpus);
    if (!job_gpus_.empty()) set("GPUS_ON_NODE", size.usable().gpus);
    if (options.has("overcommit")) set("OVERCOMMIT", 1);
    for (const auto& [option, variable] : {std::pair{"cpus-per-task", "CPUS_PER_TASK"},
                                           {"job-name", "JOB_NAME"},
                                           {"ntasks-per-node", "NTASKS_PER_NODE"}}) {
      if (const auto value = options.get(option)) set(variable, *value);
    }
    share_threads();
    const auto mask = umask(0);
    umask(mask);
    set("UMASK", fmt::format("{:04o}", mask));
  }

  std::vector<std::string> of(std::uint32_t rank) const {
    auto variables = common_;
    for (const char* name : {"PROCID", "LOCALID"})
      variables.push_back(fmt::format("SLURM_{}={}", name, rank));
    std::vector<std::string> places;
    std::vector<std::string> gpus;
    for (const auto place : size_.gpus_of(rank)) {
      places.push_back(std::to_string(step_gpus_[place]));
      gpus.push_back(job_gpus_[step_gpus_[place]]);
    }
    if (!gpus.empty()) variables.push_back("SLURM_STEP_GPUS=" + config::join(gpus, ","));
    // On AMD's GPUs, the other variables count within the devices that this one names.
    if (gpus.size() < job_gpus_.size())
      set_visible_gpus(
          config::join(os::environment_variable("ROCR_VISIBLE_DEVICES") ? places : gpus, ","),
          variables);
    return variables;
  }

 private:
  /// Replaces the thread counts that the worker has set for the whole job by those for one task of
  /// the step. A count that the user has changed stays.
  void share_threads() {
    const auto of_job = os::environment_variable("ROTA_THREADS");
    auto names = items_of_variable("ROTA_THREAD_VARIABLES");
    names.emplace_back("ROTA_THREADS");
    for (const auto& name : names) {
      if (of_job && os::environment_variable(name.c_str()) == of_job)
        common_.push_back(
            fmt::format("{}={}", name, std::max<std::size_t>(size_.cpus_of_a_task(), 1)));
    }
  }

  static void set_visible_gpus(const std::string& gpus, std::vector<std::string>& variables) {
    variables.push_back("CUDA_VISIBLE_DEVICES=" + gpus);
    // For these two an empty list means every GPU, so they get a device that does not exist.
    for (const auto& [name, none] :
         {std::pair{"HIP_VISIBLE_DEVICES", "-1"}, {"ZE_AFFINITY_MASK", "4095"}}) {
      if (os::environment_variable(name))
        variables.push_back(fmt::format("{}={}", name, gpus.empty() ? none : gpus));
    }
  }

  const StepSize& size_;
  std::vector<std::string> job_gpus_;
  std::vector<std::size_t> step_gpus_;  ///< These are positions in `job_gpus_`.
  std::vector<std::string> common_;
};

}  // namespace

int run_step(std::vector<std::string> command, const config::Options& typed,
             const config::Options& inherited, const Path& meeting_place) {
  const auto options = config::with_defaults(inherited, typed);
  // These two variables describe the whole job, even within another step.
  const auto cpus = os::environment_variable("SLURM_JOB_CPUS_PER_NODE").value_or("1");
  const StepSlots::Amounts of_job{.cpus = static_cast<std::size_t>(config::parse_integer(
                                      "SLURM_JOB_CPUS_PER_NODE", cpus, 1, 1'000'000)),
                                  .gpus = items_of_variable("SLURM_JOB_GPUS").size()};
  const StepSize size{typed, inherited, of_job};
  if (const auto folder = options.get("chdir")) {
    if (chdir(folder->c_str()) != 0) os::throw_system_error("cannot enter " + in_quotes(*folder));
    setenv("PWD", std::filesystem::current_path().c_str(), 1);
  }
  apply_export(options.get("export").value_or("ALL"));
  if (command[0].find('/') == std::string::npos && !os::find_program(command[0]) &&
      access(command[0].c_str(), X_OK) == 0)
    command[0] = "./" + command[0];
  const StepSlots slots{meeting_place, size.held(), of_job};
  const StepVariables variables{options, size, slots};
  StepStreams streams{options, slots.step(), size.tasks()};
  return mpi::run_ranks({.command = std::move(command),
                         .layout = {.ranks = static_cast<std::uint32_t>(size.tasks()), .nodes = 1},
                         .attempt = static_cast<AttemptId>(os::random_id()),
                         .grace = std::chrono::seconds{30},
                         .passes_signals_on = true,
                         .ends_together = options.get("kill-on-bad-exit").value_or("0") != "0",
                         .labels_lines = options.has("label"),
                         .copies_input = streams.must_copy_input(),
                         .launcher = {os::library_folder() / "slurm" / "srun", step_task_word},
                         .variables = [&](std::uint32_t rank) { return variables.of(rank); },
                         .input = [&](std::uint32_t rank) { return streams.input_of(rank); },
                         .output = [&](std::uint32_t rank,
                                       Stream stream) { return streams.output_of(rank, stream); }});
}

void become_step_task(const std::vector<std::string>& command) {
  setenv("SLURM_TASK_PID", std::to_string(getpid()).c_str(), 1);
  execvp(command.at(0).c_str(), os::c_strings(command).data());
  os::throw_system_error("cannot run " + in_quotes(command[0]));
}

}  // namespace rota::cli
