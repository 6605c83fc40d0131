#include "client/tree.hpp"

#include <map>

#include "client/listing.hpp"
#include "client/resize.hpp"
#include "config/spelling.hpp"
#include "core/model/errors.hpp"
#include "os/system.hpp"

namespace rota::client {
namespace {

std::map<JobId, State> job_states_of(Client& parent, const std::vector<ChildRow>& children) {
  ListTasks request;
  for (const auto& child : children) request.targets.push_back(whole_job(child.job));
  std::map<JobId, State> states;
  for_each_task(parent, request, [&](const TaskRow& task) { states[task.id.job] = task.state; });
  return states;
}

/// Sets what the instance holds, and what its own tasks use.
void read_workers(Client& instance, TreeRow& row) {
  row.held = {};
  for (const auto& worker : instance.ask(ListWorkers{}).rows) {
    row.held.add(Amounts::of(worker.info.capacity));
    row.used.add(Amounts::of(worker.allocated));
    row.used.add(Amounts::of(worker.leased), -1);
  }
}

void set_terms(const ChildSize& size, TreeRow& row) {
  row.is_elastic = size.elasticity.has_value();
  row.share = row.is_elastic ? size.elasticity->share : Amounts::of(size.request);
  // A fixed child that has stated no memory is sure of what it was given.
  if (!row.is_elastic && row.share.mem_bytes == 0) row.share.mem_bytes = row.held.mem_bytes;
  row.limit = row.is_elastic ? size.elasticity->limit : row.share;
  if (row.is_elastic) row.cpus_milli = row.held.cpus_milli;
}

/// Returns as much of a child's row as its parent knows.
TreeRow row_in_parent(const TreeRow& parent, const ChildRow& child, State state) {
  TreeRow row{.path = path_below(parent.path, child.name),
              .destination = parent.destination.below(child.job),
              .state = std::string{name_of(state)},
              .preset = child.preset,
              .cpus_milli = child.held.value_or(child.request).all_cpus_milli(),
              .job = child.job};
  if (!is_settled(child)) row.due_cpus_milli = child.request.all_cpus_milli();
  return row;
}

/// Returns the rows of all the instances below `parent`, to which `client` is connected, and adds
/// what they use to its row.
std::vector<TreeRow> read_descendants(Client& client, TreeRow& parent, bool parent_has_ended,
                                      const Warn& warn) {
  // A child that runs is given this long to answer, since it may be starting.
  constexpr Duration patience = std::chrono::seconds{5};
  std::vector<TreeRow> rows;
  const auto children = client.ask(ListChildren{}).rows;
  if (children.empty()) return rows;
  auto states = job_states_of(client, children);
  for (const auto& child : children) {
    const auto state = states[child.job];
    auto row = row_in_parent(parent, child, state);
    if (parent_has_ended && !has_ended(state)) row.state = "stopped";
    std::vector<TreeRow> descendants;
    try {
      if (state >= State::running || child.life != 0 || (parent_has_ended && child.run == 0)) {
        Client inner{row.destination};
        inner.set_deadline(os::steady_now() + patience);
        const auto status = inner.ask(GetStatus{});
        read_workers(inner, row);
        inner.set_deadline(never);
        row.preset = status.settings.preset;
        row.tasks = status.tasks;
        // A portion's cancelled tasks were given back, or else count where they were submitted.
        (*row.tasks)[State::cancelled] -= status.in_portions[State::cancelled];
        descendants = read_descendants(inner, row, status.phase == "ended", warn);
      }
    } catch (const Error& error) {
      if (row.state == "running") row.state = "unreachable";
      const std::string text = error.what();
      warn(text.starts_with(row.path + " ") ? text : row.path + ": " + text);
    }
    if (child.held) row.held = Amounts::of(*child.held);
    set_terms(child.size(), row);
    parent.used.add(row.used);
    rows.push_back(std::move(row));
    std::ranges::move(descendants, std::back_inserter(rows));
  }
  return rows;
}

}  // namespace

std::vector<TreeRow> read_tree(Client& top, const Warn& warn) {
  const auto status = top.ask(GetStatus{});
  TreeRow row{.path = status.site.path,
              .destination = top.destination(),
              .state = status.phase,
              .preset = status.settings.preset,
              .tasks = status.tasks};
  read_workers(top, row);
  row.cpus_milli = row.held.cpus_milli;
  row.share = row.limit = row.held;
  if (status.site.size) set_terms(*status.site.size, row);
  auto rows = read_descendants(top, row, status.phase == "ended", warn);
  rows.insert(rows.begin(), std::move(row));
  return rows;
}

ChildRow find_child(Client& parent, const std::string& parent_path, const std::string& name) {
  std::vector<std::string> names;
  for (auto& child : parent.ask(ListChildren{}).rows) {
    if (child.name == name || std::to_string(raw(child.job)) == name) return std::move(child);
    names.push_back(child.name);
  }
  throw InputError(config::no_such_child(parent_path, name, names));
}

}  // namespace rota::client
