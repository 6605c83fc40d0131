#include "core/resource/leases.hpp"

#include <algorithm>

#include "core/model/assert.hpp"

namespace rota::resource {
namespace {

bool is_elastic_and_live(const Allocation& allocation) {
  return allocation.attempt.lease == LeaseKind::elastic &&
         allocation.phase == Allocation::Phase::launched;
}

}  // namespace

void Leases::on_children(Children&& children) {
  auto before = std::exchange(tenants_, {});
  for (auto& row : children.rows) {
    if (row.life == 0) continue;
    const auto number = row.id().number_below(workers_.site().instance);
    auto& tenant = tenants_[number];
    if (const auto known = before.extract(number)) tenant = std::move(known.mapped());
    tenant.row = std::move(row);
  }
  for (const auto& [child, tenant] : before) former_tenants_.push_back(child);
  knows_children_ = true;
  has_queue_recovered_ = children.has_recovered;
  have_children_changed_ = true;
}

bool Leases::on_need(InstanceId child, LeaseNeed&& need) {
  const auto found = tenants_.find(child);
  if (found != tenants_.end()) found->second.need = std::move(need);
  return found != tenants_.end();
}

Resources Leases::preemptible_part_of(const Attempt& lease) const {
  const auto tenant = tenants_.find(lease.child);
  if (tenant == tenants_.end()) return {};
  const auto& firm = tenant->second.need.firm;
  const auto found = firm.find(lease.id);
  return found == firm.end() ? Resources{} : without(lease.request.each, found->second);
}

Allocation* Leases::find(InstanceId child, WorkerId worker) const {
  const auto& of_child = allocations_.leases_of(child);
  const auto& on_worker = allocations_.attempts_on(worker);
  const auto search = [&](const auto& candidates) -> Allocation* {
    for (const auto id : candidates) {
      auto& allocation = allocations_.at(id);
      const auto& attempt = allocation.attempt;
      if (is_elastic_and_live(allocation) && !allocation.stopping && attempt.child == child &&
          attempt.parts[0].worker == worker)
        return &allocation;
    }
    return nullptr;
  };
  return of_child.size() < on_worker.size() ? search(of_child) : search(on_worker);
}

void Leases::grant(InstanceId child, const Resources& amounts, const Part& part, TimePoint now) {
  auto& tenant = existing(tenants_, child);
  auto* lease = find(child, part.worker);
  if (lease == nullptr) {
    const auto& request = tenant.row.request;
    // The rules tell the slice which taints the child tolerates.
    const SharedRules rules{Rules{.tolerate = request.rules->tolerate}};
    lease = &allocations_.add({.id = AttemptId{++last_lease_},
                               .task = {tenant.row.job, 0},
                               .number = 0,
                               .request = {.each = {}, .grace = request.grace, .rules = rules},
                               .parts = {{.worker = part.worker}},
                               .start = now,
                               .lease = LeaseKind::elastic,
                               .child = child},
                              Allocation::Phase::launched);
    lease->was_checked = true;
    allocations_.book(*lease, now);
    workers_.launch(lease->attempt, {.options = share(JobOptions{.child = tenant.row.nesting}),
                                     .environment = share(Words{})});
  }
  const auto& held = lease->attempt;
  // The child gets a core for each whole CPU, in case its tasks are to be pinned.
  const auto cores =
      (held.request.each.cpus_milli + amounts.cpus_milli) / whole - std::ssize(held.parts[0].cores);
  const Slice more{amounts, part.gpus, allocations_.room_on(part.worker).free_cores(cores)};
  change(*lease, more, 1, now);
  sessions_.orders_for(part.worker).grants.emplace_back(held.id, more);
  tenant.held.add(Amounts::of(amounts));
}

void Leases::on_given_back(WorkerId worker, AttemptId lease, const Slice& slice, TimePoint now) {
  auto* allocation = allocations_.find(lease);
  if (allocation == nullptr || !is_elastic_and_live(*allocation)) return;
  const auto& attempt = allocation->attempt;
  auto left = attempt.slice_of(attempt.parts[0]);
  left.add(slice, -1);
  if (attempt.parts[0].worker == worker && left.is_sound()) change(*allocation, slice, -1, now);
}

void Leases::on_listed(Allocation& lease, const Attempt& listed, TimePoint now) {
  if (!is_elastic_and_live(lease)) return;
  const auto& attempt = lease.attempt;
  const auto size = listed.slice_of(listed.parts[0]);
  if (size == attempt.slice_of(attempt.parts[0])) return;
  change(lease, attempt.slice_of(attempt.parts[0]), -1, now);
  change(lease, size, 1, now);
}

void Leases::change(Allocation& lease, const Slice& slice, std::int64_t sign, TimePoint now) {
  allocations_.unbook(lease, now);
  lease.attempt.change_lease(slice, sign);
  allocations_.book(lease, now);
  if (lease.attempt.request.each.cpus_milli > 0) {
    news_.tell_policy(Allocated{lease.attempt});
  } else {
    // The flag keeps the policy from learning a run time, and from queuing successors for it.
    news_.tell_policy(Freed{.attempt = lease.attempt.id, .has_failed = true});
  }
}

void Leases::review(InstanceId child, TimePoint now) {
  const auto tenant = tenants_.find(child);
  const bool borrows = tenant != tenants_.end() && tenant->second.borrows();
  std::optional<JobId> job;
  Amounts held;
  bool is_any_ending = false;
  for (const auto id : allocations_.leases_of(child)) {
    auto& lease = allocations_.at(id);
    if (!is_elastic_and_live(lease)) continue;
    job = lease.attempt.task.job;
    held.add(Amounts::of(lease.attempt.request.each));
    if (!borrows && has_queue_recovered_) attempts_.stop(lease, now);
    is_any_ending = is_any_ending || lease.stopping;
  }
  if (tenant != tenants_.end()) {
    tenant->second.held = held;
    tenant->second.has_ending_lease = is_any_ending;
  }
  // The queue takes a child that borrows to have leases, until it hears otherwise.
  if (borrows) job = tenant->second.row.job;
  if (tenant == tenants_.end() || tenant->second.row.has_exited) tell_of_orphans(child);
  const bool has_changed =
      job ? borrowers_.emplace(child, *job).second : borrowers_.erase(child) > 0;
  must_report_borrowers_ = must_report_borrowers_ || has_changed;
}

void Leases::tell_of_orphans(InstanceId child) {
  for (const auto id : allocations_.leases_of(child)) {
    const auto& lease = allocations_.at(id);
    if (lease.phase != Allocation::Phase::launched || !lease.stopping) continue;
    for (const auto& part : lease.attempt.parts) {
      if (auto* orders = sessions_.find_orders(part.worker)) orders->orphans.push_back(id);
    }
  }
}

std::set<InstanceId> Leases::advance(TimePoint now) {
  attempts_.forget_ended_leases();
  if (!knows_children_) return {};  // Every lease would look like an orphan.
  auto changed = allocations_.take_changed_children();
  for (const auto child : std::exchange(former_tenants_, {})) changed.insert(child);
  if (std::exchange(have_children_changed_, false)) {
    for (const auto& [child, tenant] : tenants_) changed.insert(child);
    for (const auto& [child, job] : borrowers_) changed.insert(child);
  }
  for (const auto child : changed) review(child, now);
  if (has_queue_recovered_ && std::exchange(must_report_borrowers_, false)) {
    std::vector<JobId> jobs;
    jobs.reserve(borrowers_.size());
    for (const auto& [child, job] : borrowers_) jobs.push_back(job);
    news_.borrowers_changed(std::move(jobs));
  }
  return changed;
}

}  // namespace rota::resource
