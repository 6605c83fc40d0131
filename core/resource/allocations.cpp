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
  entry->second.by_task = by_task_.emplace_hint(by_task_.end(), attempt.task, attempt.id);
  if (attempt.is_lease()) leases_[attempt.child].insert(attempt.id);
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
  give_up_headroom(entry->second);
  const auto& attempt = entry->second.attempt;
  by_task_.erase(entry->second.by_task);
  if (attempt.is_lease()) {
    mark_changed(attempt);
    const auto leases = find_existing(leases_, attempt.child);
    leases->second.erase(id);
    if (leases->second.empty()) leases_.erase(leases);
  }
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

void Allocations::book_parts(const Attempt& attempt, std::int64_t sign, TimePoint now) {
  mark_changed(attempt);
  for (const auto& part : attempt.parts) {
    auto* site = site_of(attempt, part);
    if (site == nullptr) continue;
    site->last_busy = now;
    site->room.book(attempt, part, sign);
    if (!site->headroom.is_empty()) site->keep(site->headroom.beside(attempt.request), sign);
    book_rules(attempt, *site, sign);
    booked_.add(Amounts::of(attempt.request.each), sign);
    if (attempt.is_preemptible()) {
      has_had_preemptible_ = true;
      if (!site->preemptible) site->preemptible.emplace();
      site->preemptible->add(attempt.request.each, sign);
    }
    if (site->is_slice) changed_slices_.insert(part.worker);
  }
}

void Allocations::book(Allocation& allocation, TimePoint now) {
  ROTA_ASSERT(!allocation.is_booked);
  allocation.is_booked = true;
  give_up_headroom(allocation);
  book_parts(allocation.attempt, 1, now);
}

