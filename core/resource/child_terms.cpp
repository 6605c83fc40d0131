#include "core/resource/child_terms.hpp"

#include <algorithm>

#include "core/model/assert.hpp"

namespace rota::resource {
namespace {

constexpr Duration resend_interval = std::chrono::seconds{1};

}  // namespace

void ChildTerms::on_confirmed(InstanceId child, std::uint64_t serial) {
  auto& sent = sent_[child];
  // A child that confirms nothing has just started, perhaps for the second time.
  if (serial == 0) {
    sent.due = {};
    to_review_.insert(child);
  }
  sent.confirmed = serial;
  sent.is_listening = true;
  if (serial < sent.terms.serial) unconfirmed_.insert(child);
}

void ChildTerms::set_demands(InstanceId child, Demands demands) {
  auto& sent = sent_[child];
  if (demands == sent.demands) return;
  sent.must_list = sent.must_list || demands.caps != sent.demands.caps;
  sent.demands = std::move(demands);
  to_review_.insert(child);
}

std::vector<LeaseState> ChildTerms::list_leases(InstanceId child, const Tenant& tenant,
                                                const Demands& demands) const {
  std::vector<LeaseState> list;
  for (const auto id : allocations_.leases_of(child)) {
    const auto& allocation = allocations_.at(id);
    if (allocation.phase != Allocation::Phase::launched) continue;
    const auto& attempt = allocation.attempt;
    const auto limit = std::min(after(attempt.start, attempt.request.limit),
                                tenant.row.borrows_until.value_or(never));
    for (std::size_t rank = 0; rank < attempt.parts.size(); ++rank) {
      if (allocation.ranks.has_ended(rank)) continue;
      const auto& worker = workers_.at(attempt.parts[rank].worker);
      const auto& info = worker.info;
      // A worker that is to shrink needs its room back, and only an elastic child can give that.
      const bool is_wanted_back = worker.shrinking && attempt.lease == LeaseKind::elastic;
      auto& lease = list.emplace_back(LeaseState{
          .lease = {id, info.id},
          .is_open = workers_.is_open_to_children(worker) && !allocation.stopping &&
                     !is_wanted_back && tenant.row.request.rules->unmet(info.labels) == nullptr,
          .is_drained = info.drained || worker.lease.is_drained,
          .is_unreachable = !sessions_.in_session(info.id) || worker.lease.is_unreachable,
          .drain_reason = info.drained ? info.drain_reason : worker.lease.drain_reason,
          .time_left = std::min(limit, info.ends).time_since_epoch()});
      if (const auto cap = demands.caps.find(id); cap != demands.caps.end())
        lease.cap = cap->second;
    }
  }
  return list;
}

void ChildTerms::review(InstanceId child, const Tenant& tenant, Sent& sent) {
  bool has_new_list = sent.terms.serial == 0;
  if (std::exchange(sent.must_list, false)) {
    auto leases = list_leases(child, tenant, sent.demands);
    has_new_list = has_new_list || leases != sent.leases;
    sent.leases = std::move(leases);
  }
  const bool has_started = tenant.row.size().elasticity ? tenant.borrows() : !sent.leases.empty();
  const auto wait = has_started ? sent.demands.wait : ParentWait::not_started;
  auto& terms = sent.terms;
  const bool is_new = has_new_list || terms.is_complete != workers_.have_recovered() ||
                      terms.must_yield != sent.demands.must_yield || terms.wait != wait;
  if (!is_new) return;
  terms = {.serial = terms.serial + 1,
           .is_complete = workers_.have_recovered(),
           .must_yield = sent.demands.must_yield,
           .wait = wait};
  if (has_new_list) sent.serial_of_leases = terms.serial;
  sent.due = {};
  unconfirmed_.insert(child);
}

TimePoint ChildTerms::send(const std::set<InstanceId>& changed, TimePoint now, Outbox& out) {
  const auto& tenants = leases_.tenants();
  if (sent_.size() > tenants.size() || !changed.empty())
    std::erase_if(sent_, [&](const auto& entry) { return !tenants.contains(entry.first); });
  const bool have_workers_changed =
      std::exchange(workers_revision_, workers_.revision()) != workers_.revision();
  if (have_workers_changed || !changed.empty()) {
    for (auto& [child, sent] : sent_) {
      if (!have_workers_changed && !changed.contains(child)) continue;
      sent.must_list = true;
      to_review_.insert(child);
    }
  }
  for (const auto child : std::exchange(to_review_, {})) {
    if (const auto sent = sent_.find(child); sent != sent_.end())
      review(child, existing(tenants, child), sent->second);
  }
  std::erase_if(unconfirmed_, [&](InstanceId child) {
    const auto sent = sent_.find(child);
    return sent == sent_.end() || !sent->second.is_listening ||
           sent->second.confirmed >= sent->second.terms.serial;
  });
  auto wake = never;
  for (const auto child : unconfirmed_) {
    auto& sent = existing(sent_, child);
    if (now >= sent.due) {
      sent.due = now + resend_interval;
      auto terms = sent.terms;
      if (sent.confirmed < sent.serial_of_leases) {
        for (auto& lease : terms.leases.emplace(sent.leases)) {
          if (lease.time_left != endless) lease.time_left -= now.time_since_epoch();
        }
      }
      out.send(Address::of(Role::resource, child), std::move(terms));
    }
    wake = std::min(wake, sent.due);
  }
  return wake;
}

bool ChildTerms::are_all_confirmed() const {
  return std::ranges::all_of(unconfirmed_, [&](InstanceId child) {
    const auto& sent = existing(sent_, child);
    return sent.confirmed >= sent.serial_of_leases;
  });
}

}  // namespace rota::resource
