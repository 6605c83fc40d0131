#include "core/jobs/worker_table.hpp"

#include "core/model/assert.hpp"
#include "core/model/misfit.hpp"

namespace rota::jobs {

void WorkerTable::add(WorkerInfo worker) {
  const auto id = worker.id;
  remove(id);
  cpus_milli_ += worker.capacity.cpus_milli;
  if (worker.emulated) ++emulated_;
  workers_.emplace(id, std::move(worker));
}

bool WorkerTable::remove(WorkerId id) {
  const auto node = workers_.extract(id);
  if (!node) return false;
  cpus_milli_ -= node.mapped().capacity.cpus_milli;
  if (node.mapped().emulated) --emulated_;
  return true;
}

const WorkerInfo& WorkerTable::set_drained(WorkerId id, bool is_drained,
                                           const std::string& reason) {
  auto& worker = existing(workers_, id);
  worker.drained = is_drained;
  worker.drain_reason = reason;
  return worker;
}

const WorkerInfo* WorkerTable::find(WorkerId id) const {
  const auto found = workers_.find(id);
  return found == workers_.end() ? nullptr : &found->second;
}

const WorkerInfo* WorkerTable::find_by_name(const std::string& name) const {
  for (const auto& [id, worker] : workers_) {
    if (worker.name == name) return &worker;
  }
  return nullptr;
}

std::vector<std::string> WorkerTable::names_of(const std::vector<Part>& parts) const {
  std::vector<std::string> names;
  for (const auto& part : parts) {
    const auto* worker = find(part.worker);
    names.push_back(worker == nullptr ? "?" : worker->name);
  }
  return names;
}

std::vector<Resources> WorkerTable::largest() const {
  if (!machines_.empty()) return machines_;
  std::vector<Resources> largest;
  for (const auto& [id, worker] : workers_) {
    const auto& capacity = worker.capacity;
    if (std::ranges::any_of(largest,
                            [&](const Resources& other) { return other.covers(capacity); }))
      continue;
    std::erase_if(largest, [&](const Resources& other) { return capacity.covers(other); });
    largest.push_back(capacity);
  }
  return largest;
}

std::string WorkerTable::describe_misfit(const Request& request) const {
  MisfitCheck check{request, overcommit_milli()};
  for (const auto& [id, worker] : workers_) {
    if (check.add(worker)) break;
  }
  return check.problem();
}

void WorkerTable::check_invariants() const {
  std::int64_t cpus_milli = 0;
  std::size_t emulated = 0;
  for (const auto& [id, worker] : workers_) {
    ROTA_ASSERT(worker.id == id);
    cpus_milli += worker.capacity.cpus_milli;
    if (worker.emulated) ++emulated;
  }
  ROTA_ASSERT(cpus_milli == cpus_milli_ && emulated == emulated_);
}

}  // namespace rota::jobs
