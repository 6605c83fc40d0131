// `rotad actor` runs the policy actor or the resource actor of `rota start --split`, and `rotad
// remote-policy` runs a child's policy actor on a worker.
#include "daemon/actor_process.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/commands/started_by.hpp"
#include "os/clocks.hpp"

namespace rota::daemon {

int actor_command(const cli::Invocation& call) {
  os::set_steady_clock_origin(call.operands.at(1));
  const auto role = call.operands[0] == "policy" ? Role::policy : Role::resource;
  return serve_as_actor(role, os::Folder{call.destination().folder}, os::Fd{parent_descriptor});
}

int remote_policy_command(const cli::Invocation& call) {
  return serve_as_remote_policy(call.destination(), InstanceId{std::stoull(call.operands.at(0))},
                                WorkerId{std::stoull(call.operands.at(1))});
}

}  // namespace rota::daemon
