#include "cli/commands/tree.hpp"

#include "cli/commands/commands.hpp"
#include "cli/commands/resize.hpp"
#include "cli/output/json.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

constexpr Duration child_patience = std::chrono::seconds{5};

void add_children(client::Client& client, const TreeRow& parent, bool parent_has_ended,
                  std::vector<TreeRow>& rows) {
  const auto children = client.ask(ListChildren{}).rows;
  if (children.empty()) return;
  ListTasks request;
  for (const auto& child : children) request.targets.push_back({child.job, child.job, {}});
  std::map<JobId, State> states;
  for_each_task(client, request, [&](const TaskRow& task) { states[task.id.job] = task.state; });
  for (const auto& child : children) {
    const auto state = states[child.job];
    TreeRow row{path_below(parent.path, child.name),
                parent.destination.below(child.job),
                std::string{name_of(state)},
                child.preset,
                child.held.value_or(child.request).all_cpus_milli(),
                child.job};
    if (!is_settled(child)) row.due_cpus_milli = child.request.all_cpus_milli();
    if (parent_has_ended && !has_ended(state)) row.state = "stopped";
    std::vector<TreeRow> descendants;
    try {
      // One that runs is given a moment, since it may be starting.
      if (state >= State::running || parent_has_ended) {
        client::Client inner{row.destination};
        inner.set_deadline(os::wall_clock() + child_patience);
        const auto status = inner.ask(GetStatus{});
        inner.set_deadline(never);
        row.preset = status.settings.preset;
        row.tasks = status.tasks;
        // Those were given back, or else count as cancelled where they were submitted.
        (*row.tasks)[State::cancelled] -= status.borrowed[State::cancelled];
        add_children(inner, row, status.phase == "ended", descendants);
      }
    } catch (const Error& error) {
      if (row.state == "running") row.state = "unreachable";
      const std::string text = error.what();
      warn(text.starts_with(row.path + " ") ? text : row.path + ": " + text);
    }
    rows.push_back(std::move(row));
    std::ranges::move(descendants, std::back_inserter(rows));
  }
}

}  // namespace

std::vector<TreeRow> read_tree(const client::Destination& top) {
  const auto client = connect(top);
  const auto status = client->ask(GetStatus{});
  TreeRow row{status.site.path, top, status.phase, status.settings.preset, 0, {}, status.tasks};
  for (const auto& worker : client->ask(ListWorkers{}).rows)
    row.cpus_milli += worker.info.capacity.cpus_milli;
  std::vector<TreeRow> rows{row};
  add_children(*client, row, status.phase == "ended", rows);
  return rows;
}

int tree_command(const Invocation& call) {
  TextTable table{{"PATH", "STATE", "PRESET", "CPUS", "JOB", "TASKS"}};
  for (const auto& row : read_tree(call.destination())) {
    if (call.json()) print_json(row);
    table.add({row.path, row.state, row.preset,
               milli_text(row.cpus_milli) +
                   (row.due_cpus_milli ? " -> " + milli_text(*row.due_cpus_milli) : ""),
               row.job ? JobRef{*row.job, {}}.text() : "-",
               row.tasks ? counts_text(*row.tasks) : "-"});
  }
  if (!call.json()) table.print();
  return 0;
}

}  // namespace rota::cli
