#include <fmt/core.h>

#include "cli/describe.hpp"
#include "cli/slurm/commands.hpp"
#include "cli/verbs.hpp"
#include "config/slurm/batch_job.hpp"
#include "config/slurm/foreign_directives.hpp"
#include "config/slurm/ids.hpp"
#include "config/slurm/script.hpp"
#include "config/spelling.hpp"
#include "core/model/errors.hpp"
#include "os/command.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace rota {
namespace {

/// From the weakest to the strongest: `#SBATCH` lines, those for PBS or LSF, variables, and
/// `typed`.
Options all_options(const BatchScript& script, const Options& typed) {
  const auto stronger = with_defaults(read_sbatch_variables(), typed);
  auto options = read_directives(script.name, script.text);
  if (!options.has("ignore-pbs") && !stronger.has("ignore-pbs"))
    options = with_defaults(options, read_foreign_directives(script.name, script.text));
  return with_defaults(options, stronger);
}

/// The submitter's variables hold none of Slurm's, since most describe an outer job. These are
/// settings for `srun`.
Submitter batch_submitter() {
  auto submitter = Submitter::current();
  auto environment = *submitter.environment;
  for (const char* name : {"SLURM_EXACT", "SLURM_KILL_BAD_EXIT", "SLURM_LABELIO", "SLURM_OVERLAP",
                           "SLURM_TIME_FORMAT"}) {
    if (const auto value = environment_variable(name))
      environment.append(name).append("=" + *value).push_back('\0');
  }
  submitter.environment = share(std::move(environment));
  return submitter;
}

BatchScript find_script(const Options& options, const std::vector<std::string>& operands) {
  if (const auto line = options.get("wrap")) {
    if (!operands.empty()) throw InputError("give --wrap or a script, not both");
    return {"wrap", "#!/bin/sh\n" + *line + "\n"};
  }
  if (operands.empty()) return {"sbatch", read_script("")};
  auto path = operands[0];
  if (std::error_code error;
      path.find('/') == std::string::npos && !std::filesystem::exists(path, error))
    path = find_program(path).value_or(path);
  if (path.empty()) throw InputError("the script's name is empty");
  return {path, read_script(path), {operands.begin() + 1, operands.end()}};
}

BatchContext context_of(Client& client) {
  const auto workers = [&client] {
    std::vector<WorkerInfo> all;
    for (auto& worker : client.ask<WorkerList>(ListWorkers{}, Role::resource).rows)
      all.push_back(std::move(worker.info));
    return all;
  };
  const auto unfinished_named = [&client](const std::string& name) {
    std::vector<JobId> ids;
    for_each_task(client, {.states = {State::pending, State::held, State::running}, .fold = true},
                  [&](const TaskRow& job) {
                    if (job.name == name) ids.push_back(job.id.job);
                  });
    return ids;
  };
  return {batch_submitter(),
          host_name(),
          user_name(),
          wall_clock(),
          workers,
          unfinished_named,
          {std::filesystem::directory_iterator{library_folder() / "slurm"},
           std::filesystem::directory_iterator{}}};
}

/// Or two jobs that are submitted together would each find no other of their name.
Fd await_turn(const Options& options, const Destination& instance) {
  Fd lock;
  if (options.get("dependency").value_or("").find("singleton") != std::string::npos)
    wait_until([&] {
      return static_cast<bool>(lock = try_lock(Folder{instance.folder}.locks() / "singleton"));
    });
  return lock;
}

/// The highest exit code of its tasks, and 1 for one that ended in another way.
int await_status(Client& client, JobId job) {
  const std::vector<Target> targets{{job, job, {}}};
  int status = 0;
  if (wait_for(client, targets).unsuccessful() == 0) return status;
  for_each_task(
      client, {targets, {State::failed, State::timeout, State::cancelled}},
      [&](const TaskRow& task) {
        const auto* result = final_result(task);
        status = std::max(
            {status, 1,
             result != nullptr && result->outcome == Outcome::exited ? result->exit_code : 0});
      });
  return status;
}

}  // namespace

int sbatch_command(const std::vector<std::string>& words) {
  Options typed;
  const auto operands = parse_slurm_flags(sbatch_flags(), words, true, typed);
  if (answers_help(typed, "sbatch [OPTIONS] [SCRIPT [ARGUMENT...]]", sbatch_flags())) return 0;
  auto script = find_script(typed, operands);
  check_script(script.name, script.text);
  const auto options = all_options(script, typed);

  const auto client = connect(Invocation{}.destination());
  auto turn = await_turn(options, client->destination());
  const auto id = submit_jobs(
      *client, {make_batch_job(options, std::move(script), context_of(*client))}, false);
  turn.close();
  if (options.has("parsable") || !options.has("quiet"))
    print(fmt::format("{}{}\n", options.has("parsable") ? "" : "Submitted batch job ",
                      slurm_id_text({id, {}})));
  flush_output();
  return options.has("wait") ? await_status(*client, id) : 0;
}

}  // namespace rota
