// `rotad` runs the commands that need the actors, the plugins or toml++. `rota` stays small by
// handing those commands over to it.
#include <fmt/format.h>

#include <map>

#include "actors/tree/archive.hpp"
#include "cli/commands/commands.hpp"
#include "cli/output/terminal.hpp"
#include "client/stopped_instance.hpp"
#include "core/model/assert.hpp"
#include "core/model/errors.hpp"
#include "daemon/commands/commands.hpp"

namespace rota::daemon {
namespace {

/// Has the folder's records answer the command, if it reads history and no instance is running.
cli::Invocation with_records_if_stopped(cli::Invocation call) {
  if (!not_null(cli::find_command(call.command)).reads_history) return call;
  const auto destination = call.destination();
  if (!client::has_only_records(destination)) return call;
  const os::Folder folder{destination.folder};
  const bool may_tasks_run = client::may_have_workers_left(folder);
  call.records = std::make_shared<actors::Archive>(folder.path(), may_tasks_run);
  const auto host = folder.other_host();
  cli::complain(fmt::format("no instance {} in {}, so this comes from its records{}",
                            host ? "answers" : "is running", folder.path().string(),
                            host ? "; it was started on " + *host : ""));
  return call;
}

int dispatch(const cli::Invocation& typed) {
  static const std::map<std::string, int (*)(const cli::Invocation&)> commands{
      {"start", start_command},
      {"worker", worker_command},
      {"preset list", preset_list_command},
      {"preset show", preset_show_command},
      {"preset use", preset_use_command},
      {"preset recommend", preset_recommend_command},
      {"preset-names", preset_names_command},
      {"salvage", salvage_command},
      {"backup", backup_command},
      {"sim", sim_command},
      {"overhead", overhead_command},
      {"metrics", metrics_command},
      {"report", report_command},
      {"provision slurm", provision_command},
      {"provision ssh", provision_ssh_command},
      {"ssh-attendant", ssh_attendant_command},
      {"ssh-worker", ssh_worker_command},
      {"nest", nest_command},
      {"deploy", deploy_command},
      {"supervise", supervise_command},
      {"ranks", ranks_command},
      {"actor", actor_command},
      {"remote-policy", remote_policy_command}};
  for (const auto& spec : cli::command_specs())
    ROTA_ASSERT(&spec.handler != &cli::run_in_rotad || commands.contains(spec.name));
  const auto call = with_records_if_stopped(typed);
  if (const auto found = commands.find(call.command); found != commands.end())
    return found->second(call);
  const auto& spec = not_null(cli::find_command(call.command));
  if (!spec.reads_history) throw InputError("run `rota " + call.command + "` instead");
  return spec.handler(call);
}

}  // namespace
}  // namespace rota::daemon

int main(int argc, char** argv) {
  return rota::cli::run_program(argc, argv, rota::daemon::dispatch);
}
