#include "core/resource/reclaimer.hpp"

#include <algorithm>

#include "core/model/assert.hpp"
#include "core/resource/fair_order.hpp"

namespace rota::resource {
namespace {

/// Returns the part of `wanted` that the borrower holds beyond its share. A resource that the share
/// does not name goes with the tasks that use the others.
Resources cut_to_borrowed(Resources wanted, const Elasticity& terms, const Amounts& held) {
  if (borrowing_of(terms, held, held) <= 0) return {};
  const auto cut = [](std::int64_t& amount, std::int64_t has, std::int64_t share) {
    if (share > 0) amount = std::clamp<std::int64_t>(has - share, 0, amount);
  };
  cut(wanted.cpus_milli, held.cpus_milli, terms.share.cpus_milli);
  cut(wanted.mem_bytes, held.mem_bytes, terms.share.mem_bytes);
  cut(wanted.gpus_milli, held.gpus_milli, terms.share.gpus_milli);
  return wanted;
}

}  // namespace

bool Reclaimer::is_overdue(InstanceId owner, const Tenant& borrower, TimePoint now) {
  const auto patience = std::min(existing(leases_.tenants(), owner).terms().reclaim_after,
                                 borrower.terms().reclaim_after);
  const auto deadline = after(existing(short_since_, owner), patience);
  if (now < deadline) next_deadline_ = std::min(next_deadline_, deadline);
  return now >= deadline;
}

bool Reclaimer::make_room(const Claim& claim, WorkerId worker, Plan& plan, TimePoint now) {
  const auto& need = claim.request.each;
  auto& planned_free =
      plan.free.try_emplace(worker, allocations_.room_on(worker).free()).first->second;
  auto free = planned_free;
  struct Taking {
    const Attempt* lease = nullptr;
    Resources amounts;
    bool is_overdue = false;
  };
  std::vector<Taking> takings;
  for (const auto& [child, borrower] : leases_.tenants()) {
    if (free.covers(need)) break;
    if (child == claim.child || !borrower.borrows()) continue;
    const auto* found = leases_.find(child, worker);
    if (found == nullptr) continue;
    const auto& lease = found->attempt;
    const bool takes_any = is_overdue(claim.child, borrower, now);
    auto available = takes_any ? lease.request.each : leases_.preemptible_part_of(lease);
    if (const auto cap = plan.caps.find(lease.id); cap != plan.caps.end())
      available = without(available, without(lease.request.each, cap->second.most));
    const auto taken = cut_to_borrowed(least_of(without(need, free), available), borrower.terms(),
                                       plan.held.try_emplace(child, borrower.held).first->second);
    free.add(taken, 1);
    if (!taken.is_empty()) takings.push_back({&lease, taken, takes_any});
  }
  if (!free.covers(need)) return false;
  for (const auto& [lease, taken, takes_any] : takings) {
    auto& cap = plan.caps.try_emplace(lease->id, LeaseCap{lease->request.each, true}).first->second;
    cap.tighten({without(cap.most, taken), !takes_any});
    existing(plan.held, lease->child).add(Amounts::of(taken), -1);
  }
  free.add(need, -1);
  planned_free = std::move(free);
  return true;
}

Reclaimer::Caps Reclaimer::choose(const std::vector<Claim>& claims, TimePoint now) {
  next_deadline_ = never;
  std::erase_if(short_since_, [&](const auto& entry) {
    return std::ranges::count(claims, entry.first, &Claim::child) == 0;
  });
  Plan plan;
  for (const auto& claim : claims) {
    short_since_.try_emplace(claim.child, now);
    // Room that is free already counts first, wherever it is.
    std::vector<WorkerId> able;
    for (const auto& [name, id] : workers_.by_name()) {
      if (pool_.could_hold(workers_.at(id), claim.request)) able.push_back(id);
    }
    std::ranges::stable_partition(able, [&](WorkerId id) {
      return allocations_.room_on(id).free().covers(claim.request.each);
    });
    for (auto task = claim.count; task > 0; --task) {
      const auto before = claim.request.nodes > 1 ? std::optional{plan} : std::nullopt;
      std::uint32_t nodes = 0;
      for (auto worker = able.begin(); worker != able.end() && nodes < claim.request.nodes;) {
        const bool has_room = make_room(claim, *worker, plan, now);
        if (has_room) ++nodes;
        worker = has_room ? std::next(worker) : able.erase(worker);
      }
      if (nodes == claim.request.nodes) continue;
      if (before) plan = *before;
      break;
    }
  }
  return std::move(plan.caps);
}

}  // namespace rota::resource
