// `rota why`.
#include "cli/commands/commands.hpp"
#include "cli/commands/selection.hpp"
#include "cli/output/json.hpp"
#include "cli/output/reasons.hpp"
#include "cli/output/task_tables.hpp"
#include "core/model/errors.hpp"
#include "core/model/misfit.hpp"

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

/// Holds the workers from which an elastic child's room comes in the end.
struct Lenders {
  WorkerList workers;
  std::int64_t mem_overcommit_milli = whole;
  std::vector<std::string> tolerated;  ///< The children on the way tolerate these taints.
};

/// Returns nothing if that ancestor cannot be asked.
std::optional<Lenders> lenders_of(const WaitForParent& wait, client::Destination where) {
  if (where.at.empty()) return std::nullopt;
  try {
    Lenders lenders;
    for (Path path = wait.path;; path = where.at) {
      where.at = path.parent_path();
      const auto ancestor = connect(where);
      for (const auto& child : ancestor->ask(ListChildren{}).rows) {
        if (child.name == path.filename() && !child.has_ended)
          std::ranges::copy(child.request.rules->tolerate, std::back_inserter(lenders.tolerated));
      }
      const auto status = ancestor->ask(GetStatus{});
      if (status.site.is_elastic()) continue;
      lenders.workers = ancestor->ask(ListWorkers{});
      lenders.mem_overcommit_milli = status.settings.mem_overcommit_milli();
      return lenders;
    }
  } catch (const Error&) {
    return std::nullopt;  // The user's key may not reach that far.
  }
}

/// Returns an empty text if the workers could hold the task.
std::string misfit_among(const Lenders& lenders, Request request) {
  auto rules = *request.rules;
  std::ranges::copy(lenders.tolerated, std::back_inserter(rules.tolerate));
  request.rules = SharedRules{std::move(rules)};
  MisfitCheck check{request, lenders.mem_overcommit_milli};
  for (const auto& row : lenders.workers.rows) {
    if (row.state != "gone") check.add(row.info);
  }
  return check.problem();
}

}  // namespace

int why_command(const Invocation& call) {
  // A page is short, because the policy makes no pass while it works out an estimate.
  ListTasks request{.targets = parse_targets(call.operands), .fold = true, .most = 16};
  if (request.targets.empty()) request.states = {State::pending, State::held};
  bool is_first = true;
  std::optional<std::string> cause;  // All the tasks are in one child, so its parent is asked once.
  std::optional<std::optional<Lenders>> lenders;
  const auto print_task = [&](const TaskRow& task, Explanation why) {
    if (why.parent && why.parent->why == ParentWait::not_started) {
      auto wait = *why.parent;
      if (!cause) cause = cause_in_parent(wait, call.destination());
      wait.cause = *cause;
      why.parent = share(std::move(wait));
    } else if (why.reason == Reason::parent && why.parent) {
      // The child knows only how its first tasks stand, and not the workers that it does not hold.
      if (!lenders) lenders = lenders_of(*why.parent, call.destination());
      auto wait = *why.parent;
      if (*lenders)
        wait.cause = misfit_among(**lenders, why.request ? *why.request : task.options->request);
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
