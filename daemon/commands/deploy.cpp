// `rota deploy` checks a described tree, compares it with the one that runs, and only then acts.
#include <fmt/core.h>

#include <set>
#include "cli/commands/commands.hpp"
#include "cli/output/terminal.hpp"
#include "core/model/text.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/nest/deployment.hpp"
#include "daemon/nest/start_check.hpp"

namespace rota::daemon {

namespace {

std::string text_of(const cli::DeployRow& step) { return step.action + " " + step.path; }

/// Takes the steps, and prints each once it is done. If one fails, the error says what stands.
void take_steps(const std::vector<DeployStep>& steps, std::int64_t& done,
                const cli::Invocation& call) {
  for (auto step = steps.begin(); step != steps.end(); ++step) {
    try {
      if (!call.options.has("dry-run")) step->take();
    } catch (const Error& error) {
      constexpr std::ptrdiff_t most_named = 8;
      std::string rest;
      const auto left = steps.end() - step - 1;
      for (const auto& later : std::span{step + 1, steps.end()}.first(
               static_cast<std::size_t>(std::min(left, most_named))))
        rest += (rest.empty() ? "; not done: " : ", ") + text_of(later.row);
      if (left > most_named) rest += fmt::format(" and {} more", left - most_named);
      throw Error(fmt::format("cannot {}: {}. {}{}. Deploy again to go on from there",
                              text_of(step->row), error.what(),
                              done == 0 ? "Nothing was changed"
                                        : fmt::format("The {} above {}", counted(done, "step"),
                                                      done == 1 ? "stands" : "stand"),
                              rest));
    }
    ++done;
    if (call.json()) {
      cli::print_json(step->row);
    } else {
      cli::print(printable(text_of(step->row) + ": " + step->row.details) + "\n");
    }
    cli::flush_output();
  }
}

}  // namespace

int deploy_command(const cli::Invocation& call) {
  const auto described = config::read_tree_file(config::Source::read(call.operands[0]));
  const auto top = call.destination();
  const auto present = choice_of(cli::connect(top)->ask(GetStatus{}).settings);
  const auto wanted = check_tree(described, call.options, present);
  const bool is_dry_run = call.options.has("dry-run");
  std::int64_t done = 0;
  std::set<std::string> warned;
  for (bool is_complete = false; !is_complete;) {
    const auto plan = plan_deployment(wanted, top, call.options.has("prune"));
    for (const auto& warning : plan.warnings) {
      if (warned.insert(warning).second) cli::warn(warning);
    }
    take_steps(plan.steps, done, call);
    if (is_dry_run && plan.is_partial)
      cli::complain("what lies below a queue that resumes is compared once it has");
    is_complete = is_dry_run || !plan.is_partial;
  }
  if (done == 0) cli::complain("nothing differs");
  return is_dry_run || check_that_children_start(wanted, top) ? 0 : 1;
}

}  // namespace rota::daemon
