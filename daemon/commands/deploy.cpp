// `rota deploy` checks a described tree, compares it with the one that runs, and only then acts.
#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/output/terminal.hpp"
#include "core/model/text.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/nest/deployment.hpp"

namespace rota::daemon {

int deploy_command(const cli::Invocation& call) {
  const auto described = config::read_tree_file(config::Source::read(call.operands[0]));
  const auto top = call.destination();
  const auto present = choice_of(cli::connect(top)->ask(GetStatus{}).settings);
  const auto wanted = check_tree(described, call.options, present);
  const auto steps = plan_deployment(wanted, top, call.options.has("prune"));
  for (const auto& [row, take] : steps) {
    if (!call.options.has("dry-run")) take();
    if (call.json()) {
      cli::print_json(row);
    } else {
      cli::print(printable(fmt::format("{} {}: {}", row.action, row.path, row.details)) + "\n");
    }
    cli::flush_output();
  }
  if (steps.empty()) cli::complain("nothing differs");
  return 0;
}

}  // namespace rota::daemon
