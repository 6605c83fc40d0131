#include "core/resource/slices.hpp"

#include <algorithm>

#include "core/model/assert.hpp"

namespace rota::resource {

void Slices::set(SetSlices&& wanted, TimePoint now) {
  wanted_ = std::move(wanted);
  settle(now);
}

std::int64_t Slices::settle(TimePoint now) {
  ROTA_ASSERT(has_been_resized());
  std::int64_t in_the_way = 0;
  for (const auto& [name, id] : workers_.by_name()) in_the_way += settle(workers_.at(id), now);
  is_settled_ = in_the_way == 0;
  return in_the_way;
}

std::int64_t Slices::settle(const Worker& worker, TimePoint now) {
  const auto id = worker.info.id;
  const auto* slice = slice_of(worker.info.name);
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
  FreeResources left{workers_.allocatable(slice.capacity)};
  for (const auto* attempt : attempts) {
    const auto& gpus = not_null(attempt->part_on(worker)).gpus;
    if (!left.can_take(attempt->request.each, gpus)) return false;
    left.take(attempt->request.each, gpus);
  }
  return true;
}

void Slices::take_slice(const Worker& worker, const Slice& slice, TimePoint now) {
  const auto id = worker.info.id;
  sessions_.note_alive(id, now);
  sessions_.orders_for(id).slice = slice;
  auto resized = worker.info;
  resized.become(slice);
  const auto moved =
      allocations_.set_capacity(id, workers_.allocatable(slice.capacity), resized.can_pin, now);
  for (const auto* attempt : moved) resizer_.publish(*attempt);
  workers_.take_slice(id, slice);
}

std::optional<std::uint32_t> Slices::wanted_workers() const {
  if (!wanted_) return std::nullopt;
  return wanted_->size.nodes;
}

const Slice* Slices::slice_of(const std::string& worker) const {
  if (!wanted_) return nullptr;
  const auto found = std::ranges::find(wanted_->slices, worker, &Slice::worker);
  return found == wanted_->slices.end() ? nullptr : &*found;
}

bool Slices::is_lost(const std::string& worker) const {
  return wanted_ && std::ranges::count(wanted_->held, worker) == 0;
}

std::vector<std::string> Slices::absent_workers() const {
  ROTA_ASSERT(has_been_resized());
  std::vector<std::string> absent;
  for (const auto& slice : wanted_->slices) {
    const auto* worker = workers_.find_named(slice.worker);
    if (worker == nullptr || !worker->admitted) absent.push_back(slice.worker);
  }
  return absent;
}

void Slices::check_invariants() const {
  for (const auto& [id, worker] : workers_.by_id()) {
    const auto* slice = slice_of(worker.info.name);
    const bool has_its_slice = !wanted_ || (slice != nullptr && *slice == worker.info.slice());
    ROTA_ASSERT(worker.shrinking != has_its_slice);
    ROTA_ASSERT(has_its_slice || slice == nullptr || !is_settled_);
  }
}

}  // namespace rota::resource
