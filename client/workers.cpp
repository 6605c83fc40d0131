#include "client/workers.hpp"

#include <algorithm>
#include <set>

#include "core/model/errors.hpp"
#include "os/folder.hpp"
#include "os/system.hpp"

namespace rota::client {
namespace {

bool has_own_tasks(const WorkerList::Row& worker) {
  return worker.allocated.cpus_milli > worker.leased.cpus_milli;
}

/// Adds the workers on which a descendant has a task. Throws if one of them does not answer.
void add_busy_below(Client& parent, std::set<std::string>& busy) {
  constexpr Duration patience = std::chrono::seconds{2};
  for (const auto& child : parent.ask(ListChildren{}).rows) {
    if (!child.running) continue;
    Client inner{parent.destination().below(child.job)};
    inner.set_deadline(os::steady_now() + patience);
    const auto workers = inner.ask(ListWorkers{}).rows;
    inner.set_deadline(never);
    for (const auto& worker : workers) {
      if (has_own_tasks(worker)) busy.insert(worker.info.name);
    }
    // The command of a fixed child runs on its first worker, and takes no room there.
    if (child.nesting->has_command && child.held) {
      for (const auto& task :
           parent.ask(ListTasks{.targets = {Target::of({.job = child.job})}}).rows) {
        if (!task.attempts.empty() && !task.attempts.back().workers.empty())
          busy.insert(task.attempts.back().workers.front());
      }
    }
    add_busy_below(inner, busy);
  }
}

}  // namespace

std::vector<WorkerList::Row> gone_workers_in(const Status& status) {
  std::vector<WorkerList::Row> rows;
  for (const auto& note : status.gone_workers) {
    auto& row = rows.emplace_back(WorkerList::Row{
        .info = note.gone.value_or(WorkerInfo{}), .state = "gone", .ends = note.gone_at});
    row.info.drained = note.drain_reason.has_value();
    row.info.drain_reason = note.drain_reason.value_or("");
  }
  return rows;
}

std::vector<WorkerList::Row> list_workers(Client& client) {
  auto rows = client.ask(ListWorkers{}).rows;
  const auto has_only_leases = [](const WorkerList::Row& row) {
    return row.state == "draining" && row.leased.cpus_milli > 0 && !has_own_tasks(row);
  };
  if (std::ranges::any_of(rows, has_only_leases)) {
    try {
      std::set<std::string> busy;
      add_busy_below(client, busy);
      for (auto& row : rows) {
        if (has_only_leases(row) && !busy.contains(row.info.name)) row.state = "drained";
      }
    } catch (const Error&) {
      // A child that is away may have tasks anywhere, so those workers stay `draining`.
    }
  }
  for (auto& gone : gone_workers_in(client.ask(GetStatus{.with_gone_workers = true}))) {
    // The worker may have gone between the two questions.
    std::erase_if(rows,
                  [&](const WorkerList::Row& row) { return row.info.name == gone.info.name; });
    rows.push_back(std::move(gone));
  }
  std::ranges::sort(rows, {}, [](const WorkerList::Row& row) { return row.info.name; });
  return rows;
}

Destination root_of(const Destination& destination) {
  auto root = destination.top();
  while (!root.access_file && exists(os::Folder{root.folder}.child_info()))
    root.folder = root.folder.parent_path().parent_path();
  return root;
}

}  // namespace rota::client
