#include "core/resource/workers.hpp"

#include <span>
#include <utility>

#include "core/model/assert.hpp"

namespace rota::resource {

const Worker* Workers::find_named(std::string_view name) const {
  const auto found = names_.find(name);
  return found == names_.end() ? nullptr : &at(found->second);
}

const Worker& Workers::at(WorkerId id) const { return existing(workers_, id); }

bool Workers::set_overcommit(std::int64_t factor_milli) {
  if (factor_milli == mem_overcommit_milli_) return false;
  mem_overcommit_milli_ = factor_milli;
  for (const auto& [name, id] : names_) announce(existing(workers_, id));
  return true;
}

Worker& Workers::insert(const WorkerInfo& info, TimePoint last_alive, TimePoint now) {
  const auto [entry, is_new] = workers_.try_emplace(info.id, Worker{.info = info});
  ROTA_ASSERT(is_new);
  names_[info.name] = info.id;
  sessions_.add(info.id, last_alive, now);
  return entry->second;
}

void Workers::add(const WorkerInfo& info, bool shrinking, TimePoint now) {
  auto& worker = insert(info, now, now);
  worker.shrinking = shrinking;
  news_.worker_joined(info);
  announce(worker);
}

void Workers::restore(const WorkerInfo& info, TimePoint last_alive, TimePoint now) {
  auto& worker = insert(info, last_alive, now);
  worker.admitted = true;
  worker.awaited = true;
  ++awaited_count_;
  announce(worker);
}

void Workers::remove(WorkerId id) {
  const auto entry = find_existing(workers_, id);
  if (entry->second.awaited) --awaited_count_;
  names_.erase(entry->second.info.name);
  workers_.erase(entry);
  sessions_.remove(id);
  health_.on_worker_gone(id);
  news_.tell_policy(WorkerGone{id});
  news_.worker_left(id);
}

void Workers::report_recovery() {
  if (recovery_reported_ || awaited_count_ > 0) return;
  recovery_reported_ = true;
  news_.all_workers_recovered();
}

void Workers::admit(WorkerId id) {
  const auto found = workers_.find(id);
  if (found == workers_.end()) return;
  found->second.admitted = true;
  announce_if_changed(found->second);
}

void Workers::on_session_opened(WorkerId id) {
  auto& worker = existing(workers_, id);
  if (std::exchange(worker.awaited, false)) --awaited_count_;
  announce_if_changed(worker);
}

void Workers::on_session_ended(WorkerId id) { announce_if_changed(existing(workers_, id)); }

void Workers::on_cache_changed(WorkerId id, CacheNews&& cache) {
  existing(workers_, id).cache_bytes = cache.bytes;
  news_.tell_policy(Cached{.worker = id, .news = std::move(cache)});
}

void Workers::set_drained(WorkerId id, bool drained) {
  auto& worker = existing(workers_, id);
  worker.info.drained = drained;
  announce_if_changed(worker);
}

void Workers::set_leaving(WorkerId id, bool leaving) {
  auto& worker = existing(workers_, id);
  if (worker.leaving == leaving) return;  // Every report calls this, and nearly all end here.
  worker.leaving = leaving;
  announce_if_changed(worker);
}

void Workers::set_shrinking(WorkerId id, bool shrinking) {
  auto& worker = existing(workers_, id);
  worker.shrinking = shrinking;
  announce_if_changed(worker);
}

void Workers::set_end(WorkerId id, TimePoint ends) {
  auto& worker = existing(workers_, id);
  worker.info.ends = ends;
  news_.worker_joined(worker.info);  // The queue replaces the registration.
  announce(worker);
}

void Workers::take_slice(WorkerId id, const Slice& slice) {
  auto& worker = existing(workers_, id);
  worker.info.become(slice);
  worker.shrinking = false;
  news_.worker_joined(worker.info);  // The queue replaces the registration.
  announce(worker);
}

void Workers::close_all() {
  all_closed_ = true;
  for (auto& [id, worker] : workers_) announce_if_changed(worker);
}

void Workers::launch(const Attempt& attempt, const Program& program, std::size_t first_rank) {
  std::vector<std::string> hosts;
  hosts.reserve(attempt.parts.size());
  for (const auto& part : attempt.parts) hosts.push_back(at(part.worker).info.host);
  for (const auto& part : std::span{attempt.parts}.subspan(first_rank))
    sessions_.orders_for(part.worker).launches.emplace_back(attempt, program, hosts);
}

bool Workers::should_be_open(const Worker& worker) const {
  return worker.admitted && !worker.info.drained && !worker.leaving && !worker.shrinking &&
         !all_closed_ && sessions_.in_session(worker.info.id);
}

void Workers::announce(Worker& worker) {
  const auto& info = worker.info;
  worker.is_open = should_be_open(worker);
  news_.tell_policy(WorkerChanged{.worker = info.id,
                                  .capacity = allocatable(info.capacity),
                                  .open = worker.is_open,
                                  .name = info.name,
                                  .ends = info.ends,
                                  .labels = info.labels,
                                  .taints = info.taints});
  if (worker.is_open) return;
  sessions_.orders_for(info.id).recall = true;
  health_.on_worker_closed();
}

void Workers::announce_if_changed(Worker& worker) {
  if (worker.is_open != should_be_open(worker)) announce(worker);
}

void Workers::check_invariants() const {
  ROTA_ASSERT(names_.size() == workers_.size() && sessions_.size() == workers_.size());
  std::size_t awaited = 0;
  for (const auto& [id, worker] : workers_) {
    ROTA_ASSERT(worker.info.id == id && existing(names_, worker.info.name) == id);
    ROTA_ASSERT(worker.is_open == should_be_open(worker));
    ROTA_ASSERT(!worker.awaited || !sessions_.in_session(id));
    if (worker.awaited) ++awaited;
  }
  ROTA_ASSERT(awaited == awaited_count_);
  ROTA_ASSERT(!recovery_reported_ || awaited == 0);
}

}  // namespace rota::resource
