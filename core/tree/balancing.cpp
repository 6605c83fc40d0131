#include "core/tree/balancing.hpp"

#include <algorithm>
#include <vector>

namespace rota::tree {
namespace {

/// A stock lasts this long and is renewed at half, which leaves time for the commits on both sides.
constexpr Duration stock_span = std::chrono::milliseconds{300};
/// Each further level through which the tasks pass adds this much.
constexpr Duration stock_span_for_a_level = std::chrono::milliseconds{150};
/// A shorter task gets no larger stock.
constexpr Duration shortest_run_time = stock_span / 512;
/// A child gets at most this many tasks beyond its slots.
constexpr std::int64_t most_in_stock = 16'384;

std::int64_t tasks_in(const ChildLoad& child) { return child.running + child.waiting + child.give; }

void recall_for_idle_children(std::span<ChildLoad> children, std::int64_t per_slot) {
  std::int64_t wanted = 0;
  std::vector<ChildLoad*> donors;
  for (auto& child : children) {
    if (child.overdue > 0) donors.push_back(&child);
    if (child.is_reachable && child.waiting == 0)
      wanted += std::max<std::int64_t>(child.room - tasks_in(child), 0);
  }
  if (per_slot > least_tasks_per_slot) wanted *= per_slot;
  for (const auto& child : children) wanted -= child.returning;
  std::ranges::stable_sort(donors, std::greater{}, &ChildLoad::overdue);
  for (auto* donor : donors) {
    // A child that still starts tasks is only slower, so it keeps half.
    const auto most = donor->has_just_started_one ? donor->overdue / 2 : donor->overdue;
    donor->recall = std::clamp<std::int64_t>(wanted, 0, most);
    wanted -= donor->recall;
  }
}

}  // namespace

std::int64_t tasks_per_slot(Duration run_time, std::int64_t levels) {
  if (run_time <= Duration{}) return least_tasks_per_slot;
  const auto span = stock_span + (levels - 1) * stock_span_for_a_level;
  return std::max(span / std::max(run_time, shortest_run_time), least_tasks_per_slot);
}

void balance(std::span<ChildLoad> children, std::int64_t available, std::int64_t per_slot) {
  auto all_tasks = static_cast<double>(available);
  double all_slots = 0;
  for (const auto& child : children) {
    all_tasks += static_cast<double>(tasks_in(child));
    all_slots += static_cast<double>(child.slots);
  }
  const auto fair_share = [&](const ChildLoad& child) {
    return static_cast<std::int64_t>(
        (all_tasks * static_cast<double>(child.slots) + all_slots - 1) / std::max(all_slots, 1.0));
  };
  const auto fill_up_to = [&](auto target) {
    for (auto& child : children) {
      if (!child.is_reachable) continue;
      const auto more = std::clamp<std::int64_t>(target(child) - tasks_in(child), 0, available);
      child.give += more;
      available -= more;
    }
  };
  // Tasks that can start now go first, evenly and then wherever there is room. Stocks come last.
  fill_up_to([&](const ChildLoad& child) { return std::min(child.room, fair_share(child)); });
  fill_up_to([](const ChildLoad& child) { return child.room; });
  fill_up_to([&](const ChildLoad& child) -> std::int64_t {
    const auto stock = std::min(child.slots * (per_slot - 1), most_in_stock);
    const auto full = std::min(child.slots + stock, fair_share(child));
    const bool is_low = 2 * (child.running + child.waiting) <= 2 * child.slots + stock;
    return is_low && !child.is_crowded ? full : 0;
  });
  if (available == 0) recall_for_idle_children(children, per_slot);
}

}  // namespace rota::tree
