#include "daemon/nest/start_check.hpp"

#include <fmt/core.h>

#include "cli/invocation.hpp"
#include "cli/output/reasons.hpp"
#include "cli/output/terminal.hpp"
#include "client/listing.hpp"
#include "client/task_rows.hpp"
#include "client/tree.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::daemon {
namespace {

/// A child that is on its way gets this long to start, before anything is said of it.
constexpr Duration patience = std::chrono::seconds{5};

struct Obstacle {
  std::string cause;
  bool is_lasting = false;  ///< No task's end will remove it.
};

bool is_passing(const Explanation& why) {
  if (why.reason == Reason::parent)
    return why.parent->why == ParentWait::none || why.parent->why == ParentWait::not_started;
  return why.reason == Reason::none || why.reason == Reason::recovering ||
         why.reason == Reason::batch_window || why.reason == Reason::policy_busy;
}

/// Returns nothing once the child's job runs.
std::optional<Obstacle> obstacle_to(client::Client& parent, JobId job) {
  std::optional<Obstacle> obstacle;
  os::wait_until(
      [&] {
        const auto workers = parent.ask(ListWorkers{});
        const auto up = std::ranges::count(workers.rows, "up", &WorkerList::Row::state);
        bool is_known = true;
        client::for_each_explained(
            parent, {.targets = {Target::of({.job = job})}}, client::Detail::full,
            [&](const TaskRow& task, const Explanation& why) {
              obstacle.reset();
              if (task.state == State::running) return;
              const bool has_no_way = why.parent && why.parent->why == ParentWait::no_worker_fits;
              obstacle = {cli::message_of(task, why), why.reason == Reason::no_worker_fits ||
                                                          has_no_way || has_ended(task.state)};
              is_known =
                  has_ended(task.state) || (!is_passing(why) && up >= workers.due.value_or(0));
            });
        return is_known;
      },
      patience);
  return obstacle;
}

/// `workers` are those of the top instance.
bool check_children(const WantedInstance& wanted, const client::Destination& where,
                    const WorkerList& workers) {
  if (wanted.children.empty()) return true;
  const auto parent = cli::connect(where);
  const auto parent_path = parent->ask(GetStatus{}).site.path;
  std::map<std::string, ChildRow> rows;
  for (auto& row : parent->ask(ListChildren{}).rows) rows[row.name] = std::move(row);
  bool can_all_start = true;
  for (const auto& child : wanted.children) {
    const auto row = rows.find(child.name);
    if (row == rows.end()) continue;
    auto obstacle = row->second.running ? std::nullopt : obstacle_to(*parent, row->second.job);
    const auto& rules = *child.request().rules;
    const auto is_barred = [&](const WorkerList::Row& worker) {
      return rules.unmet(worker.info.labels) != nullptr;
    };
    if (!obstacle && !workers.rows.empty() && std::ranges::all_of(workers.rows, is_barred))
      obstacle = {rules.objection(workers.rows[0].info.labels, {}) + " keeps it off every worker",
                  true};
    if (!obstacle) {
      can_all_start = check_children(child, where.below(row->second.job), workers) && can_all_start;
      continue;
    }
    const bool cannot_start = obstacle->is_lasting && !workers.rows.empty();
    cli::warn(fmt::format("{} {}: {}", path_below(parent_path, child.name),
                          cannot_start ? "cannot start" : "has yet to start", obstacle->cause));
    can_all_start = can_all_start && !cannot_start;
  }
  return can_all_start;
}

}  // namespace

bool check_that_children_start(const WantedInstance& wanted, const client::Destination& top) {
  return check_children(wanted, top, cli::connect(top)->ask(ListWorkers{}));
}

}  // namespace rota::daemon
