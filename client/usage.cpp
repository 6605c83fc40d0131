#include "client/usage.hpp"

#include <algorithm>

#include "client/listing.hpp"
#include "os/system.hpp"

namespace rota::client {
namespace {

UseByGroup use_since(Client& client, WallTime since) {
  UseByGroup groups;
  const auto now = os::wall_now();
  for_each_task(client, {.since = since, .joins_unstarted = true}, [&](const TaskRow& task) {
    const auto& options = *task.options;
    if (!options.is_charged()) return;
    bool is_counted = false;
    for (const auto& attempt : task.attempts) {
      const auto end = attempt.result ? attempt.result->vacated() : now;
      if (end < since || !attempt.instance.empty()) continue;
      auto& use = groups[options.group];
      use.add_run(attempt.request, end - std::max(attempt.start, since));
      if (!std::exchange(is_counted, true))
        use.add_task(task.attempts.front().start - (task.submitted + options.delay));
    }
  });
  return groups;
}

}  // namespace

std::vector<UsageRow> read_usage(Client& client, std::optional<WallTime> since) {
  const auto groups = since ? use_since(client, *since) : client.ask(GetGroups{}).use;
  Amounts capacity;
  for (const auto& worker : client.ask(ListWorkers{}).rows)
    capacity.add(Amounts::of(worker.info.capacity));
  // So many CPUs are as large a part of the workers as one GPU is.
  const auto cpus_for_a_gpu = capacity.gpus_milli > 0 ? static_cast<double>(capacity.cpus_milli) /
                                                            static_cast<double>(capacity.gpus_milli)
                                                      : 0;
  std::vector<UsageRow> rows;
  double total = 0;
  for (const auto& [group, use] : groups) {
    rows.push_back({group, use, std::max(use.cpu_s, use.gpu_s * cpus_for_a_gpu)});
    total += rows.back().share;
  }
  for (auto& row : rows) row.share = total > 0 ? row.share / total : 0;
  std::ranges::stable_sort(rows, std::greater{}, &UsageRow::share);
  return rows;
}

}  // namespace rota::client
