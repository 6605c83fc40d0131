// `rota why`.
#include "cli/commands/commands.hpp"
#include "cli/commands/selection.hpp"
#include "cli/output/json.hpp"
#include "cli/output/task_tables.hpp"

namespace rota::cli {

int why_command(const Invocation& call) {
  // A page is short, because the policy makes no pass while it works out an estimate.
  ListTasks request{.targets = parse_targets(call.operands), .fold = true, .most = 16};
  if (request.targets.empty()) request.states = {State::pending, State::held};
  bool is_first = true;
  const auto print_task = [&](const TaskRow& task, const Explanation& why) {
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
