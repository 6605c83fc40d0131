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
  const auto selector = parse_selector(call.operands, call.options);
  const auto client = connect(call.destination());
  auto request = client::listing_of(*client, selector);
  request.fold = true;
  // A page is short, because the policy must answer it in time even on a large cluster.
  request.most = 64;
  if (!selector.names_each_job() && selector.states.empty())
    request.states = {State::pending, State::held};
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
    const bool follows_another = !std::exchange(is_first, false);
    if (call.json()) {
      print_json(task, why);
      return;
    }
    if (follows_another) print("\n");
    explanation_table(task, why).print();
  };
  client::for_each_explained(*client, request, client::Detail::full, print_task);
  if (is_first && !selector.empty()) complain("no waiting job matches " + selector.text);
  if (is_first && selector.empty() && !call.json()) complain("no job is waiting");
  return 0;
}

}  // namespace rota::cli
