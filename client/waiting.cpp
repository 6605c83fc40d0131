#include "client/waiting.hpp"

#include <algorithm>

#include "client/listing.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::client {
namespace {

/// Returns the jobs of both lists, each once. Each list must be in order, and name whole jobs.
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

/// Returns an empty reply if the instance refuses the request, or does not answer soon.
template <ClientRequest Kind>
ReplyTo<Kind> ask_if_there(Client& client, Kind request) {
  constexpr Duration patience = std::chrono::seconds{5};
  ReplyTo<Kind> reply;
  try {
    client.set_deadline(os::steady_now() + patience);
    reply = client.ask(std::move(request));
  } catch (const Error&) {
    reply = {};
  }
  client.set_deadline(never);
  return reply;
}

}  // namespace

Counts await_end(Client& client, const std::vector<Target>& targets, const Progress& progress) {
  constexpr Duration longest_interval = std::chrono::seconds{30};
  for (Duration patience = progress.first_interval;;) {
    const auto asked = os::steady_now();
    const auto tasks =
        client.await(Wait{.targets = targets, .patience = patience}, Wait{.targets = targets})
            .tasks;
    if (tasks.unfinished() == 0) return tasks;
    progress.report(tasks, client.ask(GetStatus{}));
    // Counting should take no more than a tenth of the instance's time.
    const auto cost = os::steady_now() - asked - patience;
    patience = std::max(progress.interval, std::min<Duration>(cost * 10, longest_interval));
  }
}

std::vector<Target> outstanding_jobs(Client& client) {
  const auto status = client.ask(GetStatus{.with_unfinished = true});
  if (const auto left = status.tasks.unfinished(); status.phase == "ended" && left > 0)
    throw Error(status.site.path + " has ended, with " + counted(left, "task") + " unfinished");
  // The unfinished jobs are asked for first, so that one which fails meanwhile is in either list.
  return union_of(status.unfinished, client.ask(ListUnreported{}).jobs);
}

std::vector<WorkerList::Row> failing_workers(Client& client, const std::vector<Target>& targets) {
  const auto is_target = [&](JobId job) {
    return std::ranges::any_of(
        targets, [&](const Target& target) { return target.first <= job && job <= target.last; });
  };
  auto workers = ask_if_there(client, ListWorkers{.only_failing = true}).rows;
  std::erase_if(workers, [&](const WorkerList::Row& worker) {
    const auto& failures = worker.failures;
    return !failures ||
           (!failures->is_for_every_job && std::ranges::none_of(failures->jobs, is_target));
  });
  return workers;
}

void mark_reported(Client& client, const std::vector<Target>& targets) {
  ask_if_there(client, Reported{targets});
}

}  // namespace rota::client