void Allocations::unbook(Allocation& allocation, TimePoint now) {
  ROTA_ASSERT(allocation.is_booked);
  allocation.is_booked = false;
  book_parts(allocation.attempt, -1, now);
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

void Allocations::note_use(AttemptId id, WorkerId worker, TaskUse use) {
  auto* allocation = find(id);
  if (allocation == nullptr || allocation->attempt.part_on(worker) == nullptr) return;
  std::erase_if(allocation->uses, [&](const auto& earlier) { return earlier.first == worker; });
  allocation->uses.emplace_back(worker, use);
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

const Resources* Allocations::preemptible_on(WorkerId worker) const {
  const auto& held = existing(sites_, worker).preemptible;
  return held ? &*held : nullptr;
}

Resources Allocations::sum_of(const Headroom& headroom, const Site& site) const {
  Resources sum;
  if (headroom.is_empty()) return sum;
  for (const auto id : site.attempts) {
    if (const auto& allocation = at(id); allocation.is_booked)
      sum.add(headroom.beside(allocation.attempt.request), 1);
  }
  return sum;
}

bool Allocations::has_headroom_for(WorkerId worker, const Request& successor) const {
  const auto& site = existing(sites_, worker);
  if (!site.headroom.suits(successor)) return false;
  if (site.headroom.covers(successor)) return true;
  auto raised = site.headroom;
  raised.add(successor);
  return site.room.free().suffices(without(sum_of(raised, site), site.kept));
}

void Allocations::set_headroom(WorkerId worker, Site& site, const Headroom& headroom) {
  if (site.is_slice && !(site.headroom.is_empty() && headroom.is_empty()))
    changed_slices_.insert(worker);
  site.headroom = headroom;
  auto change = sum_of(headroom, site);
  change.add(site.kept, -1);
  site.keep(change, 1);
}

void Allocations::keep_headroom_for(Allocation& successor) {
  const auto& attempt = successor.attempt;
  const auto worker = attempt.parts.front().worker;
  auto& site = existing(sites_, worker);
  successor.has_headroom = true;
  ++site.with_headroom;
  if (site.headroom.covers(attempt.request)) return;
  auto raised = site.headroom;
  raised.add(attempt.request);
  set_headroom(worker, site, raised);
}

void Allocations::give_up_headroom(Allocation& successor) {
  if (!std::exchange(successor.has_headroom, false)) return;
  const auto& part = successor.attempt.parts.front();
  auto* site = site_of(successor.attempt, part);
  if (site != nullptr && --site->with_headroom == 0) set_headroom(part.worker, *site, {});
}

Resources Allocations::headroom_beside(WorkerId worker, const Request& request) const {
  return existing(sites_, worker).headroom.beside(request);
}

void Allocations::add_worker(const WorkerInfo& info, const Resources& allocatable, TimePoint now) {
  Site site{.room = {allocatable, info},
            .labels = info.labels,
            .last_busy = now,
            .is_slice = info.is_slice};
  if (info.is_slice) changed_slices_.insert(info.id);
  const bool is_new = sites_.try_emplace(info.id, std::move(site)).second;
  ROTA_ASSERT(is_new);
}

void Allocations::remove_worker(WorkerId worker) {
  const auto entry = find_existing(sites_, worker);
  for (const auto id : entry->second.attempts) {
    const auto& allocation = at(id);
    if (!allocation.is_booked) continue;
    book_rules(allocation.attempt, entry->second, -1);
    booked_.add(Amounts::of(allocation.attempt.request.each), -1);
  }
  if (entry->second.is_slice) changed_slices_.insert(worker);
  sites_.erase(entry);
}

void Allocations::set_memory(WorkerId worker, std::int64_t bytes) {
  existing(sites_, worker).room.set_memory(bytes);
}

std::vector<const Attempt*> Allocations::set_capacity(const WorkerInfo& info,
                                                      const Resources& allocatable, TimePoint now) {
  const auto worker = info.id;
  changed_slices_.insert(worker);
  auto& site = existing(sites_, worker);
  site.room = Room{allocatable, info};
  site.room.keep(site.kept, 1);
  site.last_busy = now;
  // The tasks whose cores are gone get new ones only after the others have kept their own.
  std::vector<Attempt*> displaced;
  for (const auto id : sorted_attempts_on(worker)) {
    auto& allocation = at(id);
    if (!allocation.is_booked) continue;
    auto& attempt = allocation.attempt;
    const auto& part = not_null(attempt.part_on(worker));
    // An elastic lease keeps its cores, since only its child can give them back.
    if (attempt.lease == LeaseKind::elastic || site.room.has_cores_for(attempt, part)) {
      site.room.book(attempt, part, 1);
    } else {
      displaced.push_back(&attempt);
    }
  }
  for (auto* attempt : displaced) {
    auto& part = *std::ranges::find(attempt->parts, worker, &Part::worker);
    part.cores = site.room.pick_cores(attempt->request);
    site.room.book(*attempt, part, 1);
  }
  return {displaced.begin(), displaced.end()};
}

const std::set<AttemptId>& Allocations::leases_of(InstanceId child) const {
  static const std::set<AttemptId> none;
  const auto found = leases_.find(child);
  return found == leases_.end() ? none : found->second;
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
  ROTA_ASSERT(site.kept == sum_of(site.headroom, site));
  beside_all.keep(site.kept, 1);
  ROTA_ASSERT(std::cmp_equal(
      site.with_headroom,
      std::ranges::count_if(site.attempts, [&](AttemptId id) { return at(id).has_headroom; })));
  for (const auto id : site.attempts) {
    const auto& allocation = at(id);
    const auto& part = not_null(allocation.attempt.part_on(worker));
    if (!allocation.is_booked) continue;
    beside_all.book(allocation.attempt, part, 1);
    if (!allocation.was_checked) continue;
    auto attempt = allocation.attempt;
    attempt.request.each.mem_bytes = 0;
    ROTA_ASSERT(beside_checked.can_take(attempt.request.each, part.gpus));
    ROTA_ASSERT(attempt.lease == LeaseKind::elastic || beside_checked.has_cores_for(attempt, part));
    beside_checked.book(attempt, part, 1);
  }
  ROTA_ASSERT(site.room == beside_all);
}

}  // namespace rota::resource
