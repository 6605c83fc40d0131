// The stand-in for `scancel`.
#include <csignal>

#include "cli/commands/commands.hpp"
#include "cli/slurm/commands.hpp"
#include "cli/slurm/task_filter.hpp"
#include "config/slurm/ids.hpp"
#include "config/slurm/values.hpp"
#include "core/model/errors.hpp"

namespace rota::cli {
namespace {

/// Returns the request, without its jobs.
Control request_of(const config::Options& options) {
  const auto name = options.get("signal");
  const auto signal = name ? config::parse_signal("--signal", *name) : SIGKILL;
  if (signal == SIGKILL) return {.verb = Verb::cancel};
  // Slurm would spare the script, or its steps, and Rota signals all of a task's processes.
  if (!options.has("full"))
    throw InputError(
        "--signal is supported by Rota only with --full, or with KILL, which cancels the job");
  return {.verb = Verb::signal, .signal = signal};
}

}  // namespace

int scancel_command(const std::vector<std::string>& words) {
  config::SlurmFlags flags;
  config::add_flags(flags, config::SlurmFlag::Use::honoured,
                    "full/f help jobname>name= me name/n= nodelist/w= quiet/Q signal/s= state/t= "
                    "user/u= version/V");
  config::add_flags(flags, config::SlurmFlag::Use::ignored,
                    "batch/b clusters/M= ctld hurry/H verbose/v");
  // To ignore one of these filters would cancel more than was meant.
  config::add_flags(flags, config::SlurmFlag::Use::refused,
                    "account/A= interactive/i partition/p= qos/q= reservation/R= wckey=");
  const auto typed = parse_options_and_ids(flags, words);
  if (answers_help(typed, "scancel [OPTIONS] [ID...]", flags)) return 0;
  const auto options = config::with_defaults(
      config::read_slurm_variables(flags,
                                   "SCANCEL_ACCOUNT=account SCANCEL_INTERACTIVE=interactive "
                                   "SCANCEL_NAME=name SCANCEL_PARTITION=partition SCANCEL_QOS=qos "
                                   "SCANCEL_STATE=state SCANCEL_USER=user SCANCEL_WCKEY=wckey"),
      typed);
  auto request = request_of(options);
  TaskFilter filter{options, request.verb == Verb::cancel ? "PD,R,CG" : "R", {}};
  if (filter.ids().empty() && filter.is_by_id_alone() && !options.has("user") && !options.has("me"))
    throw InputError(
        "no job was given: write `scancel ID...`, or choose by --name, --state or --me");

  const auto client = connect(client::Destination::from_environment());
  if (filter.is_by_id_alone() && !filter.ids().empty()) {
    try {
      auto by_id = request;
      by_id.jobs = filter.ids();
      client->ask(std::move(by_id));
      return 0;
    } catch (const InputError&) {
      // One of the ids is unknown, and the rest must still be cancelled.
    }
  }
  const auto unknown = filter.for_each(
      *client, TaskFilter::Listing{},
      [&](const TaskRow& task, const Explanation&) { request.jobs.push_back(task.id); });
  if (!request.jobs.empty()) client->ask(std::move(request));
  if (!unknown.empty() && !options.has("quiet"))
    warn("there is no job " + config::slurm_id_text(unknown[0]));
  return 0;
}

}  // namespace rota::cli
