#include "core/resource/lender.hpp"

#include <algorithm>

#include "core/model/assert.hpp"

namespace rota::resource {
namespace {

std::vector<Turn> order_with_all_room(std::span<const Claimant> claimants, const Amounts& total) {
  return fair_order(claimants, {.take = [](const Turn&) { return true; }}, total);
}

}  // namespace

const Tenant* Lender::find_borrower(InstanceId child) const {
  const auto found = leases_.tenants().find(child);
  return found != leases_.tenants().end() && found->second.borrows() ? &found->second : nullptr;
}

bool Lender::may_grant(JobId request, const Amounts& size) const {
  const auto* offered = offers_.find(request);
  if (offered == nullptr || (!offered->is_in_share && offers_.is_a_share_missing())) return false;
  const auto* tenant = find_borrower(offered->child);
  if (tenant == nullptr || tenant->has_ending_lease) return false;
  return std::ranges::all_of(amount_kinds, [&](auto kind) {
    return size.*kind == 0 || tenant->held.*kind + size.*kind <= tenant->terms().limit.*kind;
  });
}

void Lender::cut_to_limit(JobId request, Footprint& granted) const {
  const auto* offered = offers_.find(request);
  const auto* tenant = offered != nullptr ? find_borrower(offered->child) : nullptr;
  if (tenant == nullptr) return;
  const auto left = tenant->terms().limit.mem_bytes - tenant->held.mem_bytes;
  granted.mem_bytes = std::min(
      granted.mem_bytes, std::max(left / offered->request.nodes, offered->request.each.mem_bytes));
}

void Lender::grant(const Proposal::Placement& placement, const Resources& each, TimePoint now) {
  const auto& offered = not_null(offers_.find(placement.task.job));
  precedence_.on_granted(offered, now);
  news_.tell_policy(Freed{.attempt = placement.attempt});
  for (const auto& part : placement.parts) leases_.grant(offered.child, each, part, now);
}

// A share is a total over any workers. So the shares move aside for a task that they leave room
// for, which could otherwise wait for ever for the one worker that suits it.
void Lender::review_own_tasks() {
  constexpr std::size_t groups_to_look_at = 8;
  auto own = missing_parts_.waiting();
  std::ranges::move(ready_.first_waiting(groups_to_look_at), std::back_inserter(own));
  const auto first = std::ranges::find_if(
      own, [&](const auto& tasks) { return pool_.is_feasible(tasks.request); });
  do_own_tasks_wait_ = first != own.end();
  own_gathering_.reset();
  // Only the policy knows whether a task's tags let it start.
  if (!do_own_tasks_wait_ || first->request.rules->has_tag_rules()) return;
  Claimant instance{.within_reach = line_.outside_shares};
  instance.within_reach.add(allocations_.booked(), -1);
  instance.within_reach.add(line_.lent);
  if (instance.can_reach({.size = Amounts::of(first->request)})) own_gathering_ = first->request;
}

RoomPlan Lender::plan_room() const {
  RoomPlan plan{workers_, allocations_, pool_};
  if (own_gathering_) plan.gather(*own_gathering_);
  return plan;
}

std::vector<Turn> Lender::order(RoomPlan& room) const {
  return fair_order(
      line_.claimants,
      {.take = [&](const Turn& turn) { return room.take(line_.request_of(turn)); },
       .gather = [&](const Turn& turn) { return room.gather(line_.request_of(turn)); }},
      pool_.capacity());
}

// A task that waits is offered too, since the policy may find room where the plan has seen none. It
// comes last, so that the policy keeps no room for it from the others.
std::vector<LeaseOffers::Wish> Lender::wishes_for(const std::vector<Turn>& turns,
                                                  const RoomPlan& plan) const {
  std::vector<LeaseOffers::Wish> wishes;
  for (const bool waits : {false, true}) {
    for (const auto& turn : turns) {
      if (waits != (turn.kind == Turn::Kind::waits)) continue;
      const auto child = line_.child_of(turn);
      wishes.push_back({.child = child,
                        .child_job = existing(leases_.tenants(), child).row.job,
                        .request = plan.restrict(line_.request_of(turn), turn.gathering),
                        .count = turn.count,
                        .is_in_share = turn.is_in_share && !waits,
                        .is_favoured = turn.is_favoured});
    }
  }
  return wishes;
}

Lender::Wanted Lender::wanted() const {
  if (line_.claimants.empty()) return {};
  // Workers that this instance does not have yet may hold what its present ones cannot.
  auto claimants = line_.claimants;
  for (auto& claimant : claimants) {
    for (auto& group : claimant.groups) group.is_feasible = true;
  }
  Wanted wanted;
  for (const auto& turn : order_with_all_room(claimants, pool_.capacity())) {
    auto& list = turn.is_in_share ? wanted.owed : wanted.borrowed;
    const auto known = std::ranges::find(list, line_.request_of(turn), &WaitingTasks::request);
    if (known == list.end()) {
      list.push_back({line_.request_of(turn), turn.count});
    } else {
      known->count += turn.count;
    }
  }
  return wanted;
}

// Yielding costs a round trip for each task, and never leaves room idle. So a child yields whenever
// the room that it frees might be another's, and keeps its room only when nothing would change.
bool Lender::must_yield(InstanceId child, const Tenant& tenant,
                        const std::vector<Turn>& turns) const {
  const auto& total = pool_.capacity();
  const auto borrowing = borrowing_of(tenant.terms(), tenant.held, total);
  if (!tenant.terms().limit.covers(tenant.held) || (do_own_tasks_wait_ && borrowing > 0) ||
      own_gathering_)
    return true;
  const bool is_room_idle = pool_.free().cpus_milli >= whole;
  bool is_first = true;
  for (const auto& turn : turns) {
    if (!line_.is_feasible(turn)) continue;
    const bool leads = std::exchange(is_first, false);
    if (line_.child_of(turn) == child) continue;
    // The policy may be keeping the idle room for the first task, which then needs the rest.
    if (turn.is_in_share || turn.is_favoured || turn.gathering || (leads && is_room_idle))
      return true;
    const auto& other = line_.claimants[turn.claimant];
    // A difference of one CPU cannot be evened out.
    auto with_one_more = other.held;
    if (with_one_more.cpus_milli > 0) with_one_more.cpus_milli += whole;
    if (borrowing_of(other.terms, with_one_more, total) < borrowing) return true;
  }
  return false;
}

ParentWait Lender::wait_of(InstanceId child, const std::vector<Turn>& turns) const {
  const auto claimant = line_.place_of(child);
  if (!claimant) return ParentWait::none;
  const bool is_elastic = workers_.site().is_elastic();
  // A client tells a task that fits nowhere by itself, so this is about the others.
  const auto group = line_.claimants[*claimant].first_group();
  const auto& groups = line_.claimants[*claimant].groups;
  if (!group && std::ranges::any_of(groups, &Claimant::Group::is_feasible))
    return ParentWait::limit;
  if (!group) return is_elastic ? ParentWait::grandparent : ParentWait::no_worker_fits;
  const auto first = std::ranges::find_if(
      turns, [&](const Turn& turn) { return turn.claimant == claimant && turn.group == group; });
  if (first == turns.end()) return ParentWait::limit;
  if (first->is_in_share) return ParentWait::share_is_lent;
  return is_elastic ? ParentWait::grandparent : ParentWait::no_idle_room;
}

Reclaimer::Caps Lender::caps_for_shares(TimePoint now) {
  const bool may_reclaim = std::ranges::any_of(leases_.tenants(), [](const auto& entry) {
    const auto& tenant = entry.second;
    return tenant.borrows() &&
           (tenant.terms().reclaim_after != endless || !tenant.need.firm.empty());
  });
  std::vector<Reclaimer::Claim> claims;
  // No task is stopped for the sake of a favour, which may take a child past its share.
  auto claimants = may_reclaim ? line_.claimants : std::vector<Claimant>{};
  for (auto& claimant : claimants) claimant.is_favoured = false;
  for (const auto& turn : order_with_all_room(claimants, pool_.capacity())) {
    if (turn.is_in_share && line_.is_feasible(turn))
      claims.push_back({line_.child_of(turn), line_.request_of(turn), turn.count});
  }
  return reclaimer_.choose(claims, now);
}

TimePoint Lender::advance(const FromAbove& above, TimePoint now) {
  const auto& tenants = leases_.tenants();
  if (offers_.empty() && !leases_.has_borrowers()) {
    line_ = {};
    return never;
  }
  pool_.refresh();
  line_ = WaitingLine::of(tenants, pool_);
  precedence_.apply(line_, now);
  review_own_tasks();
  auto plan = plan_room();
  auto turns = order(plan);
  if (precedence_.choose_favoured(line_, turns, now)) {
    precedence_.apply(line_, now);
    plan = plan_room();
    turns = order(plan);
  }
  precedence_.on_order(line_, turns, plan, pool_.capacity().cpus_milli, now);
  offers_.update(wishes_for(turns, plan), now);
  auto caps = caps_for_shares(now);
  for (const auto& [lease, cap] : above.caps) {
    caps.try_emplace(lease, cap).first->second.tighten(cap);
  }
  for (const auto& [child, tenant] : tenants) {
    if (!tenant.borrows()) continue;
    // An idle child hears of nothing. It is told to yield as soon as it has room to give.
    const bool has_room = tenant.held.cpus_milli > 0;
    ChildTerms::Demands demands{
        .must_yield = has_room && (above.must_yield || must_yield(child, tenant, turns)),
        .wait = wait_of(child, turns)};
    for (const auto& [lease, cap] : caps) {
      if (allocations_.leases_of(child).contains(lease)) demands.caps.emplace(lease, cap);
    }
    terms_.set_demands(child, std::move(demands));
  }
  return reclaimer_.next_deadline();
}

}  // namespace rota::resource
