#include "core/resource/lender.hpp"

#include <algorithm>
#include <limits>

#include "core/model/assert.hpp"

namespace rota::resource {
namespace {

/// A request within a share goes before every job. One that borrows has the usual priority, and is
/// younger than the jobs that wait, so it gets only room that they leave idle.
constexpr std::int32_t priority_of_a_share = std::numeric_limits<std::int32_t>::max();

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

}  // namespace

bool Lender::may_grant(JobId request, const Amounts& size) const {
  const auto offered = std::ranges::find(offered_, request, &Offered::id);
  if (offered == offered_.end() || (!offered->is_in_share && is_share_missing_from_offers_))
    return false;
  const auto found = leases_.tenants().find(offered->child);
  if (found == leases_.tenants().end() || !found->second.borrows()) return false;
  const auto& tenant = found->second;
  return std::ranges::all_of(amount_kinds, [&](auto kind) {
    return size.*kind == 0 || tenant.held.*kind + size.*kind <= tenant.terms().limit.*kind;
  });
}

void Lender::grant(const Proposal::Placement& placement, const Resources& each, TimePoint now) {
  const auto offered = *std::ranges::find(offered_, placement.task.job, &Offered::id);
  if (auto& senior = seniors_.at(offered.is_in_share ? 1 : 0); senior == offered.child)
    senior.reset();
  news_.tell_policy(Freed{.attempt = placement.attempt});
  for (const auto& part : placement.parts) leases_.grant(offered.child, each, part, now);
}

void Lender::form_line() {
  line_ = {};
  for (const auto& [child, tenant] : leases_.tenants()) {
    if (!tenant.borrows() || tenant.need.waiting.empty()) continue;
    Claimant claimant{.terms = tenant.terms(),
                      .held = tenant.held,
                      .is_senior = std::ranges::count(seniors_, child) > 0};
    std::vector<Request> requests;
    // Room that the child has and does not use yet will serve its first tasks.
    auto unused = tenant.held;
    unused.add(tenant.need.used, -1);
    for (const auto& waiting : tenant.need.waiting) {
      const auto size = Amounts::of(waiting.request);
      auto request = with_rules_of(tenant.row.request, waiting.request);
      const bool is_feasible = pool_.is_feasible(request);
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
    line_.children.push_back(child);
    line_.claimants.push_back(std::move(claimant));
    line_.requests.push_back(std::move(requests));
  }
}

std::vector<Turn> Lender::order_with_all_room() const {
  return fair_order(line_.claimants, Elasticity{}.limit, pool_.capacity());
}

Lender::Wanted Lender::wanted() const {
  if (line_.claimants.empty()) return {};
  // Workers that this instance does not have yet may hold what its present ones cannot.
  auto claimants = line_.claimants;
  for (auto& claimant : claimants) {
    for (auto& group : claimant.groups) group.is_feasible = true;
  }
  Wanted wanted;
  for (const auto& turn : fair_order(claimants, Elasticity{}.limit, pool_.capacity())) {
    auto& list = turn.is_in_share ? wanted.owed : wanted.borrowed;
    const auto known = std::ranges::find(list, request_of(turn), &WaitingTasks::request);
    if (known == list.end()) {
      list.push_back({request_of(turn), turn.count});
    } else {
      known->count += turn.count;
    }
  }
  return wanted;
}

void Lender::choose_seniors(const std::vector<Turn>& turns) {
  for (const bool is_in_share : {false, true}) {
    const auto first = std::ranges::find_if(turns, [&](const Turn& turn) {
      return turn.is_in_share == is_in_share && is_feasible(turn);
    });
    seniors_.at(is_in_share ? 1 : 0) =
        first == turns.end() ? std::nullopt : std::optional{line_.children[first->claimant]};
  }
}

bool Lender::is_on_offer(const std::vector<Turn>& turns) const {
  auto turn = turns.begin();
  for (const auto& [id, child, is_in_share] : offered_) {
    const auto& job = not_null(ready_.find(id));
    if (job.tasks().empty()) continue;
    if (turn == turns.end() || line_.children[turn->claimant] != child ||
        turn->is_in_share != is_in_share || turn->count != job.tasks().size() ||
        request_of(*turn) != job.options().request)
      return false;
    ++turn;
  }
  return turn == turns.end();
}

void Lender::offer(const std::vector<Turn>& turns, TimePoint now) {
  LeaseRequests news;
  for (const auto& offered : std::exchange(offered_, {})) {
    ready_.retire(offered.id);
    news.withdrawn.push_back(offered.id);
  }
  for (const auto& turn : turns) {
    const auto child = line_.children[turn.claimant];
    const auto id = lease_request_id(existing(leases_.tenants(), child).row.job, ++last_request_);
    JobOptions options{.request = request_of(turn)};
    options.indices.append(1, 1, static_cast<std::uint32_t>(turn.count));
    Offer::Job job{.id = id,
                   .program = Program{.options = share(std::move(options))},
                   .tasks = {0, static_cast<Position>(turn.count)}};
    ready_.add(job, /*serial=*/0);
    offered_.push_back({id, child, turn.is_in_share});
    news.added.push_back({.id = id,
                          .priority = turn.is_in_share ? priority_of_a_share : 0,
                          .submitted = now,
                          .request = request_of(turn),
                          .may_be_successor = false,
                          .tasks = std::move(job.tasks)});
  }
  news_.tell_policy(std::move(news));
  receipt_ = news_.ask_for_receipt();
}

// Yielding costs a round trip for each task, and never leaves room idle. So a child yields whenever
// the room that it frees might be another's, and keeps its room only when nothing would change.
bool Lender::must_yield(InstanceId child, const Tenant& tenant,
                        const std::vector<Turn>& turns) const {
  const auto& total = pool_.capacity();
  const auto borrowing = borrowing_of(tenant.terms(), tenant.held, total);
  if (!tenant.terms().limit.covers(tenant.held) || (do_own_tasks_wait_ && borrowing > 0))
    return true;
  const bool is_room_idle = pool_.free().cpus_milli >= whole;
  bool is_first = true;
  for (const auto& turn : turns) {
    if (!is_feasible(turn)) continue;
    const bool leads = std::exchange(is_first, false);
    if (line_.children[turn.claimant] == child) continue;
    // The policy may be keeping the idle room for the first task, which then needs the rest.
    if (turn.is_in_share || (leads && is_room_idle)) return true;
    const auto& other = line_.claimants[turn.claimant];
    // A difference of one CPU cannot be evened out.
    auto with_one_more = other.held;
    if (with_one_more.cpus_milli > 0) with_one_more.cpus_milli += whole;
    if (borrowing_of(other.terms, with_one_more, total) < borrowing) return true;
  }
  return false;
}

ParentWait Lender::wait_of(InstanceId child, const std::vector<Turn>& turns) const {
  const auto place = std::ranges::find(line_.children, child);
  if (place == line_.children.end()) return ParentWait::none;
  const auto claimant = static_cast<std::size_t>(place - line_.children.begin());
  const auto first = std::ranges::find(turns, claimant, &Turn::claimant);
  if (first == turns.end() || first->group > 0) return ParentWait::limit;
  const bool is_elastic = workers_.site().is_elastic();
  if (!is_feasible(*first))
    return is_elastic ? ParentWait::grandparent : ParentWait::no_worker_fits;
  if (first->is_in_share) return ParentWait::share_is_lent;
  return is_elastic ? ParentWait::grandparent : ParentWait::no_idle_room;
}

Reclaimer::Caps Lender::caps_for_shares(TimePoint now) {
  const bool may_reclaim = std::ranges::any_of(leases_.tenants(), [](const auto& entry) {
    return entry.second.borrows() && entry.second.terms().reclaim_after != endless;
  });
  std::vector<Reclaimer::Claim> claims;
  for (const auto& turn : may_reclaim ? order_with_all_room() : std::vector<Turn>{}) {
    if (turn.is_in_share && is_feasible(turn))
      claims.push_back({line_.children[turn.claimant], request_of(turn), turn.count});
  }
  return reclaimer_.choose(claims, now);
}

TimePoint Lender::advance(const FromAbove& above, TimePoint now) {
  const auto& tenants = leases_.tenants();
  if (offered_.empty() && !leases_.has_borrowers()) {
    line_ = {};
    return never;
  }
  pool_.refresh();
  form_line();
  const auto turns = fair_order(line_.claimants, pool_.free(), pool_.capacity());
  choose_seniors(turns);
  const bool is_stale = !is_on_offer(turns);
  const bool may_offer = news_.has_receipt(receipt_);
  if (is_stale && may_offer) offer(turns, now);
  is_share_missing_from_offers_ =
      is_stale && !may_offer && std::ranges::any_of(turns, [&](const Turn& turn) {
        return turn.is_in_share && is_feasible(turn);
      });
  constexpr std::size_t groups_to_look_at = 8;
  do_own_tasks_wait_ =
      std::ranges::any_of(ready_.first_waiting(groups_to_look_at),
                          [&](const auto& own) { return pool_.is_feasible(own.request); });
  auto caps = caps_for_shares(now);
  for (const auto& [lease, cap] : above.caps) {
    const auto [entry, is_new] = caps.try_emplace(lease, cap);
    entry->second = least_of(entry->second, cap);
  }
  for (const auto& [child, tenant] : tenants) {
    if (!tenant.borrows()) continue;
    // An idle child hears of nothing. It is told to yield as soon as it has room to give.
    const bool has_room = tenant.held.cpus_milli > 0;
    ChildTerms::Demands demands{
        .must_yield = has_room && (above.must_yield || must_yield(child, tenant, turns)),
        .wait = wait_of(child, turns)};
    for (const auto& [lease, cap] : caps) {
      if (allocations_.leases_of(child).contains(lease)) demands.keep_at_most.emplace(lease, cap);
    }
    terms_.set_demands(child, std::move(demands));
  }
  return reclaimer_.next_deadline();
}

}  // namespace rota::resource
