#include "core/resource/evictor.hpp"

#include <algorithm>
#include <ranges>

namespace rota::resource {

Reclaimer::Caps Evictor::clear_reclaimed_room(TimePoint now) {
  Reclaimer::Caps caps;
  if (!slices_.terms().must_yield) return caps;
  for (const auto id : slices_.reclaimed()) {
    const auto* worker = workers_.find(id);
    if (worker != nullptr && worker->lease.cap) clear(id, *worker->lease.cap, caps, now);
  }
  return caps;
}

// Preemptible tasks go first, and then the youngest, since they lose the least work. A task that
// may not run twice is never stopped, and neither is a child's own job.
void Evictor::clear(WorkerId worker, const LeaseCap& cap, Reclaimer::Caps& caps, TimePoint now) {
  std::vector<Allocation*> staying;
  Resources held;
  for (const auto attempt : allocations_.sorted_attempts_on(worker)) {
    auto& allocation = allocations_.at(attempt);
    if (!allocation.is_booked || allocation.stopping) continue;
    staying.push_back(&allocation);
    held.add(allocation.attempt.request.each, 1);
  }
  std::ranges::stable_sort(staying, std::greater{}, [](const auto* one) {
    return std::pair{one->attempt.is_preemptible(), one->attempt.start};
  });
  std::vector<Allocation*> victims;
  for (auto* allocation : staying) {
    const auto& attempt = allocation->attempt;
    const auto& each = attempt.request.each;
    const auto wanted = least_of(without(held, cap.most), each);
    if (wanted.is_empty()) continue;
    if (attempt.lease == LeaseKind::elastic) {
      const auto freed =
          cap.spares_firm_tasks ? least_of(wanted, leases_.preemptible_part_of(attempt)) : wanted;
      if (!freed.is_empty())
        caps.emplace(attempt.id, LeaseCap{without(each, freed), cap.spares_firm_tasks});
      held.add(freed, -1);
    } else if (cap.spares_firm_tasks ? attempt.is_preemptible()
                                     : attempt.may_run_again && attempt.child == InstanceId{}) {
      victims.push_back(allocation);
      held.add(each, -1);
    }
  }
  // A later victim may have freed so much that an earlier one can stay.
  for (auto* victim : std::views::reverse(victims)) {
    auto with_it = held;
    with_it.add(victim->attempt.request.each, 1);
    if (without(held, cap.most).covers(without(with_it, cap.most))) {
      held = std::move(with_it);
    } else {
      attempts_.interrupt(*victim, {Interruption::Cause::reclaimed}, now);
    }
  }
}

std::map<AttemptId, Resources> Evictor::firm_room() const {
  const bool has_preemptible_below = std::ranges::any_of(
      leases_.tenants(), [](const auto& entry) { return !entry.second.need.firm.empty(); });
  std::map<AttemptId, Resources> firm;
  if (!workers_.site().is_elastic() ||
      !(allocations_.has_had_preemptible() || has_preemptible_below))
    return firm;
  for (const auto& [id, worker] : workers_.by_id()) {
    const auto* own = allocations_.preemptible_on(id);
    if (own == nullptr && !has_preemptible_below) continue;
    auto held = allocations_.room_on(id).allocated();
    if (own != nullptr) held.add(*own, -1);
    for (const auto& [child, tenant] : leases_.tenants()) {
      if (const auto* lease = leases_.find(child, id))
        held.add(leases_.preemptible_part_of(lease->attempt), -1);
    }
    // A lease has whole GPUs.
    held.gpus_milli = (held.gpus_milli + whole - 1) / whole * whole;
    firm.emplace(worker.info.lease.attempt, std::move(held));
  }
  return firm;
}

}  // namespace rota::resource
