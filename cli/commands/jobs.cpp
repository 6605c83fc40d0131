// `rota jobs` and `rota show`.
#include "cli/commands/commands.hpp"
#include "cli/commands/selection.hpp"
#include "cli/output/task_json.hpp"
#include "cli/output/task_tables.hpp"
#include "client/tree.hpp"
#include "core/model/errors.hpp"

namespace rota::cli {

int jobs_command(const Invocation& call) {
  ListTasks request{.targets = parse_targets(call.operands),
                    .states = parse_states(call.options.all("state"))};
  // A user who names a job and a state wants to know which of its tasks those are.
  const bool unfold =
      call.options.has("tasks") || (!request.targets.empty() && !request.states.empty());
  const bool only_unfinished =
      request.targets.empty() && request.states.empty() && !call.options.has("all");
  if (only_unfinished) request.states = {State::pending, State::held, State::running};
  request.fold = !call.json() && !unfold;
  const bool recursive = call.options.has("recursive");
  if (recursive && !request.targets.empty())
    throw InputError(
        "each instance has its own ids: give ids with --at, or --recursive without them");

  auto header = listing_header();
  if (recursive) header.insert(header.begin(), "PATH");
  TextTable table{header};
  bool found = false;
  const auto list = [&](const client::Destination& destination, const std::string& path) {
    const auto add_task = [&](const TaskRow& task, const Explanation& why) {
      found = true;
      if (call.json()) {
        print_json(task, path);
        return;
      }
      auto row = listing_row(task, why);
      if (recursive) row.insert(row.begin(), path);
      table.add(std::move(row));
    };
    client::for_each_explained(*connect(destination), request, client::Detail::brief, add_task);
  };
  if (recursive) {
    const auto instances = client::read_tree(*connect(call.destination()), warn);
    for (const auto& instance : instances) {
      if (instance.tasks) list(instance.destination, instance.path);
      // Below the top, each portion is part of a job that is already in the list.
      request.portions = false;
    }
  } else {
    list(call.destination(), "");
  }

  if (call.json()) return 0;
  if (found) {
    table.print();
  } else {
    complain(only_unfinished ? "no unfinished jobs (--all lists the ended ones)"
                             : "no jobs to list");
  }
  return 0;
}

int show_command(const Invocation& call) {
  const ListTasks request{
      .targets = parse_targets(call.operands), .fold = !call.json(), .commands = true};
  bool is_first = true;
  const auto client = connect(call.destination());
  client::RunTimes run_times;
  const auto print_task = [&](const TaskRow& task, const Explanation& why) {
    const auto expected = run_times.of(*client, task);
    if (call.json()) {
      print_json_with_details(task, expected);
      return;
    }
    if (!std::exchange(is_first, false)) print("\n");
    details_table(task, why, expected).print();
  };
  client::for_each_explained(
      *client, request, call.json() ? client::Detail::brief : client::Detail::full, print_task);
  return 0;
}

}  // namespace rota::cli
