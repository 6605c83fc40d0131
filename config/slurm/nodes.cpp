#include "config/slurm/nodes.hpp"

#include <fmt/core.h>

#include <tuple>

#include "config/slurm/values.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::config {

SharedRules rules_for_nodes(const Options& options, const std::vector<WorkerInfo>& workers) {
  Rules rules;
  for (const std::string_view option : {"nodelist", "exclude"}) {
    const auto list = options.get(option).value_or("");
    const auto nodes = expand_hosts(option, list);
    const bool is_excluded = option == "exclude";
    if (!is_excluded && nodes.size() > 1)
      refuse_value(option, list, "needs several nodes, which is not supported");
    auto names = nodes;
    for (const auto& worker : workers) {
      if (std::ranges::count(nodes, worker.host) > 0 && std::ranges::count(nodes, worker.name) == 0)
        names.push_back(worker.name);
    }
    std::ranges::sort(names);
    if (!names.empty())
      rules.require.push_back(
          {.label = "name", .values = std::move(names), .negated = is_excluded});
  }
  return rules.require.empty() ? SharedRules{} : SharedRules{std::move(rules)};
}

Resources whole_node(WholeOf part, const Request& request, const std::vector<WorkerInfo>& workers) {
  const auto merit = [&](const WorkerInfo& worker) {
    const auto& size = worker.capacity;
    return std::tuple{!worker.drained, part == WholeOf::memory ? size.mem_bytes : 0,
                      size.cpus_milli, size.gpus_milli, size.mem_bytes};
  };
  const WorkerInfo* best = nullptr;
  for (const auto& worker : workers) {
    if (request.suits(worker.capacity) && request.rules->admits(worker.labels, worker.taints) &&
        (best == nullptr || merit(worker) > merit(*best)))
      best = &worker;
  }
  if (best == nullptr)
    throw InputError(fmt::format(
        "{} takes its size from a worker, and the instance has none that could run a job of {}",
        part == WholeOf::memory ? "--mem=0" : "--exclusive", request_text(request)));
  return best->capacity;
}

}  // namespace rota::config
