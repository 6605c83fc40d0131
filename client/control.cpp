#include "client/control.hpp"

#include <algorithm>
#include <vector>

namespace rota::client {

Done control(Client& client, const Control& request) {
  auto done = client.ask(request);
  const bool stops_tasks =
      request.states.empty() || std::ranges::count(request.states, State::running) > 0;
  if (request.verb == Verb::cancel && stops_tasks) {
    Wait until_ended{.patience = std::chrono::seconds{1}};
    until_ended.targets.reserve(request.jobs.size());
    for (const auto& job : request.jobs) until_ended.targets.push_back(Target::of(job));
    for (const auto& [job, tasks] : request.task_sets)
      until_ended.targets.push_back({.first = job, .last = job, .positions = tasks});
    client.ask(std::move(until_ended));
  }
  return done;
}

Purged purge(Client& client, Purge request) {
  Purged total;
  for (;;) {
    const auto page = client.ask(request);
    total.jobs += page.jobs;
    total.tasks += page.tasks;
    total.kept += page.kept;
    total.kept_children.insert(page.kept_children.begin(), page.kept_children.end());
    if (!page.more) break;
    request.from = *page.more;
  }
  if (!request.dry_run) client.ask(AwaitCleanup{});
  return total;
}

}  // namespace rota::client
