#include "actors/metrics/snapshot.hpp"

#include "core/model/errors.hpp"
#include "os/system.hpp"

namespace rota::actors {
namespace {

/// This is longer than a child's accountant waits for a silent worker.
constexpr Duration child_timeout = std::chrono::seconds{2};

/// Asks why the oldest jobs wait. The tasks of the later ones count as `unexamined`.
std::map<std::string, Waiting> waiting_in(client::Client& client, const Status& status) {
  constexpr std::uint32_t most_jobs = 200;
  auto unexamined = status.tasks[State::pending] + status.tasks[State::held] -
                    status.in_portions[State::pending] - status.in_portions[State::held];
  // A journal that is stalled would keep the scrape waiting.
  if (unexamined == 0 || !status.storage_problem.empty()) return {};
  const auto jobs = client
                        .ask(ListTasks{.states = {State::pending, State::held},
                                       .fold = true,
                                       .most = most_jobs,
                                       .portions = false})
                        .rows;
  Explain question{.brief = true};
  for (const auto& job : jobs) question.tasks.push_back(job.id);
  const auto answers = client.ask(std::move(question)).list;
  std::map<std::string, Waiting> by_reason;
  for (std::size_t nth = 0; nth < jobs.size(); ++nth) {
    const auto& job = jobs[nth];
    const std::int64_t tasks =
        job.folded ? (*job.folded)[State::pending] + (*job.folded)[State::held] : 1;
    unexamined -= tasks;
    if (answers.at(nth).reason == Reason::none) continue;
    auto& waiting = by_reason[std::string{name_of(answers[nth].reason)}];
    waiting.tasks += tasks;
    waiting.oldest = std::max(waiting.oldest, os::wall_now() - job.submitted);
  }
  if (jobs.size() == most_jobs && unexamined > 0)
    by_reason["unexamined"] = {unexamined, os::wall_now() - jobs.back().submitted};
  return by_reason;
}

void add_tree(client::Client& client, const client::Destination& destination, Duration span,
              TreeSnapshot& tree) {
  auto own = Snapshot::take(client, span);
  const auto children = client.ask(ListChildren{}).rows;
  const auto path = own.status.site.path;
  tree.waiting[path] = waiting_in(client, own.status);
  tree.groups[path] = client.ask(GetGroups{});
  tree.instances.push_back(std::move(own));
  for (const auto& child : children) {
    if (child.has_ended) continue;
    if (!child.running && !child.nesting->has_command)
      tree.unstarted.push_back(path_below(path, child.name));
    if (child.life == 0) continue;
    try {
      if (!child.connected) throw Error("it is away");
      client::Client inner{destination.below(child.job)};
      inner.set_deadline(os::steady_now() + child_timeout);
      add_tree(inner, destination.below(child.job), span, tree);
    } catch (const Error&) {
      tree.silent.push_back(path_below(path, child.name));
    }
  }
}

}  // namespace

TreeSnapshot TreeSnapshot::take(client::Client& client, const client::Destination& destination,
                                Duration span) {
  TreeSnapshot tree;
  add_tree(client, destination, span, tree);
  return tree;
}

}  // namespace rota::actors
