// `rota` stays small, so that it starts quickly. Whatever needs actors or plugins is in `rotad`.
#include "cli/command_specs.hpp"
#include "cli/commands/commands.hpp"
#include "cli/slurm/commands.hpp"
#include "core/model/assert.hpp"

int main(int argc, char** argv) {
  if (const auto status = rota::cli::run_as_slurm(argc, argv)) return *status;
  return rota::cli::run_program(argc, argv, [](const rota::cli::Invocation& call) {
    if (rota::cli::needs_rotad(call)) return rota::cli::run_in_rotad(call);
    return rota::not_null(rota::cli::find_command(call.command)).handler(call);
  });
}
