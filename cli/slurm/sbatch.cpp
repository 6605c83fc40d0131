// The stand-in for `sbatch`.
#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/commands/script.hpp"
#include "cli/slurm/commands.hpp"
#include "client/task_rows.hpp"
#include "config/slurm/batch_job.hpp"
#include "config/slurm/foreign_directives.hpp"
#include "config/slurm/ids.hpp"
#include "config/slurm/script.hpp"
#include "config/spelling.hpp"
#include "core/model/errors.hpp"
#include "os/command.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

/// Merges the options. From the weakest to the strongest, they come from `#SBATCH` lines, lines for
/// PBS or LSF, variables, and the command line.
config::Options all_options(const config::BatchScript& script, const config::Options& typed) {
  const auto stronger = config::with_defaults(config::read_sbatch_variables(), typed);
  auto options = config::read_directives(script.name, script.text);
  if (!options.has("ignore-pbs") && !stronger.has("ignore-pbs"))
    options =
        config::with_defaults(options, config::read_foreign_directives(script.name, script.text));
  return config::with_defaults(options, stronger);
}

/// A submitter's environment leaves out Slurm's variables, since most describe an outer job. This
/// puts back the few that are the user's own settings.
config::Submitter batch_submitter() {
  auto submitter = config::Submitter::current();
  auto environment = *submitter.environment;
  for (const char* name : {"SLURM_EXACT", "SLURM_KILL_BAD_EXIT", "SLURM_LABELIO", "SLURM_OVERLAP",
                           "SLURM_TIME_FORMAT"}) {
    if (const auto value = os::environment_variable(name))
      environment.append(name).append("=" + *value).push_back('\0');
  }
  submitter.environment = share(std::move(environment));
  return submitter;
}

config::BatchScript find_script(const config::Options& options,
                                const std::vector<std::string>& operands) {
  if (const auto line = options.get("wrap")) {
    if (!operands.empty()) throw InputError("give --wrap or a script, not both");
    return {.name = "wrap", .text = "#!/bin/sh\n" + *line + "\n"};
  }
  if (operands.empty()) return {.name = "sbatch", .text = read_script("")};
  auto path = operands[0];
  if (std::error_code error;
      path.find('/') == std::string::npos && !std::filesystem::exists(path, error))
    path = os::find_program(path).value_or(path);
  if (path.empty()) throw InputError("the script's name is empty");
  return {
      .name = path, .text = read_script(path), .arguments = {operands.begin() + 1, operands.end()}};
}

config::BatchContext context_of(client::Client& client) {
  const auto workers = [&client] {
    std::vector<WorkerInfo> all;
    for (auto& worker : client.ask(ListWorkers{}).rows) all.push_back(std::move(worker.info));
    return all;
  };
  const auto unfinished_named = [&client](const std::string& name) {
    std::vector<JobId> ids;
    client::for_each_task(client,
                          {.states = {State::pending, State::held, State::running}, .fold = true},
                          [&](const TaskRow& job) {
                            if (job.name == name) ids.push_back(job.id.job);
                          });
    return ids;
  };
  return {.submitter = batch_submitter(),
          .host = os::host_name(),
          .user = os::user_name(),
          .now = os::wall_now(),
          .workers = workers,
          .unfinished_named = unfinished_named,
          .stand_ins = {std::filesystem::directory_iterator{os::library_folder() / "slurm"},
                        std::filesystem::directory_iterator{}}};
}

/// Returns a lock that makes submissions with `--dependency=singleton` take turns. Without it, two
/// that are made together would each find no other job of their name.
os::Fd await_turn(const config::Options& options, const client::Destination& instance) {
  os::Fd lock;
  if (options.get("dependency").value_or("").find("singleton") == std::string::npos) return lock;
  const auto locks = os::Folder{instance.folder}.locks();
  // A task may run on a machine that does not see the instance's folder.
  if (std::error_code ignored; !exists(locks, ignored)) return lock;
  os::wait_until([&] {
    lock = os::try_lock(locks / "singleton");
    return static_cast<bool>(lock);
  });
  return lock;
}

/// Waits for the job, and returns the highest exit code of its tasks. A task that ended in another
/// way counts as 1.
int await_status(client::Client& client, JobId job) {
  const std::vector<Target> targets{client::whole_job(job)};
  int status = 0;
  if (wait_for(client, targets).unsuccessful() == 0) return status;
  client::for_each_task(
      client, {.targets = targets, .states = {State::failed, State::timeout, State::cancelled}},
      [&](const TaskRow& task) {
        const auto* result = client::final_result(task);
        status = std::max(
            {status, 1,
             result != nullptr && result->outcome == Outcome::exited ? result->exit_code : 0});
      });
  return status;
}

}  // namespace

int sbatch_command(const std::vector<std::string>& words) {
  config::Options typed;
  const auto operands = config::parse_slurm_flags(config::sbatch_flags(), words, true, typed);
  if (answers_help(typed, "sbatch [OPTIONS] [SCRIPT [ARGUMENT...]]", config::sbatch_flags()))
    return 0;
  auto script = find_script(typed, operands);
  config::check_script(script.name, script.text);
  const auto options = all_options(script, typed);

  const auto client = connect(client::Destination::from_environment());
  auto turn = await_turn(options, client->destination());
  const auto id = submit_jobs(
      *client, {config::make_batch_job(options, std::move(script), context_of(*client))}, false);
  turn.close();
  if (options.has("parsable") || !options.has("quiet"))
    print(fmt::format("{}{}\n", options.has("parsable") ? "" : "Submitted batch job ",
                      config::slurm_id_text({.job = id})));
  flush_output();
  return options.has("wait") ? await_status(*client, id) : 0;
}

}  // namespace rota::cli
