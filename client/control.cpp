#include "client/control.hpp"

#include <vector>

#include "client/listing.hpp"

namespace rota::client {

Done control(Client& client, const Control& request) {
  auto done = client.ask(request);
  if (request.verb == Verb::cancel) {
    Wait until_ended{.patience = std::chrono::seconds{1}};
    until_ended.targets.reserve(request.jobs.size());
    for (const auto& job : request.jobs) until_ended.targets.push_back(Target::of(job));
    client.ask(std::move(until_ended));
  }
  return done;
}

std::vector<JobRef> cancel_waiting(Client& client, const std::vector<JobRef>& jobs) {
  // Once the hold has returned, no task starts that is not running already.
  client.ask(Control{.verb = Verb::hold, .jobs = jobs});
  ListTasks listing{.states = {State::held}};
  for (const auto& job : jobs) listing.targets.push_back(Target::of(job));
  std::vector<JobRef> held;
  for_each_task(client, listing, [&](const TaskRow& task) { held.push_back(task.id); });
  if (!held.empty()) client.ask(Control{.verb = Verb::cancel, .jobs = held});
  client.ask(Control{.verb = Verb::release, .jobs = jobs});
  return held;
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
