#include "core/resource/pool.hpp"

namespace rota::resource {

void Pool::refresh() {
  constexpr std::size_t most_known_requests = 4096;
  std::map<WorkerId, Resources> lasting;
  for (const auto& [child, leases] : allocations_.leases()) {
    // All the leases of a child are of one kind.
    const auto& allocation = allocations_.at(*leases.rbegin());
    const auto& attempt = allocation.attempt;
    if (attempt.lease != LeaseKind::fixed || !allocation.is_booked ||
        attempt.request.limit != endless)
      continue;
    for (const auto& part : attempt.parts) lasting[part.worker].add(attempt.request.each, 1);
  }
  if (known_feasible_.size() > most_known_requests || lasting != lasting_) known_feasible_.clear();
  lasting_ = std::move(lasting);
  if (std::exchange(revision_, workers_.revision()) == workers_.revision()) return;
  capacity_ = {};
  closed_.clear();
  known_feasible_.clear();
  for (const auto& [id, worker] : workers_.by_id()) {
    if (worker.is_open) {
      capacity_.add(Amounts::of(workers_.allocatable(worker.info.capacity)));
    } else {
      closed_.push_back(id);
    }
  }
}

Amounts Pool::free() const {
  auto free = capacity_;
  free.add(allocations_.booked(), -1);
  for (const auto id : closed_) free.add(Amounts::of(allocations_.room_on(id).allocated()));
  for (const auto kind : amount_kinds) free.*kind = std::max<std::int64_t>(free.*kind, 0);
  return free;
}

Amounts Pool::lasting() const {
  Amounts sum;
  for (const auto& [id, held] : lasting_) {
    if (const auto* worker = workers_.find(id); worker != nullptr && worker->is_open)
      sum.add(Amounts::of(held));
  }
  return sum;
}

bool Pool::could_hold(const Worker& worker, const Request& request) const {
  const auto& info = worker.info;
  auto room = workers_.allocatable(info.capacity);
  if (const auto held = lasting_.find(info.id); held != lasting_.end())
    room = without(room, held->second);
  return worker.is_open && request.suits(room) && request.rules->admits(info.labels, info.taints);
}

bool Pool::is_feasible(const Request& request) {
  const auto [known, is_new] = known_feasible_.try_emplace(request, false);
  if (!is_new) return known->second;
  std::uint32_t able = 0;
  for (const auto& [id, worker] : workers_.by_id()) {
    if (could_hold(worker, request) && ++able == request.nodes) break;
  }
  return known->second = able == request.nodes;
}

}  // namespace rota::resource
