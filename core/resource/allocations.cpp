#include "core/resource/allocations.hpp"

#include <algorithm>
#include <utility>

#include "core/model/assert.hpp"

namespace rota::resource {

Allocation& Allocations::at(AttemptId id) { return existing(allocations_, id); }

const Allocation& Allocations::at(AttemptId id) const { return existing(allocations_, id); }

Allocation& Allocations::add(Attempt&& attempt, Allocation::Phase phase) {
  const auto [entry, is_new] = allocations_.try_emplace(attempt.id);
  ROTA_ASSERT(is_new);
  by_task_.emplace(attempt.task, attempt.id);
  for (const auto& part : attempt.parts) {
    const auto site = sites_.find(part.worker);
    if (site != sites_.end()) site->second.attempts.insert(attempt.id);
  }
  auto& allocation = entry->second;
  allocation.ranks.grow_to(attempt.parts.size());
  allocation.attempt = std::move(attempt);
  allocation.phase = phase;
  return allocation;
}

void Allocations::remove(AttemptId id) {
  const auto entry = find_existing(allocations_, id);
  ROTA_ASSERT(!entry->second.is_booked);
  const auto& attempt = entry->second.attempt;
  by_task_.erase({attempt.task, id});
  for (const auto& part : attempt.parts) {
    const auto site = sites_.find(part.worker);
    if (site != sites_.end()) site->second.attempts.erase(id);
  }
  allocations_.erase(entry);
}

Allocations::Site* Allocations::site_of(const Attempt& attempt, const Part& part) {
  const auto found = sites_.find(part.worker);
  if (found == sites_.end() || !found->second.attempts.contains(attempt.id)) return nullptr;
  return &found->second;
}

void Allocations::book_rules(const Attempt& attempt, const Site& site, std::int64_t sign) {
  if (const auto& rules = attempt.request.rules)
    neighbours_.book(*rules, site.labels, Neighbours::running, never, sign);
}

void Allocations::book(Allocation& allocation, TimePoint now) {
  ROTA_ASSERT(!allocation.is_booked);
  allocation.is_booked = true;
  const auto& attempt = allocation.attempt;
  for (const auto& part : attempt.parts) {
    auto* site = site_of(attempt, part);
    if (site == nullptr) continue;
    site->last_busy = now;
    site->room.take(attempt.request.each, part);
    book_rules(attempt, *site, 1);
  }
}

void Allocations::unbook(Allocation& allocation, TimePoint now) {
  ROTA_ASSERT(allocation.is_booked);
  allocation.is_booked = false;
  const auto& attempt = allocation.attempt;
  for (const auto& part : attempt.parts) {
    auto* site = site_of(attempt, part);
    if (site == nullptr) continue;
    site->last_busy = now;
    site->room.give_back(attempt.request.each, part);
    book_rules(attempt, *site, -1);
  }
}

void Allocations::resize(Allocation& allocation, Attempt&& resized) {
  auto& attempt = allocation.attempt;
  ROTA_ASSERT(!allocation.is_booked && resized.id == attempt.id);
  ROTA_ASSERT(resized.parts.size() >= attempt.parts.size());
  for (auto rank = attempt.parts.size(); rank < resized.parts.size(); ++rank)
    existing(sites_, resized.parts[rank].worker).attempts.insert(attempt.id);
  allocation.ranks.grow_to(resized.parts.size());
  attempt = std::move(resized);
}

void Allocations::drop_part(Allocation& allocation, std::size_t rank, TimePoint now) {
  auto& attempt = allocation.attempt;
  const bool was_booked = allocation.is_booked;
  if (was_booked) unbook(allocation, now);
  allocation.ranks.erase(rank);
  if (auto* site = site_of(attempt, attempt.parts[rank])) site->attempts.erase(attempt.id);
  attempt.parts.erase(attempt.parts.begin() + static_cast<std::ptrdiff_t>(rank));
  --attempt.request.nodes;
  if (was_booked) book(allocation, now);
}

void Allocations::add_worker(const WorkerInfo& info, const Resources& allocatable, TimePoint now) {
  Site site{.room = {allocatable, info.can_pin}, .labels = info.labels, .last_busy = now};
  const bool is_new = sites_.try_emplace(info.id, std::move(site)).second;
  ROTA_ASSERT(is_new);
}

void Allocations::remove_worker(WorkerId worker) {
  const auto entry = find_existing(sites_, worker);
  for (const auto id : entry->second.attempts) {
    const auto& allocation = at(id);
    if (allocation.is_booked) book_rules(allocation.attempt, entry->second, -1);
  }
  sites_.erase(entry);
}

void Allocations::set_memory(WorkerId worker, std::int64_t bytes) {
  existing(sites_, worker).room.set_memory(bytes);
}

std::vector<const Attempt*> Allocations::set_capacity(WorkerId worker, const Resources& allocatable,
                                                      bool can_pin, TimePoint now) {
  auto& site = existing(sites_, worker);
  site.room = Room{allocatable, can_pin};
  site.last_busy = now;
  // The tasks whose cores are gone get new ones only after the others have kept their own.
  std::vector<Attempt*> displaced;
  for (const auto id : sorted_attempts_on(worker)) {
    auto& allocation = at(id);
    if (!allocation.is_booked) continue;
    auto& attempt = allocation.attempt;
    const auto& part = not_null(attempt.part_on(worker));
    if (site.room.has_cores_for(attempt.request.each, part)) {
      site.room.take(attempt.request.each, part);
    } else {
      displaced.push_back(&attempt);
    }
  }
  for (auto* attempt : displaced) {
    auto& part = *std::ranges::find(attempt->parts, worker, &Part::worker);
    part.cores = site.room.pick_cores(attempt->request);
    site.room.take(attempt->request.each, part);
  }
  return {displaced.begin(), displaced.end()};
}

const Room& Allocations::room_on(WorkerId worker) const { return existing(sites_, worker).room; }

const std::unordered_set<AttemptId>& Allocations::attempts_on(WorkerId worker) const {
  return existing(sites_, worker).attempts;
}

std::vector<AttemptId> Allocations::sorted_attempts_on(WorkerId worker) const {
  const auto& attempts = attempts_on(worker);
  std::vector sorted(attempts.begin(), attempts.end());
  std::ranges::sort(sorted);
  return sorted;
}

TimePoint Allocations::last_busy(WorkerId worker) const {
  return existing(sites_, worker).last_busy;
}

void Allocations::check_invariants() const {
  ROTA_ASSERT(by_task_.size() == allocations_.size());
  for (const auto& [task, id] : by_task_) {
    const auto& allocation = at(id);
    ROTA_ASSERT(allocation.attempt.id == id && allocation.attempt.task == task);
    ROTA_ASSERT(allocation.ranks.size() == allocation.attempt.parts.size());
  }
  for (const auto& [worker, site] : sites_) check_site(worker, site);
}

void Allocations::check_site(WorkerId worker, const Site& site) const {
  auto beside_all = site.room.when_idle();
  auto beside_checked = beside_all;
  for (const auto id : site.attempts) {
    const auto& allocation = at(id);
    const auto& part = not_null(allocation.attempt.part_on(worker));
    if (!allocation.is_booked) continue;
    auto need = allocation.attempt.request.each;
    beside_all.take(need, part);
    if (!allocation.was_checked) continue;
    need.mem_bytes = 0;
    ROTA_ASSERT(beside_checked.can_take(need, part.gpus));
    ROTA_ASSERT(beside_checked.has_cores_for(need, part));
    beside_checked.take(need, part);
  }
  ROTA_ASSERT(site.room == beside_all);
}

}  // namespace rota::resource
