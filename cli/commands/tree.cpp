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
  const auto has_gpus = [](const client::TreeRow& row) {
    return row.share.gpus_milli > 0 || row.held.gpus_milli > 0;
  };
  const bool shows_gpus = std::ranges::any_of(instances, has_gpus);
  TextTable table{{"PATH", "STATE", "PRESET", shows_gpus ? "SHARE (CPUS/GPUS)" : "SHARE (CPUS)",
                   "HELD", "USED", "JOB", "TASKS"}};
  const auto text_of = [&](const Amounts& amounts) {
    return milli_text(amounts.cpus_milli) +
           (shows_gpus ? "/" + milli_text(amounts.gpus_milli) : "");
  };
  for (const auto& row : instances) {
    table.add(
        {row.path, row.state, row.preset, text_of(row.share),
         text_of(row.held) + (row.due_cpus_milli ? " -> " + milli_text(*row.due_cpus_milli) : ""),
         text_of(row.used), row.job ? std::to_string(raw(*row.job)) : "-",
         row.tasks ? counts_text(*row.tasks) : "-"});
  }
  table.print();
  return 0;
}

}  // namespace rota::cli
