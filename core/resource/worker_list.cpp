#include "core/resource/worker_list.hpp"

namespace rota::resource {
namespace {

std::uint64_t count_tasks_on(WorkerId worker, const Allocations& allocations) {
  std::uint64_t tasks = 0;
  for (const auto attempt : allocations.attempts_on(worker)) {
    const auto phase = allocations.at(attempt).phase;
    if (phase == Allocation::Phase::awaiting_permit || phase == Allocation::Phase::launched)
      ++tasks;
  }
  return tasks;
}

const char* state_text(const Worker& worker, bool in_session, std::uint64_t tasks) {
  if (!in_session) return "unreachable";
  if (worker.leaving) return "leaving";
  if (worker.info.drained || worker.shrinking) return tasks > 0 ? "draining" : "drained";
  return "up";
}

}  // namespace

WorkerList list_workers(const ListWorkers& request, const Sessions& sessions,
                        const Workers& workers, const Allocations& allocations,
                        const WorkerHealth& health, const Slices& slices, TimePoint now) {
  WorkerList list;
  const auto bad = health.bad_workers();
  if (request.only_failing && bad.empty()) return list;
  list.due = slices.wanted_workers();
  for (const auto& [name, id] : workers.by_name()) {
    const auto& worker = workers.at(id);
    const auto failures = bad.find(id);
    if (!worker.admitted || (request.only_failing && failures == bad.end())) continue;
    const auto tasks = count_tasks_on(id, allocations);
    list.rows.push_back({.info = worker.info,
                         .state = state_text(worker, sessions.in_session(id), tasks),
                         .allocated = allocations.room_on(id).allocated(),
                         .tasks = tasks,
                         .idle = tasks == 0 ? now - allocations.last_busy(id) : Duration{},
                         .cache_bytes = worker.cache_bytes});
    if (failures != bad.end()) list.rows.back().failures = failures->second;
  }
  return list;
}

}  // namespace rota::resource
