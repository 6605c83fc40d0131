#include "core/resource/pool.hpp"

namespace rota::resource {

void Pool::refresh() {
  constexpr std::size_t most_known_requests = 4096;
  if (known_feasible_.size() > most_known_requests) known_feasible_.clear();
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

bool Pool::could_hold(const Worker& worker, const Request& request) const {
  const auto& info = worker.info;
  return worker.is_open && request.suits(workers_.allocatable(info.capacity)) &&
         request.rules->admits(info.labels, info.taints);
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
