// `rota why`.
#include "cli/commands/commands.hpp"
#include "cli/commands/selection.hpp"
#include "cli/output/json.hpp"
#include "cli/output/reasons.hpp"
#include "cli/output/task_tables.hpp"
#include "core/model/errors.hpp"

namespace rota::cli {

namespace {

/// Adds why the child's own job waits, if the parent can be asked.
Explanation with_cause_in_parent(Explanation why, client::Destination where) {
  if (!why.parent || why.parent->why != ParentWait::not_started || where.at.empty()) return why;
  auto wait = *why.parent;
  where.at = Path{wait.path}.parent_path();
  try {
    client::for_each_explained(
        *connect(where), {.targets = {Target::of({.job = wait.job})}}, client::Detail::full,
        [&](const TaskRow& job, const Explanation& cause) { wait.cause = message_of(job, cause); });
  } catch (const Error&) {
    return why;  // The user's key may not reach the parent.
  }
  why.parent = share(std::move(wait));
  return why;
}

}  // namespace

int why_command(const Invocation& call) {
  // A page is short, because the policy makes no pass while it works out an estimate.
  ListTasks request{.targets = parse_targets(call.operands), .fold = true, .most = 16};
  if (request.targets.empty()) request.states = {State::pending, State::held};
  bool is_first = true;
  const auto print_task = [&](const TaskRow& task, const Explanation& found) {
    const auto why = with_cause_in_parent(found, call.destination());
    if (call.json()) {
      print_json(task, why);
      return;
    }
    if (!std::exchange(is_first, false)) print("\n");
    explanation_table(task, why).print();
  };
  client::for_each_explained(*connect(call.destination()), request, client::Detail::full,
                             print_task);
  if (is_first && !call.json()) complain("no job is waiting");
  return 0;
}

}  // namespace rota::cli
