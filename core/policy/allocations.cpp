#include "core/policy/allocations.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace rota::policy {
namespace {

bool has_part_on(const Allocation& allocation, WorkerId worker) {
  return std::ranges::count(allocation.parts, worker, &Part::worker) > 0;
}

}  // namespace

void Allocations::book(const Allocation& allocation, std::int64_t sign) {
  for (const auto& part : allocation.parts) {
    timeline_.book_running(*allocation.shape, part, allocation.until, sign);
    if (allocation.lasts) timeline_.book_lasting(part.worker, allocation.shape->request.each, sign);
  }
}

void Allocations::plan_end(AttemptId attempt, TimePoint until) {
  if (until != never) ends_.emplace(until, attempt);
}

bool Allocations::is_stale(const End& end) const {
  const auto* allocation = find(end.second);
  return allocation == nullptr || allocation->until != end.first;
}

void Allocations::drop_stale_ends() {
  constexpr std::size_t always_few = 1024;
  if (ends_.size() > always_few + 4 * allocations_.size()) {
    ends_ = {};
    for (const auto& [attempt, allocation] : allocations_) plan_end(attempt, allocation.until);
  }
  while (!ends_.empty() && is_stale(ends_.top())) ends_.pop();
}

void Allocations::add(AttemptId attempt, Allocation allocation) {
  remove(attempt);
  std::erase_if(allocation.parts,
                [&](const Part& part) { return timeline_.workers().find(part.worker) == nullptr; });
  book(allocation, 1);
  plan_end(attempt, allocation.until);
  allocations_.emplace(attempt, std::move(allocation));
}

const Allocation* Allocations::find(AttemptId attempt) const {
  const auto found = allocations_.find(attempt);
  return found == allocations_.end() ? nullptr : &found->second;
}

void Allocations::remove(AttemptId attempt) {
  const auto node = allocations_.extract(attempt);
  if (!node) return;
  book(node.mapped(), -1);
  drop_stale_ends();
  timeline_.shapes().release(*node.mapped().shape);
}

void Allocations::remove_parts_on(WorkerId worker) {
  for (auto& [attempt, allocation] : allocations_) {
    if (!has_part_on(allocation, worker)) continue;
    book(allocation, -1);
    std::erase_if(allocation.parts, [&](const Part& part) { return part.worker == worker; });
    book(allocation, 1);
  }
}

void Allocations::resize_worker(const WorkerChanged& event) {
  const auto book_all = [&](std::int64_t sign) {
    for (const auto& [attempt, allocation] : allocations_) {
      if (has_part_on(allocation, event.worker)) book(allocation, sign);
    }
  };
  book_all(-1);
  timeline_.resize_worker(event);
  book_all(1);
}

bool Allocations::extend_overruns(TimePoint now) {
  bool has_overrun_again = false;
  while (next_planned_end() <= now) {
    const auto attempt = ends_.top().second;
    auto& allocation = existing(allocations_, attempt);
    book(allocation, -1);
    allocation.until = now + std::chrono::seconds{1};
    book(allocation, 1);
    plan_end(attempt, allocation.until);
    drop_stale_ends();
    if (allocation.has_overrun) has_overrun_again = true;
    allocation.has_overrun = true;
  }
  return has_overrun_again;
}

void Allocations::check_invariants() const {
  auto first_end = never;
  for (const auto& [attempt, allocation] : allocations_) {
    for (const auto& part : allocation.parts)
      ROTA_ASSERT(timeline_.workers().at(part.worker).running.contains(allocation.shape));
    first_end = std::min(first_end, allocation.until);
  }
  ROTA_ASSERT(first_end == next_planned_end());
  std::set<AttemptId> planned;
  for (auto ends = ends_; !ends.empty(); ends.pop()) {
    if (!is_stale(ends.top())) planned.insert(ends.top().second);
  }
  for (const auto& [attempt, allocation] : allocations_)
    ROTA_ASSERT(planned.contains(attempt) == (allocation.until != never));
}

}  // namespace rota::policy
