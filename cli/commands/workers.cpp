// workers, drain and resume.
#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/output/json.hpp"
#include "cli/output/reasons.hpp"
#include "cli/output/terminal.hpp"
#include "config/spelling.hpp"
#include "core/model/text.hpp"

namespace rota::cli {
namespace {

std::string used_of(std::int64_t used, std::int64_t total, std::string (*text)(std::int64_t)) {
  return total == 0 ? "-" : text(used) + "/" + text(total);
}

}  // namespace

int workers_command(const Invocation& call) {
  const auto workers = connect(call.destination())->ask(ListWorkers{}).rows;
  TextTable table{{"NAME", "STATE", "TASKS", "CPUS", "MEM", "GPUS", "HOST", "PID", "OTHER"}};
  for (const auto& worker : workers) {
    if (call.json()) print_json(worker);
    const auto& [used, total] = std::tie(worker.allocated, worker.info.capacity);
    std::vector<std::string> other;
    other.reserve(total.named.size() + worker.info.labels.size());
    if (worker.failures) other.push_back(failures_text(*worker.failures));
    if (worker.info.ends != never) other.push_back("until " + time_text(worker.info.ends));
    for (const auto& [name, count] : total.named)
      other.push_back(fmt::format("{} {}/{}", name, used.count(name), count));
    for (const auto& [key, value] : worker.info.labels) {
      if (key != "name") other.push_back(fmt::format("{}={}", key, value));
    }
    if (!worker.info.memory_method.empty())
      other.push_back("--mem by " + worker.info.memory_method);
    for (const auto& taint : worker.info.taints) other.push_back("taint " + taint);
    table.add({worker.info.name, worker.state, std::to_string(worker.tasks),
               used_of(used.cpus_milli, total.cpus_milli, milli_text),
               used_of(used.mem_bytes, total.mem_bytes, size_text),
               used_of(used.gpus_milli, total.gpus_milli, milli_text), worker.info.host,
               std::to_string(worker.info.pid), config::join(other, ", ")});
  }
  if (!call.json())
    workers.empty() ? complain("no workers: `rota worker` runs one") : table.print();
  return 0;
}

int drain_command(const Invocation& call, bool drained) {
  connect(call.destination())->ask(SetDrained{call.operands, drained});
  return 0;
}

}  // namespace rota::cli
