#include "core/resource/worker_list.hpp"

namespace rota::resource {
namespace {

std::uint64_t count_tasks_on(WorkerId worker, const Allocations& allocations) {
  std::uint64_t tasks = 0;
  for (const auto attempt : allocations.attempts_on(worker)) {
    const auto& allocation = allocations.at(attempt);
    const auto phase = allocation.phase;
    // An elastic lease that has become empty stays for a moment.
    if (allocation.attempt.request.each.cpus_milli == 0) continue;
    if (phase == Allocation::Phase::awaiting_permit || phase == Allocation::Phase::launched)
      ++tasks;
  }
  return tasks;
}

Resources leased_on(WorkerId worker, const Allocations& allocations) {
  Resources leased;
  for (const auto id : allocations.attempts_on(worker)) {
    const auto& allocation = allocations.at(id);
    if (allocation.is_booked && allocation.attempt.is_lease())
      leased.add(allocation.attempt.request.each, 1);
  }
  return leased;
}

const char* state_text(const Worker& worker, bool in_session, std::uint64_t tasks) {
  if (!in_session || worker.lease.is_unreachable) return "unreachable";
  if (worker.leaving) return "leaving";
  if (worker.info.drained || worker.shrinking || worker.lease.is_drained)
    return tasks > 0 ? "draining" : "drained";
  return "up";
}

bool is_listed(const Worker& worker, const Workers& workers) {
  if (!worker.admitted || (worker.info.is_slice && worker.info.slice().is_empty())) return false;
  // After a restart, only the slice itself knows how much an elastic child holds.
  return !worker.awaited || !workers.site().is_elastic();
}

std::vector<Load::Gpu> gpus_of(const WorkerInfo& worker, const Allocations& allocations) {
  std::map<std::uint32_t, std::int64_t> allocated;
  for (const auto id : worker.slice_gpus) allocated[id] = 0;
  for (std::uint32_t id = 0; !worker.is_slice && id < worker.capacity.gpus_milli / whole; ++id)
    allocated[id] = 0;
  for (const auto id : allocations.attempts_on(worker.id)) {
    const auto& allocation = allocations.at(id);
    const auto* part = allocation.attempt.part_on(worker.id);
    if (!allocation.is_booked || part == nullptr) continue;
    for (const auto gpu : part->gpus)
      allocated[gpu] += std::min(allocation.attempt.request.each.gpus_milli, whole);
  }
  std::vector<Load::Gpu> gpus;
  gpus.reserve(allocated.size());
  for (const auto& [id, milli] : allocated) gpus.push_back({id, milli});
  return gpus;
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
    if (!is_listed(worker, workers) || (request.only_failing && failures == bad.end())) continue;
    const auto tasks = count_tasks_on(id, allocations);
    list.rows.push_back({.info = worker.info,
                         .state = state_text(worker, sessions.in_session(id), tasks),
                         .allocated = allocations.room_on(id).allocated(),
                         .tasks = tasks,
                         .idle = tasks == 0 ? now - allocations.last_busy(id) : Duration{},
                         .cache_bytes = worker.cache_bytes});
    auto& row = list.rows.back();
    if (failures != bad.end()) row.failures = failures->second;
    row.leased = leased_on(id, allocations);
    if (worker.lease.is_drained) {
      row.info.drained = true;
      row.info.drain_reason = worker.lease.drain_reason;
    }
  }
  return list;
}

Load describe_load(const GetLoad& request, const Sessions& sessions, const Workers& workers,
                   const Allocations& allocations) {
  Load load;
  for (const auto& [name, id] : workers.by_name()) {
    const auto& worker = workers.at(id);
    if (!is_listed(worker, workers)) continue;
    const auto allocated = allocations.room_on(id).allocated();
    load.all.capacity.add(worker.info.capacity, 1);
    load.all.allocated.add(allocated, 1);
    if (load.worker_count++ < request.first_worker || load.workers.size() >= request.most_workers)
      continue;
    load.workers.push_back(
        {.name = name,
         .state = state_text(worker, sessions.in_session(id), count_tasks_on(id, allocations)),
         .capacity = worker.info.capacity,
         .allocated = allocated,
         .gpus = gpus_of(worker.info, allocations)});
  }
  for (const auto id : request.attempts) {
    const auto* allocation = allocations.find(id);
    if (allocation == nullptr || allocation->uses.empty()) continue;
    TaskUse sum;
    for (const auto& [worker, use] : allocation->uses) {
      sum.cpus_milli += use.cpus_milli;
      sum.mem_bytes += use.mem_bytes;
    }
    load.uses[id] = sum;
  }
  return load;
}

}  // namespace rota::resource
