#include "core/queue/dealing.hpp"

#include <algorithm>
#include <vector>

namespace rota::queue {
namespace {

using namespace std::chrono_literals;

/// A stock lasts this long, and is renewed at half: time enough for the commits on both sides.
constexpr Duration stock_span = 300ms;
constexpr std::int64_t least_depth = 2;
constexpr std::int64_t most_depth = 512;
/// Beyond a child's slots.
constexpr std::int64_t most_in_stock = 16'384;

std::int64_t load_of(const Taker& taker) { return taker.running + taker.waiting + taker.give; }

void recall_for_the_idle(std::span<Taker> takers, std::int64_t depth) {
  std::int64_t wanted = 0;
  std::vector<Taker*> donors;
  for (auto& taker : takers) {
    if (taker.overdue > 0) donors.push_back(&taker);
    if (taker.listens && taker.waiting == 0)
      wanted += std::max<std::int64_t>(taker.level - load_of(taker), 0);
  }
  if (depth > least_depth) wanted *= depth;
  for (const auto& taker : takers) wanted -= taker.returning;
  std::ranges::stable_sort(donors, std::greater{}, &Taker::overdue);
  for (auto* donor : donors) {
    donor->recall = std::clamp<std::int64_t>(wanted, 0, donor->overdue / (donor->moving ? 2 : 1));
    wanted -= donor->recall;
  }
}

}  // namespace

std::int64_t depth_for(Duration ran) {
  return ran <= Duration{} ? least_depth : std::clamp(stock_span / ran, least_depth, most_depth);
}

void deal(std::span<Taker> takers, std::int64_t available, std::int64_t depth) {
  auto all_tasks = static_cast<double>(available);
  double all_slots = 0;
  for (const auto& taker : takers) {
    all_tasks += static_cast<double>(load_of(taker));
    all_slots += static_cast<double>(taker.slots);
  }
  const auto fair_share = [&](const Taker& taker) {
    return static_cast<std::int64_t>(
        (all_tasks * static_cast<double>(taker.slots) + all_slots - 1) / std::max(all_slots, 1.0));
  };
  const auto fill = [&](auto target) {
    for (auto& taker : takers) {
      if (!taker.listens) continue;
      const auto more = std::clamp<std::int64_t>(target(taker) - load_of(taker), 0, available);
      taker.give += more;
      available -= more;
    }
  };
  // First what can start now, evenly and then wherever there is room; only then the stocks.
  fill([&](const Taker& taker) { return std::min(taker.level, fair_share(taker)); });
  fill([](const Taker& taker) { return taker.level; });
  fill([&](const Taker& taker) -> std::int64_t {
    const auto stock = std::min(taker.slots * (depth - 1), most_in_stock);
    const auto full = std::min(taker.slots + stock, fair_share(taker));
    const bool is_low = 2 * (taker.running + taker.waiting) <= 2 * taker.slots + stock;
    return is_low && !taker.crowded ? full : 0;
  });
  if (available == 0) recall_for_the_idle(takers, depth);
}

}  // namespace rota::queue
