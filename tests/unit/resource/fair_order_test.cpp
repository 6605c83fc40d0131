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

/// Returns the order on one worker of 16 CPUs, of which so many are free.
std::vector<Turn> order_for(const std::vector<Claimant>& children, std::int64_t free) {
  const auto take = [&](const Turn& turn) {
    const auto cpus = children[turn.claimant].groups[turn.group].size.cpus_milli / whole;
    if (cpus > free) return false;
    free -= cpus;
    return true;
  };
  const auto gather = [&](const Turn&) {
    return std::exchange(free, 0) > 0 ? std::optional<std::size_t>{0} : std::nullopt;
  };
  return fair_order(children, {take, gather}, some_cpus(16));
}

/// Returns how many tasks each child gets of those that are free, out of 16.
std::vector<std::int64_t> divide(const std::vector<Claimant>& children, std::int64_t free) {
  std::vector<std::int64_t> given(children.size());
  for (const auto& turn : order_for(children, free)) {
    if (turn.kind == Turn::Kind::has_room) given[turn.claimant] += turn.count;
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

/// Returns a child with a share of 8, whose first task needs 4 CPUs and whose others need 1.
Claimant child_with_a_large_task(std::int64_t held) {
  auto child = busy_child(8, held);
  child.groups.insert(child.groups.begin(), {.size = some_cpus(4), .count = 1, .request = 1});
  return child;
}

TEST(FairOrder, SmallTasksFillAShareThatTheFirstTaskDoesNotFit) {
  EXPECT_THAT(divide({child_with_a_large_task(6), busy_child(0, 1)}, 2), ElementsAre(2, 0));
}

TEST(FairOrder, RoomGathersForAFavouredTask) {
  auto child = child_with_a_large_task(6);
  child.is_favoured = true;
  EXPECT_THAT(divide({child, busy_child(8, 0)}, 3), ElementsAre(0, 0));
  EXPECT_THAT(divide({child, busy_child(8, 0)}, 5), ElementsAre(1, 1));
}

TEST(FairOrder, RoomGathersForAChildThatHasOnlyLargeTasks) {
  auto child = child_with_a_large_task(0);
  child.groups.pop_back();
  EXPECT_THAT(divide({child, busy_child(0, 1)}, 3), ElementsAre(0, 0));
}

}  // namespace
}  // namespace rota::resource
