// A worker runs `rotad ranks` on each node of a job that has `--ranks`.
#include <fmt/core.h>

#include "config/units.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/mpi/starter.hpp"

namespace rota::daemon {

int ranks_command(const cli::Invocation& call) {
  const auto number = [&](const char* name) {
    return config::parse_integer(name, call.options.get(name).value_or(""), 0, INT64_MAX);
  };
  const auto ranks = static_cast<std::uint32_t>(number("ranks"));
  return mpi::run_ranks(
      {.command = call.operands,
       .layout = {.ranks = ranks,
                  .nodes = std::max(static_cast<std::uint32_t>(number("nodes")), 1U)},
       .node = static_cast<std::uint32_t>(number("node")),
       .attempt = static_cast<AttemptId>(number("attempt")),
       .instance = call.destination(),
       .grace = config::parse_duration("--grace", call.options.get("grace").value_or("")),
       .variables = [ranks](std::uint32_t rank) {
         return std::vector{fmt::format("ROTA_RANK={}", rank), fmt::format("ROTA_SIZE={}", ranks)};
       }});
}

}  // namespace rota::daemon
