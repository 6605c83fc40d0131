// `rota nest` submits a job that runs a child instance.
#include "cli/commands/commands.hpp"
#include "cli/commands/selection.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "client/shares.hpp"
#include "daemon/choose_settings.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/nest/child_job.hpp"

namespace rota::daemon {

int nest_command(const cli::Invocation& call) {
  const auto options = cli::with_plain_dependencies(call).options;
  const auto chosen = choose_settings(options, options.get("preset"), std::nullopt);
  auto job = make_child_job(options, chosen.choice, call.operands);

  const auto client = cli::connect(call.destination());
  const auto id = cli::submit_jobs(*client, {std::move(job)}, false);
  if (call.json()) {
    cli::print_json(id);
  } else {
    cli::print(JobRef{.job = id}.text() + "\n");
  }
  cli::flush_output();
  if (options.has("share")) client::warn_if_shares_do_not_fit(*client, cli::warn);
  if (!options.has("wait")) return 0;
  return cli::wait_for(*client, {Target::of({.job = id})}).unsuccessful() > 0 ? 1 : 0;
}

}  // namespace rota::daemon
