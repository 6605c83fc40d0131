// `rota results`.
#include "cli/commands/commands.hpp"
#include "cli/commands/selection.hpp"
#include "cli/output/result_table.hpp"
#include "cli/output/terminal.hpp"
#include "client/listing.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::cli {

int results_command(const Invocation& call) {
  using Format = ResultTable::Format;
  if (call.json() && call.options.has("csv")) throw InputError("give --csv or --json, not both");
  const auto selector = parse_required_selector(call);
  const auto client = connect(call.destination());
  auto request = client::listing_of(*client, selector);
  request.result_files = true;
  const auto format = call.options.has("csv") ? Format::csv : Format::text;
  ResultTable table{call.json() ? Format::json : format, call.options.get("sort")};
  Counts tasks;
  client::for_each_task(*client, request, [&](const TaskRow& task) {
    ++tasks[task.state];
    table.add(task);
  });
  if (tasks.total() == 0) client::throw_no_match(selector);
  table.finish();
  if (tasks[State::completed] > 0 && !table.has_any_file())
    complain("no task has written to the file $ROTA_RESULT in its last attempt");
  if (tasks[State::completed] < tasks.total())
    complain("of " + counted(tasks.total(), "task") + ": " + counts_text(tasks));
  return 0;
}

}  // namespace rota::cli
