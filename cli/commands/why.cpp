// `rota why`.
#include "cli/commands/commands.hpp"
#include "cli/commands/selection.hpp"
#include "cli/output/reasons.hpp"
#include "cli/output/task_json.hpp"
#include "cli/output/task_tables.hpp"
#include "client/lenders.hpp"
#include "core/model/errors.hpp"

namespace rota::cli {

namespace {

/// Returns why the child's own job waits, or an empty text if the parent cannot be asked.
std::string cause_in_parent(const WaitForParent& wait, client::Destination where) {
  if (where.at.empty()) return {};
  where.at = Path{wait.path}.parent_path();
  std::string cause;
  try {
    client::for_each_explained(
        *connect(where), {.targets = {Target::of({.job = wait.job})}}, client::Detail::full,
        [&](const TaskRow& job, const Explanation& why) { cause = message_of(job, why); });
  } catch (const Error&) {
    return {};  // The user's key may not reach the parent.
  }
  return cause;
}

}  // namespace

int why_command(const Invocation& call) {
  // A page is short, because the policy must answer it in time even on a large cluster.
  ListTasks request{.targets = parse_targets(call.operands), .fold = true, .most = 64};
  if (request.targets.empty()) request.states = {State::pending, State::held};
  bool is_first = true;
  std::optional<std::string> cause;  // All the tasks are in one child, so its parent is asked once.
  std::optional<std::optional<client::Lenders>> lenders;
  const auto print_task = [&](const TaskRow& task, Explanation why) {
    if (why.parent && why.parent->why == ParentWait::not_started) {
      auto wait = *why.parent;
      if (!cause) cause = cause_in_parent(wait, call.destination());
      wait.cause = *cause;
      why.parent = share(std::move(wait));
    } else if (why.reason == Reason::parent && why.parent) {
      // The child knows only how its first tasks stand, and not the workers that it does not hold.
      if (!lenders) lenders = client::Lenders::find(call.destination(), why.parent->path);
      auto wait = *why.parent;
      if (*lenders)
        wait.cause =
            (*lenders)->describe_misfit(why.request ? *why.request : task.options->request);
      if (!wait.cause.empty()) wait.why = ParentWait::no_worker_fits;
      why.parent = share(std::move(wait));
    }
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
