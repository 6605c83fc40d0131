// `rotad` runs the commands that need the actors, the plugins or toml++. `rota` stays small by
// handing those commands over to it.
#include <map>

#include "cli/commands/commands.hpp"
#include "core/model/assert.hpp"
#include "core/model/errors.hpp"
#include "daemon/commands/commands.hpp"

namespace rota::daemon {
namespace {

int dispatch(const cli::Invocation& call) {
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
  const auto found = commands.find(call.command);
  if (found == commands.end()) throw InputError("run `rota " + call.command + "` instead");
  return found->second(call);
}

}  // namespace
}  // namespace rota::daemon

int main(int argc, char** argv) {
  return rota::cli::run_program(argc, argv, rota::daemon::dispatch);
}
