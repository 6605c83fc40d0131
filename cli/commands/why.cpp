#include "cli/commands/commands.hpp"
#include "cli/output/describe.hpp"
#include "cli/output/json.hpp"
#include "cli/output/reasons.hpp"
#include "cli/output/terminal.hpp"

namespace rota::cli {
namespace {

bool waits(const TaskRow& task) {
  return task.folded ? (*task.folded)[State::pending] + (*task.folded)[State::held] > 0
                     : task.state < State::running;
}

}  // namespace

void for_each_explained(client::Client& client, const ListTasks& request, bool brief,
                        const std::function<void(const TaskRow&, const Explanation&)>& visit) {
  for_each_page(client, request, [&](std::vector<TaskRow>& tasks) {
    // The journal knows that much of a single task.
    const auto is_open = [&](const TaskRow& task) {
      return waits(task) && (!brief || task.folded || task.reason == Reason::none);
    };
    Explain question{{}, brief};
    for (const auto& task : tasks) {
      if (is_open(task)) question.tasks.push_back(task.id);
    }
    const auto answers = question.tasks.empty() ? Explanations{} : client.ask(question);
    std::size_t nth = 0;
    for (auto& task : tasks) {
      const auto why = is_open(task) ? answers.list.at(nth++)
                                     : Explanation{waits(task) ? task.reason : Reason::none};
      if (waits(task)) task.reason = why.reason;
      visit(task, why);
    }
  });
}

void add_explanation(const TaskRow& task, const Explanation& why, TextTable& table) {
  const auto add = [&](const char* label, const std::string& value) {
    if (!value.empty()) table.add({label, value});
  };
  add("Reason", std::string{name_of(why.reason)} + ": " + cause_text(task, why));
  add("In the way", ids_text(why.blocked_by));
  add("Avoids", avoidance_text(why));
  add("Start", start_text(why));
  add("Time limits", limits_text(why));
}

int why_command(const Invocation& call) {
  ListTasks request{.targets = parse_targets(call.operands), .fold = true};
  if (request.targets.empty()) request.states = {State::pending, State::held};
  // Few at a time, because an estimate keeps the policy from its passes.
  request.most = 16;
  bool is_first = true;
  for_each_explained(
      *connect(call.destination()), request, false,
      [&](const TaskRow& task, const Explanation& why) {
        if (!std::exchange(is_first, false) && !call.json()) print("\n");
        if (call.json()) {
          print_json(task, why);
          return;
        }
        TextTable table;
        table.add({task.id.index ? "Task" : "Job", task.id.text() + " (" + task.name + ")"});
        table.add({"State", state_of(task)});
        if (task.folded) table.add({"Tasks", counts_text(*task.folded)});
        if (why.reason != Reason::none) {
          add_explanation(task, why, table);
        } else {
          table.add({"Not waiting", cause_text(task, why)});
        }
        table.print();
      });
  if (is_first && !call.json()) complain("no job is waiting");
  return 0;
}

}  // namespace rota::cli
