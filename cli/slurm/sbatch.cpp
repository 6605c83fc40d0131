#include <fmt/core.h>

#include "cli/describe.hpp"
#include "cli/slurm/commands.hpp"
#include "cli/verbs.hpp"
#include "config/slurm/batch_job.hpp"
#include "config/slurm/script.hpp"
#include "config/spelling.hpp"
#include "core/model/errors.hpp"
#include "os/command.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace rota {
namespace {

/// They override the directives, and the command line overrides them.
void add_sbatch_variables(Options& options) {
  static const std::map<std::string, std::string> renamed{
      {"array", "ARRAY_INX"}, {"mem", "MEM_PER_NODE"}, {"time", "TIMELIMIT"}};
  constexpr std::string_view names =
      "account array constraint cpus-per-gpu error exclusive export gpus gpus-per-node "
      "gpus-per-task gres job-name mem mem-per-cpu "
      "mem-per-gpu no-requeue open-mode output overcommit partition qos requeue signal time wait";
  for (const auto name : split(names, ' ')) {
    const auto& flag = *std::ranges::find(sbatch_flags(), name, &SlurmFlag::name);
    auto variable = renamed.contains(flag.name) ? renamed.at(flag.name) : flag.name;
    std::ranges::transform(variable, variable.begin(), [](unsigned char letter) {
      return letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
    });
    const auto value = environment_variable(("SBATCH_" + variable).c_str());
    const bool is_a_switch = flag.takes == SlurmFlag::Takes::nothing;
    if (!value || (is_a_switch && (value == "0" || lower_case(*value) == "no"))) continue;
    parse_slurm_flags(sbatch_flags(), {"--" + flag.name + (is_a_switch ? "" : "=" + *value)}, true,
                      options);
  }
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
  const auto largest_worker = [&client] {
    Resources largest;
    for (const auto& worker : client.ask<WorkerList>(ListWorkers{}, Role::resource).rows)
      largest = std::max(largest, worker.info.capacity);
    if (largest.cpus_milli == 0)
      throw InputError("--exclusive needs a worker to go by, and the instance has none");
    return largest;
  };
  const auto unfinished_named = [&client](const std::string& name) {
    std::vector<JobId> ids;
    for_each_task(client, {.states = {State::pending, State::held, State::running}, .fold = true},
                  [&](const TaskRow& job) {
                    if (job.name == name) ids.push_back(job.id.job);
                  });
    return ids;
  };
  return {Submitter::current(),
          host_name(),
          user_name(),
          wall_clock(),
          largest_worker,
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
  auto options = read_directives(script.name, script.text);
  add_sbatch_variables(options);
  for (const auto& [name, value] : typed.entries()) options.add(name, value);

  const auto client = connect(Invocation{}.destination());
  auto turn = await_turn(options, client->destination());
  const auto id = submit_jobs(
      *client, {make_batch_job(options, std::move(script), context_of(*client))}, false);
  turn.close();
  if (options.has("parsable") || !options.has("quiet"))
    print(fmt::format("{}{}\n", options.has("parsable") ? "" : "Submitted batch job ", raw(id)));
  flush_output();
  return options.has("wait") ? await_status(*client, id) : 0;
}

}  // namespace rota
