#include "core/resource/room_plan.hpp"

#include <algorithm>

namespace rota::resource {
namespace {

bool admits(const Worker& worker, const Request& request) {
  return request.rules->admits(worker.info.labels, worker.info.taints);
}

/// Returns the largest part of any resource of `need` that is not free.
double shortfall(const Resources& need, const Resources& free) {
  const auto all = Amounts::of(need);
  const auto missing = Amounts::of(without(need, free));
  double largest = 0;
  for (const auto kind : amount_kinds) {
    if (all.*kind > 0)
      largest =
          std::max(largest, static_cast<double>(missing.*kind) / static_cast<double>(all.*kind));
  }
  return largest;
}

}  // namespace

RoomPlan::RoomPlan(const Workers& workers, const Allocations& allocations, const Pool& pool)
    : allocations_(&allocations) {
  if (pool.free().cpus_milli == 0) return;
  for (const auto& [name, id] : workers.by_name()) {
    const auto& free = allocations.room_on(id).free();
    if (free.cpus_milli > 0 && workers.at(id).is_open)
      spaces_.push_back({.worker = &workers.at(id), .free = free, .left = free, .usable = free});
  }
}

bool RoomPlan::take(const Request& request) {
  while (first_with_room_ < spaces_.size() && spaces_[first_with_room_].left.cpus_milli == 0)
    ++first_with_room_;
  std::vector<Space*> chosen;
  for (auto nth = first_with_room_; nth < spaces_.size() && chosen.size() < request.nodes; ++nth) {
    auto& space = spaces_[nth];
    if (space.left.covers(request.each) && admits(*space.worker, request)) chosen.push_back(&space);
  }
  if (chosen.size() < request.nodes) return false;
  for (auto* space : chosen) space->left.add(request.each, -1);
  return true;
}

// The parent's own jobs and its fixed children do not yield, and may never end.
Resources& RoomPlan::reclaimable_on(Space& space) const {
  if (space.reclaimable) return *space.reclaimable;
  auto& room = space.reclaimable.emplace(space.free);
  for (const auto id : allocations_->attempts_on(space.worker->info.id)) {
    const auto& allocation = allocations_->at(id);
    if (allocation.is_booked && allocation.attempt.lease == LeaseKind::elastic)
      room.add(allocation.attempt.request.each, 1);
  }
  return room;
}

std::optional<std::size_t> RoomPlan::gather(const Request& request) {
  std::vector<Space*> useful;
  for (auto& space : spaces_) {
    if (space.left.cpus_milli > 0 && admits(*space.worker, request) &&
        reclaimable_on(space).covers(request.each))
      useful.push_back(&space);
  }
  if (useful.empty()) return std::nullopt;
  std::ranges::stable_sort(
      useful, {}, [&](const Space* space) { return shortfall(request.each, space->left); });
  useful.resize(std::min<std::size_t>(useful.size(), request.nodes));
  auto& gathering = gatherings_.emplace_back();
  for (auto* space : useful) {
    const auto kept = least_of(space->left, request.each);
    space->left.add(kept, -1);
    space->usable.add(kept, -1);
    reclaimable_on(*space).add(request.each, -1);
    gathering.workers.push_back(space->worker->info.name);
    gathering.idle_cpus += kept.cpus_milli;
    gathering_spaces_.insert(static_cast<std::size_t>(space - spaces_.data()));
  }
  return gatherings_.size() - 1;
}

Request RoomPlan::restrict(const Request& request, std::optional<std::size_t> gathering) const {
  Selector names{.label = "name"};
  if (gathering) {
    if (gatherings_[*gathering].workers.size() == request.nodes)
      names.values = gatherings_[*gathering].workers;
  } else {
    names.negated = true;
    for (const auto nth : gathering_spaces_) {
      const auto* space = &spaces_[nth];
      if (space->free.covers(request.each) && !space->usable.covers(request.each))
        names.values.push_back(space->worker->info.name);
    }
  }
  if (names.values.empty()) return request;
  auto restricted = request;
  auto rules = *request.rules;
  rules.require.push_back(std::move(names));
  restricted.rules = SharedRules{std::move(rules)};
  return restricted;
}

}  // namespace rota::resource
