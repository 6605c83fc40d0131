#include "core/resource/fair_order.hpp"

#include <gmock/gmock.h>

namespace rota::resource {
namespace {

using testing::ElementsAre;

Amounts some_cpus(std::int64_t count) { return {.cpus_milli = count * whole}; }

/// Returns a child that has a hundred waiting tasks of one CPU.
Claimant busy_child(std::int64_t share, std::int64_t held, std::int64_t weight = 1) {
  return {.terms = {.share = some_cpus(share), .weight_milli = weight * whole},
          .held = some_cpus(held),
          .groups = {{.size = some_cpus(1), .count = 100}}};
}

/// Returns how many CPUs each child gets of those that are free, out of 16.
std::vector<std::int64_t> divide(const std::vector<Claimant>& children, std::int64_t free) {
  std::vector<std::int64_t> given(children.size());
  for (const auto& turn : fair_order(children, some_cpus(free), some_cpus(16))) {
    const auto count = std::min(turn.count, free);
    given[turn.claimant] += count;
    free -= count;
  }
  return given;
}

TEST(FairOrder, AShareGoesBeforeAnyBorrowing) {
  EXPECT_THAT(divide({busy_child(2, 2, 100), busy_child(8, 2)}, 6), ElementsAre(0, 6));
}

TEST(FairOrder, TheChildWithTheLeastOfItsShareLeads) {
  EXPECT_THAT(divide({busy_child(8, 4), busy_child(4, 0)}, 2), ElementsAre(0, 2));
}

TEST(FairOrder, BorrowersDivideTheRestByWeight) {
  EXPECT_THAT(divide({busy_child(4, 0, 1), busy_child(0, 0, 2)}, 16), ElementsAre(8, 8));
}

TEST(FairOrder, NoTurnPassesALimit) {
  auto limited = busy_child(1, 1);
  limited.terms.limit.cpus_milli = 3 * whole;
  EXPECT_THAT(divide({limited, busy_child(0, 0)}, 15), ElementsAre(2, 13));
}

}  // namespace
}  // namespace rota::resource
