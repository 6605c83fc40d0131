#include <fmt/core.h>

#include "cli/describe.hpp"
#include "cli/json.hpp"
#include "cli/terminal.hpp"
#include "cli/verbs.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota {
namespace {

using namespace std::chrono_literals;

void name_unsuccessful(Client& client, const std::vector<Target>& targets, const Counts& tasks) {
  constexpr std::uint32_t most_named = 5;
  std::uint32_t named = 0;
  // Failures first: they are what cancelled the rest.
  for (const auto& states :
       {std::vector{State::failed, State::timeout}, std::vector{State::cancelled}}) {
    for (ListTasks request{.targets = targets, .states = states}; named < most_named;) {
      request.most = most_named - named;
      const auto page = client.ask<TaskList>(request);
      for (const auto& task : page.rows) complain(ending_text(task));
      named += static_cast<std::uint32_t>(page.rows.size());
      if (!page.more) break;
      request.from = *page.more;
    }
  }
  if (tasks.total() > 1)
    complain(fmt::format("of {}: {}", counted(tasks.total(), "task"), counts_text(tasks)));
}

}  // namespace

Counts wait_for(Client& client, const std::vector<Target>& targets) {
  ProgressBar bar;
  Counts tasks;
  bool warned_of_held = false;
  bool warned_of_workers = false;
  bool warned_of_storage = false;
  for (Duration patience = bar.is_visible() ? 100ms : 2s;;) {
    const auto asked = wall_clock();
    tasks = client.await<Tally>(Wait{targets, patience}, Wait{targets, {}}).tasks;
    if (tasks.unfinished() == 0) break;
    if (tasks.unfinished() == tasks[State::held] && !std::exchange(warned_of_held, true)) {
      bar.clear();
      complain("all that is left is held: `rota release` lets it run");
    }
    const auto status = client.ask<Status>(GetStatus{});
    if (!status.storage_problem.empty() && !std::exchange(warned_of_storage, true)) {
      bar.clear();
      complain(status.storage_problem + "; results wait until there is room");
    }
    if (status.workers == 0 && !std::exchange(warned_of_workers, true)) {
      bar.clear();
      complain("the instance has no workers: `rota worker` runs one");
    }
    bar.show(tasks);
    // Counting very many jobs takes the instance a while, so it is then asked less often.
    const auto cost = wall_clock() - asked - patience;
    patience = std::clamp<Duration>(cost * 10, bar.is_visible() ? 200ms : 5s, 30s);
  }
  bar.clear();
  if (tasks.unsuccessful() > 0) name_unsuccessful(client, targets, tasks);
  return tasks;
}

int wait_command(const Invocation& call) {
  auto targets = parse_targets(call.operands);
  const auto client = connect(call.destination());
  if (targets.empty()) {
    const auto status = client->ask<Status>(GetStatus{true});
    if (const auto left = status.tasks.unfinished(); status.phase == "ended" && left > 0)
      throw Error(status.site.path + " has ended, with " + counted(left, "task") + " unfinished");
    targets = status.unfinished;
  }
  const auto tasks = wait_for(*client, targets);
  if (call.json()) print_json(tasks);
  return tasks.unsuccessful() > 0 ? 1 : 0;
}

}  // namespace rota
