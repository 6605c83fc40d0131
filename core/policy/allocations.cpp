#include "core/policy/allocations.hpp"

#include <algorithm>
#include <utility>

namespace rota::policy {
namespace {

bool has_part_on(const Allocation& allocation, WorkerId worker) {
  return std::ranges::count(allocation.parts, worker, &Part::worker) > 0;
}

}  // namespace

void Allocations::book(AttemptId attempt, const Allocation& allocation, std::int64_t sign) {
  for (const auto& part : allocation.parts) {
    timeline_.book_running(*allocation.shape, part, allocation.until, sign);
    if (allocation.lasts) timeline_.book_lasting(part.worker, allocation.shape->request.each, sign);
  }
  if (allocation.until == never) return;
  if (sign > 0) {
    by_end_.emplace(allocation.until, attempt);
  } else {
    by_end_.erase({allocation.until, attempt});
  }
}

void Allocations::add(AttemptId attempt, Allocation allocation) {
  remove(attempt);
  std::erase_if(allocation.parts,
                [&](const Part& part) { return timeline_.workers().find(part.worker) == nullptr; });
  book(attempt, allocation, 1);
  allocations_.emplace(attempt, std::move(allocation));
}

const Allocation* Allocations::find(AttemptId attempt) const {
  const auto found = allocations_.find(attempt);
  return found == allocations_.end() ? nullptr : &found->second;
}

void Allocations::remove(AttemptId attempt) {
  const auto node = allocations_.extract(attempt);
  if (!node) return;
  book(attempt, node.mapped(), -1);
  timeline_.shapes().release(*node.mapped().shape);
}

void Allocations::remove_parts_on(WorkerId worker) {
  for (auto& [attempt, allocation] : allocations_) {
    if (!has_part_on(allocation, worker)) continue;
    book(attempt, allocation, -1);
    std::erase_if(allocation.parts, [&](const Part& part) { return part.worker == worker; });
    book(attempt, allocation, 1);
  }
}

void Allocations::resize_worker(const WorkerChanged& event) {
  const auto book_all = [&](std::int64_t sign) {
    for (const auto& [attempt, allocation] : allocations_) {
      if (has_part_on(allocation, event.worker)) book(attempt, allocation, sign);
    }
  };
  book_all(-1);
  timeline_.resize_worker(event);
  book_all(1);
}

bool Allocations::extend_overruns(TimePoint now) {
  bool has_overrun_again = false;
  while (next_planned_end() <= now) {
    const auto attempt = by_end_.begin()->second;
    auto& allocation = existing(allocations_, attempt);
    book(attempt, allocation, -1);
    allocation.until = now + std::chrono::seconds{1};
    book(attempt, allocation, 1);
    if (allocation.has_overrun) has_overrun_again = true;
    allocation.has_overrun = true;
  }
  return has_overrun_again;
}

void Allocations::check_invariants() const {
  std::size_t ending = 0;
  for (const auto& [attempt, allocation] : allocations_) {
    for (const auto& part : allocation.parts)
      ROTA_ASSERT(timeline_.workers().at(part.worker).running.contains(allocation.shape));
    if (allocation.until != never) ++ending;
  }
  ROTA_ASSERT(ending == by_end_.size());
  for (const auto& [until, attempt] : by_end_)
    ROTA_ASSERT(existing(allocations_, attempt).until == until);
}

}  // namespace rota::policy
