// `rota jobs` and `rota show`.
#include "cli/commands/commands.hpp"
#include "cli/commands/selection.hpp"
#include "cli/output/failures.hpp"
#include "cli/output/task_json.hpp"
#include "cli/output/task_tables.hpp"
#include "client/task_rows.hpp"
#include "client/tree.hpp"
#include "config/strings.hpp"
#include "core/model/errors.hpp"

namespace rota::cli {

namespace {

/// A user who names a job and a state wants to know which of its tasks those are.
bool asks_for_tasks(const client::Selector& selector) {
  return !selector.ids.empty() && !selector.states.empty();
}

/// The first task of the job that has completed stands for all.
bool writes_results(client::Client& client, JobId job) {
  const auto completed = client::first_tasks(
      client,
      {.targets = {client::whole_job(job)}, .states = {State::completed}, .result_files = true}, 1);
  const auto* result = completed.empty() ? nullptr : client::final_result(completed[0]);
  return result != nullptr && result->file;
}

void print_failures_of(client::Client& client, const TaskRow& task) {
  if (task.folded ? task.folded->unsuccessful() == 0 : task.state <= State::completed) return;
  const auto failures = client::group_failures(client, {.targets = {Target::of(task.id)}});
  if (failures.groups.empty()) return;
  const auto lines = task.folded ? failure_lines(failures) : stderr_lines(failures.groups[0]);
  if (!lines.empty()) print("\n" + config::join(lines, "\n") + "\n");
}

}  // namespace

int jobs_command(const Invocation& call) {
  const auto selector = parse_selector(call.operands, call.options);
  const bool recursive = call.options.has("recursive");
  if (recursive && !selector.ids.empty())
    throw InputError(
        "each instance has its own ids: give ids with --at, or --recursive without them");
  const auto top = connect(call.destination());
  auto request = client::listing_of(*top, selector);
  const bool only_unfinished = selector.empty() && !call.options.has("all");
  if (only_unfinished) request.states = {State::pending, State::held, State::running};
  request.fold = !call.json() && !call.options.has("tasks") && !asks_for_tasks(selector);
  auto header = listing_header();
  if (recursive) header.insert(header.begin(), "PATH");
  TextTable table{header};
  bool found = false;
  const auto list = [&](client::Client& instance, const std::string& path) {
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
    client::for_each_explained(instance, request, client::Detail::brief, add_task);
  };
  if (recursive) {
    const auto instances = client::read_tree(*top, warn);
    for (const auto& instance : instances) {
      if (instance.tasks) list(*connect(instance.destination), instance.path);
      // Below the top, each portion is part of a job that is already in the list.
      request.portions = false;
    }
  } else {
    list(*top, "");
  }
  if (!found && !selector.empty()) complain("no job matches " + selector.text);
  if (call.json()) return 0;
  if (found) {
    table.drop_blank_columns({"GPUS", "MEM"});
    table.print();
  } else if (selector.empty()) {
    complain(only_unfinished ? "no unfinished jobs (--all lists the ended ones)"
                             : "no jobs to list");
  }
  return 0;
}

int show_command(const Invocation& call) {
  const auto selector = parse_required_selector(call);
  const auto client = connect(call.destination());
  auto request = client::listing_of(*client, selector);
  request.fold = !call.json() && !asks_for_tasks(selector);
  request.commands = true;
  bool has_found = false;
  client::RunTimes run_times;
  const auto print_task = [&](const TaskRow& task, const Explanation& why) {
    const bool is_first = !std::exchange(has_found, true);
    const auto expected = run_times.of(*client, task);
    if (call.json()) {
      print_json_with_details(task, expected);
      return;
    }
    if (!is_first) print("\n");
    details_table(task, why, expected, !task.folded && writes_results(*client, task.id.job))
        .print();
    print_failures_of(*client, task);
  };
  client::for_each_explained(
      *client, request, call.json() ? client::Detail::brief : client::Detail::full, print_task);
  if (!has_found) client::throw_no_match(selector);
  return 0;
}

}  // namespace rota::cli
