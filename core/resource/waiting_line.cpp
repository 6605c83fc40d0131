#include "core/resource/waiting_line.hpp"

#include <algorithm>

namespace rota::resource {
namespace {

/// Returns a child's request with the rules of the child's own job added.
Request with_rules_of(const Request& child, Request request) {
  if (!child.rules) return request;
  auto rules = *request.rules;
  std::ranges::copy(child.rules->require, std::back_inserter(rules.require));
  std::ranges::copy(child.rules->prefer, std::back_inserter(rules.prefer));
  std::ranges::copy(child.rules->tolerate, std::back_inserter(rules.tolerate));
  request.rules = SharedRules{std::move(rules)};
  return request;
}

/// Takes from `room` as many tasks as it holds, up to `count`, and returns how many those are.
std::int64_t take_tasks(Amounts& room, const Amounts& size, std::int64_t count) {
  for (const auto kind : amount_kinds) {
    if (size.*kind > 0) count = std::clamp<std::int64_t>(room.*kind / size.*kind, 0, count);
  }
  room.add(size, -count);
  return count;
}

/// Returns the part of the child's share that it holds or waits for.
Amounts share_in_use(const Tenant& tenant) {
  auto wanted = tenant.held;
  for (const auto& waiting : tenant.need.waiting)
    wanted.add(Amounts::of(waiting.request), waiting.count);
  for (const auto kind : amount_kinds)
    wanted.*kind = std::min(wanted.*kind, tenant.terms().share.*kind);
  return wanted;
}

}  // namespace

WaitingLine WaitingLine::of(const std::map<InstanceId, Tenant>& tenants, Pool& pool) {
  WaitingLine line;
  line.outside_shares = pool.capacity();
  for (const auto& [child, tenant] : tenants) {
    if (!tenant.borrows()) continue;
    line.outside_shares.add(share_in_use(tenant), -1);
    line.lent.add(tenant.held);
  }
  for (const auto& [child, tenant] : tenants) {
    if (!tenant.borrows() || tenant.need.waiting.empty() || tenant.has_ending_lease) continue;
    Claimant claimant{
        .terms = tenant.terms(), .held = tenant.held, .within_reach = line.outside_shares};
    claimant.within_reach.add(pool.lasting(), -1);
    claimant.within_reach.add(share_in_use(tenant));
    std::vector<Request> requests;
    // Room that the child has and does not use yet will serve its first tasks.
    auto unused = tenant.held;
    unused.add(tenant.need.used, -1);
    for (const auto& waiting : tenant.need.waiting) {
      const auto size = Amounts::of(waiting.request);
      auto request = with_rules_of(tenant.row.request, waiting.request);
      const bool is_feasible = pool.is_feasible(request);
      const auto count =
          waiting.count - (is_feasible ? take_tasks(unused, size, waiting.count) : 0);
      if (count == 0) continue;
      const auto first_equal = std::ranges::find(requests, request) - requests.begin();
      claimant.groups.push_back({.size = size,
                                 .count = count,
                                 .is_feasible = is_feasible,
                                 .request = static_cast<std::size_t>(first_equal)});
      requests.push_back(std::move(request));
    }
    if (requests.empty()) continue;
    line.children.push_back(child);
    line.claimants.push_back(std::move(claimant));
    line.requests.push_back(std::move(requests));
  }
  return line;
}

std::optional<std::size_t> WaitingLine::place_of(InstanceId child) const {
  const auto found = std::ranges::lower_bound(children, child);
  if (found == children.end() || *found != child) return std::nullopt;
  return static_cast<std::size_t>(found - children.begin());
}

}  // namespace rota::resource
