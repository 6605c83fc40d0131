// `rotad actor` runs the policy actor or the resource actor of `rota start --split`.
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

}  // namespace rota::daemon
