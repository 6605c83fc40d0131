#include "cli/slurm/steps/step.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/slurm/steps/launcher.hpp"
#include "cli/slurm/steps/node.hpp"
#include "cli/slurm/steps/step_environment.hpp"
#include "cli/slurm/steps/step_slots.hpp"
#include "cli/slurm/steps/step_streams.hpp"
#include "config/slurm/multi_prog.hpp"
#include "config/slurm/values.hpp"
#include "config/units.hpp"
#include "core/model/text.hpp"
#include "mpi/rank_outputs.hpp"
#include "os/limits.hpp"
#include "os/network.hpp"
#include "os/system.hpp"
#include "terminal/user_terminal.hpp"

namespace rota::cli {
namespace {

std::vector<std::vector<std::string>> commands_of_step(std::vector<std::string> command,
                                                       const config::Options& options,
                                                       std::int64_t tasks) {
  if (!options.has("multi-prog")) return {std::move(command)};
  auto commands =
      config::read_multi_prog(config::Source::read(command[0]), static_cast<std::uint32_t>(tasks));
  for (auto& one : commands) one.insert(one.end(), command.begin() + 1, command.end());
  return commands;
}

/// As in Slurm, only the first task has the user's streams under `--pty`.
void keep_streams_for_terminal(config::Options& options) {
  for (const char* stream : {"input", "output", "error"}) options.add(stream, "0");
  options.add("unbuffered", "");
  options.remove("label");
}

/// Notes in the plan what the node processes are to imitate of this one.
void describe_srun(NodePlan& plan) {
  for (char** entry = environ; *entry != nullptr; ++entry) plan.environment.emplace_back(*entry);
  std::error_code gone;
  plan.cwd = std::filesystem::current_path(gone);
  plan.limits = os::own_soft_limits();
}

}  // namespace

Duration patience_of(const config::Options& options) {
  const auto seconds = options.get("immediate");
  if (!seconds) return endless;
  return std::chrono::seconds{
      seconds->empty() ? 1 : config::parse_integer("--immediate", *seconds, 0, INT32_MAX)};
}

int run_step(std::vector<std::string> command, const config::Options& typed,
             const config::Options& inherited) {
  const StepOptions given{typed, inherited};
  auto options = given.all;
  const auto job = JobNodes::from_environment();
  const StepLayout layout{given, job};
  NodePlan plan{.name = fmt::format("rota-{:x}", os::random_id()),
                .commands = commands_of_step(std::move(command), options, layout.tasks()),
                .launcher_address = "127.0.0.1",
                .umask = umask(0)};
  if (const auto seconds =
          config::parse_integer("--wait", options.get("wait").value_or("0"), 0, INT32_MAX))
    plan.limit_after_first_end = std::chrono::seconds{seconds};
  umask(plan.umask);
  apply_export(options.get("export").value_or("ALL"));

  const StepSlots slots{job, layout, patience_of(options)};
  const auto& placement = slots.placement();
  plan.step = slots.step();
  plan.map.node_of = placement.node_of;
  std::vector<NodeShare> shares;
  for (std::size_t place = 0; const auto node : placement.nodes) {
    plan.map.nodes.push_back(job.names[node]);
    shares.push_back(
        layout.size().share_of(placement.tasks_on[place], job.amounts[node], slots.gpus_on(place)));
    ++place;
  }
  const bool is_all_here = placement.nodes.size() == 1 && placement.nodes[0] == job.own;
  const auto folder = options.get("chdir");
  const bool has_entered = folder && chdir(folder->c_str()) == 0;
  // The folder may be one that only the step's own nodes have.
  if (folder && !has_entered && (is_all_here || !folder->starts_with('/')))
    os::throw_system_error("cannot enter " + in_quotes(*folder));
  if (folder)
    setenv("PWD", has_entered ? std::filesystem::current_path().c_str() : folder->c_str(), 1);
  std::optional<terminal::UserTerminal> user_terminal;
  if (options.has("pty")) {
    keep_streams_for_terminal(options);
    user_terminal.emplace().take_over();
  }
  plan.options = options.entries();
  if (is_all_here) {
    plan.share = shares[0];
    return run_tasks_here(plan, nullptr).status;
  }
  describe_srun(plan);
  if (folder && !has_entered) plan.cwd = *folder;
  plan.launcher_address = os::outward_address().value_or(plan.launcher_address);
  StepStreams{plan}.take_over_shared_files(options);
  plan.has_one_output = mpi::are_one_stream(STDOUT_FILENO, STDERR_FILENO);
  plan.options = options.entries();
  return launch_on_nodes(std::move(plan), placement.nodes, shares, job);
}

}  // namespace rota::cli
