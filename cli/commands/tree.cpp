// `rota tree`.
#include "client/tree.hpp"

#include "cli/commands/commands.hpp"
#include "cli/output/json.hpp"
#include "core/model/text.hpp"

namespace rota::cli {

int tree_command(const Invocation& call) {
  const auto instances = client::read_tree(*connect(call.destination()), warn);
  if (call.json()) {
    for (const auto& instance : instances) print_json(instance);
    return 0;
  }
  TextTable table{{"PATH", "STATE", "PRESET", "CPUS", "JOB", "TASKS"}};
  for (const auto& row : instances) {
    table.add({row.path, row.state, row.preset,
               milli_text(row.cpus_milli) +
                   (row.due_cpus_milli ? " -> " + milli_text(*row.due_cpus_milli) : ""),
               row.job ? std::to_string(raw(*row.job)) : "-",
               row.tasks ? counts_text(*row.tasks) : "-"});
  }
  table.print();
  return 0;
}

}  // namespace rota::cli
