// `rota workers`, `drain` and `resume`.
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

/// Returns whatever is worth knowing of the worker and has no column of its own.
std::string worker_notes(const WorkerList::Row& worker, const std::string& scheduler_version) {
  const auto& info = worker.info;
  std::vector<std::string> notes;
  notes.reserve(info.capacity.named.size() + info.labels.size());
  if (worker.failures) notes.push_back(failures_text(*worker.failures));
  if (!info.version.empty() && info.version != scheduler_version)
    notes.push_back("version " + info.version);
  if (worker.ends) notes.push_back("until " + time_text(*worker.ends));
  for (const auto& [name, count] : info.capacity.named)
    notes.push_back(fmt::format("{} {}/{}", name, worker.allocated.count(name), count));
  for (const auto& [key, value] : info.labels) {
    if (key != "name") notes.push_back(fmt::format("{}={}", key, value));
  }
  if (!info.memory_method.empty()) notes.push_back("--mem by " + info.memory_method);
  for (const auto& taint : info.taints) notes.push_back("taint " + taint);
  return config::join(notes, ", ");
}

int set_drained(const Invocation& call, bool drained) {
  connect(call.destination())->ask(SetDrained{.names = call.operands, .drained = drained});
  return 0;
}

}  // namespace

int workers_command(const Invocation& call) {
  const auto client = connect(call.destination());
  const auto workers = client->ask(ListWorkers{}).rows;
  if (call.json()) {
    for (const auto& worker : workers) print_json(worker);
    return 0;
  }
  if (workers.empty()) {
    complain("no workers: `rota worker` runs one");
    return 0;
  }
  const auto scheduler_version = client->ask(GetStatus{}).site.version;
  TextTable table{{"NAME", "STATE", "TASKS", "CPUS", "MEM", "GPUS", "HOST", "PID", "OTHER"}};
  for (const auto& worker : workers) {
    const auto& used = worker.allocated;
    const auto& total = worker.info.capacity;
    table.add({worker.info.name, worker.state, std::to_string(worker.tasks),
               used_of(used.cpus_milli, total.cpus_milli, milli_text),
               used_of(used.mem_bytes, total.mem_bytes, size_text),
               used_of(used.gpus_milli, total.gpus_milli, milli_text), worker.info.host,
               std::to_string(worker.info.pid), worker_notes(worker, scheduler_version)});
  }
  table.print();
  return 0;
}

int drain_command(const Invocation& call) { return set_drained(call, true); }
int resume_command(const Invocation& call) { return set_drained(call, false); }

}  // namespace rota::cli
