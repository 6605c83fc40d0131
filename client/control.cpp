#include "client/control.hpp"

#include <algorithm>
#include <vector>

namespace rota::client {

Done control(Client& client, const Control& request) {
  auto done = client.ask(request);
  const bool stops_tasks =
      request.states.empty() || std::ranges::count(request.states, State::running) > 0;
  if (request.verb == Verb::cancel && stops_tasks)
    client.ask(Wait{.targets = request.targets(), .patience = std::chrono::seconds{1}});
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
