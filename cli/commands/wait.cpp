#include <fmt/core.h>

#include <algorithm>

#include "cli/commands/commands.hpp"
#include "cli/output/describe.hpp"
#include "cli/output/json.hpp"
#include "cli/output/reasons.hpp"
#include "cli/output/terminal.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

using namespace std::chrono_literals;

void name_unsuccessful(client::Client& client, const std::vector<Target>& targets,
                       const Counts& tasks) {
  constexpr std::uint32_t most_named = 5;
  std::uint32_t named = 0;
  // Failures first: they are what cancelled the rest.
  for (const auto& states :
       {std::vector{State::failed, State::timeout}, std::vector{State::cancelled}}) {
    for (ListTasks request{.targets = targets, .states = states}; named < most_named;) {
      request.most = most_named - named;
      const auto page = client.ask(request);
      for (const auto& task : page.rows) complain(ending_text(task));
      named += static_cast<std::uint32_t>(page.rows.size());
      if (!page.more) break;
      request.from = *page.more;
    }
  }
  if (tasks.total() > 1)
    complain(fmt::format("of {}: {}", counted(tasks.total(), "task"), counts_text(tasks)));
}

/// The jobs of both lists, each once. Each list is in order, and names whole jobs.
std::vector<Target> union_of(const std::vector<Target>& one, const std::vector<Target>& other) {
  std::vector<Target> all;
  std::ranges::merge(one, other, std::back_inserter(all), {}, &Target::first, &Target::first);
  std::vector<Target> joined;
  for (const auto& target : all) {
    if (joined.empty() || joined.back().last < target.first) joined.push_back(target);
    joined.back().last = std::max(joined.back().last, target.last);
  }
  return joined;
}

/// For what follows a result. The result stands even if the instance has been stopped meanwhile.
template <ClientRequest Kind>
ReplyTo<Kind> ask_if_there(client::Client& client, Kind request) {
  constexpr Duration patience = 5s;
  ReplyTo<Kind> reply;
  try {
    client.set_deadline(os::wall_clock() + patience);
    reply = client.ask(std::move(request));
  } catch (const Error&) {
    reply = {};
  }
  client.set_deadline(never);
  return reply;
}

}  // namespace

void name_bad_workers(client::Client& client, const std::vector<Target>& targets) {
  const auto is_awaited = [&](JobId job) {
    return std::ranges::any_of(
        targets, [&](const Target& target) { return target.first <= job && job <= target.last; });
  };
  for (const auto& worker : ask_if_there(client, ListWorkers{true}).rows) {
    const auto& failures = *worker.failures;
    if (!failures.is_for_every_job && std::ranges::none_of(failures.jobs, is_awaited)) continue;
    complain(fmt::format("worker {0} {1}, while others did well: mend it, or run `rota drain {0}`",
                         worker.info.name, failures_text(failures)));
  }
}

void mark_reported(client::Client& client, const std::vector<Target>& targets) {
  ask_if_there(client, Reported{targets});
}

Counts wait_for(client::Client& client, const std::vector<Target>& targets) {
  ProgressBar bar;
  Counts tasks;
  bool warned_of_held = false;
  bool warned_of_workers = false;
  bool warned_of_storage = false;
  for (Duration patience = bar.is_visible() ? 100ms : 2s;;) {
    const auto asked = os::wall_clock();
    tasks = client.await(Wait{targets, patience}, Wait{targets, {}}).tasks;
    if (tasks.unfinished() == 0) break;
    if (tasks.unfinished() == tasks[State::held] && !std::exchange(warned_of_held, true)) {
      bar.clear();
      complain("all that is left is held: `rota release` lets it run");
    }
    const auto status = client.ask(GetStatus{});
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
    const auto cost = os::wall_clock() - asked - patience;
    patience = std::clamp<Duration>(cost * 10, bar.is_visible() ? 200ms : 5s, 30s);
  }
  bar.clear();
  if (tasks.unsuccessful() > 0) name_unsuccessful(client, targets, tasks);
  if (tasks.total() > 1) name_bad_workers(client, targets);
  if (tasks.unsuccessful() > 0) mark_reported(client, targets);
  return tasks;
}

int wait_command(const Invocation& call) {
  auto targets = parse_targets(call.operands);
  const auto client = connect(call.destination());
  if (targets.empty()) {
    const auto status = client->ask(GetStatus{true});
    if (const auto left = status.tasks.unfinished(); status.phase == "ended" && left > 0)
      throw Error(status.site.path + " has ended, with " + counted(left, "task") + " unfinished");
    // In this order, so that a job which fails meanwhile is in one of the lists.
    targets = union_of(status.unfinished, client->ask(ListUnreported{}).jobs);
  }
  const auto tasks = wait_for(*client, targets);
  if (call.json()) print_json(tasks);
  return tasks.unsuccessful() > 0 ? 1 : 0;
}

}  // namespace rota::cli
