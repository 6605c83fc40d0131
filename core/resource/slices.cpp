#include "core/resource/slices.hpp"

#include <algorithm>

#include <set>
#include "core/model/assert.hpp"

namespace rota::resource {

bool Slices::on_terms(LeaseTerms&& terms, TimePoint now) {
  const bool lacks_list = terms_.serial == 0 && !terms.leases;
  if (terms.serial <= terms_.serial || lacks_list) return false;
  const auto list = std::exchange(terms.leases, std::nullopt);
  terms_ = std::move(terms);
  if (!list) return true;
  leases_.clear();
  reclaimed_.clear();
  for (const auto& lease : *list) leases_.emplace(lease.lease, lease);
  listed_at_ = next_call_ = now;
  for (const auto& [name, id] : workers_.by_name()) {
    const auto lease = leases_.find(workers_.at(id).info.lease);
    workers_.set_lease(id, lease == leases_.end() ? LeaseState{} : lease->second, now);
    if (workers_.at(id).lease.cap) reclaimed_.push_back(id);
  }
  return true;
}

std::vector<WorkerId> Slices::lost_workers() const {
  std::vector<WorkerId> lost;
  for (const auto& [name, id] : workers_.by_name()) {
    if (terms_.is_complete && !has_lease(workers_.at(id).info.lease)) lost.push_back(id);
  }
  return lost;
}

void Slices::on_joined(WorkerId id, TimePoint now) {
  const auto& worker = workers_.at(id);
  if (!worker.info.is_slice) return;
  workers_.set_lease(id, existing(leases_, worker.info.lease), listed_at_);
  if (is_fixed()) settle(now);
}

TimePoint Slices::call_unheard(TimePoint now, Outbox& out) {
  constexpr Duration interval = std::chrono::seconds{1};
  if (now < next_call_) return next_call_;
  next_call_ = never;
  std::set<LeaseRef> heard;
  for (const auto& [id, worker] : workers_.by_id()) {
    if (sessions_.in_session(id)) heard.insert(worker.info.lease);
  }
  for (const auto& [lease, state] : leases_) {
    if (heard.contains(lease) || state.is_unreachable) continue;
    out.send(Address::of(lease.worker), Rejected{.kind = Rejected::Kind::unheard});
    next_call_ = now + interval;
  }
  return next_call_;
}

void Slices::set_sizes(SetSlices&& wanted, TimePoint now) {
  wanted_ = std::move(wanted);
  settle(now);
}

std::int64_t Slices::settle(TimePoint now) {
  if (!is_fixed()) return 0;
  std::int64_t in_the_way = 0;
  for (const auto& [name, id] : workers_.by_name()) in_the_way += settle(workers_.at(id), now);
  is_settled_ = in_the_way == 0;
  return in_the_way;
}

std::int64_t Slices::settle(const Worker& worker, TimePoint now) {
  const auto id = worker.info.id;
  const auto* slice = size_of(worker);
  if (slice != nullptr && *slice == worker.info.slice()) {
    workers_.set_shrinking(id, false);
    return 0;
  }
  // What a worker holds is known for sure only while it is in session.
  const bool is_known = sessions_.in_session(id);
  const auto booked = booked_on(id);
  if (is_known && slice != nullptr && fit(booked, id, *slice)) {
    take_slice(worker, *slice, now);
    return 0;
  }
  workers_.set_shrinking(id, true);
  // A worker that is to go must have no attempt in any phase, because it keeps each result until
  // that is recorded, and may yet start a successor.
  if (is_known && slice == nullptr && allocations_.attempts_on(id).empty()) return 0;
  return std::max<std::int64_t>(std::ssize(booked), 1);
}

std::vector<const Attempt*> Slices::booked_on(WorkerId worker) const {
  std::vector<const Attempt*> booked;
  for (const auto id : allocations_.sorted_attempts_on(worker)) {
    const auto& allocation = allocations_.at(id);
    if (allocation.is_booked) booked.push_back(&allocation.attempt);
  }
  return booked;
}

bool Slices::fit(const std::vector<const Attempt*>& attempts, WorkerId worker,
                 const Slice& slice) const {
  FreeResources left{workers_.allocatable(slice.capacity), slice.gpus};
  for (const auto* attempt : attempts) {
    const auto& gpus = not_null(attempt->part_on(worker)).gpus;
    if (!left.can_take(attempt->request.each, gpus)) return false;
    left.take(attempt->request.each, gpus);
  }
  return true;
}

void Slices::take_slice(const Worker& worker, const Slice& slice, TimePoint now) {
  const auto id = worker.info.id;
  auto resized = worker.info;
  resized.become(slice);
  const auto moved = allocations_.set_capacity(resized, workers_.allocatable(slice.capacity), now);
  for (const auto* attempt : moved) resizer_.publish(*attempt);
  workers_.take_slice(id, slice);
}

std::optional<std::uint32_t> Slices::wanted_workers() const {
  if (!wanted_) return std::nullopt;
  return is_fixed() ? wanted_->size.request.nodes : 0;
}

const Slice* Slices::size_of(const Worker& worker) const {
  if (!wanted_) return nullptr;
  const auto found = wanted_->slices.find(worker.info.lease);
  return found == wanted_->slices.end() ? nullptr : &found->second;
}

bool Slices::awaits_a_worker() const {
  const auto joined = std::ranges::count_if(workers_.by_id(), [&](const auto& entry) {
    return entry.second.admitted && size_of(entry.second) != nullptr;
  });
  return wanted_ && joined < std::ssize(wanted_->slices);
}

void Slices::check_invariants() const {
  for (const auto& [id, worker] : workers_.by_id()) {
    const auto* slice = size_of(worker);
    const bool has_its_slice = !is_fixed() || (slice != nullptr && *slice == worker.info.slice());
    ROTA_ASSERT(worker.shrinking != has_its_slice);
    ROTA_ASSERT(has_its_slice || slice == nullptr || !is_settled_);
  }
}

}  // namespace rota::resource
