#include "core/worker/local_ids.hpp"

#include "core/model/assert.hpp"

namespace rota::worker {

bool LocalIds::make_local(WorkerId slice, ToKeeper& order) {
  if (std::holds_alternative<Recall>(order.order)) return true;
  const Owner owner{slice, order.attempt};
  if (const auto* spawn = std::get_if<Spawn>(&order.order)) {
    order.attempt = AttemptId{of_a_slice | ++last_};
    owners_.emplace(order.attempt, owner);
    locals_[owner] = order.attempt;
    if (spawn->successor) queued_[slice].insert(order.attempt);
    return true;
  }
  const auto found = locals_.find(owner);
  if (found == locals_.end()) return false;
  order.attempt = found->second;
  return true;
}

std::optional<WorkerId> LocalIds::restore(FromKeeper& event) {
  const auto local = event.attempt;
  const auto found = owners_.find(local);
  if (found == owners_.end()) return std::nullopt;
  const auto [slice, attempt] = found->second;
  event.attempt = attempt;
  if (event.successor) {
    queued_[slice].erase(*event.successor);
    event.successor = existing(owners_, *event.successor).second;
  }
  if (std::holds_alternative<Result>(event.event)) forget(local);
  return slice;
}

void LocalIds::on_recalled(WorkerId slice) {
  const auto node = queued_.extract(slice);
  if (!node) return;
  for (const auto local : node.mapped()) forget(local);
}

void LocalIds::forget(AttemptId local) { locals_.erase(owners_.extract(local).mapped()); }

}  // namespace rota::worker
