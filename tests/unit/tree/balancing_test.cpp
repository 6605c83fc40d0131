#include "core/tree/balancing.hpp"

#include "core/model/resources.hpp"
#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

using namespace std::chrono_literals;

/// Returns how many tasks each child is given. A negative number is how many it must give back.
std::vector<std::int64_t> balanced(std::vector<tree::ChildLoad> children, std::int64_t available,
                                   Duration run_time = {}) {
  tree::balance(children, available, tree::tasks_per_slot(run_time));
  std::vector<std::int64_t> changes;
  changes.reserve(children.size());
  for (const auto& child : children) changes.push_back(child.give - child.recall);
  return changes;
}

/// Describes a child that has no other work.
tree::ChildLoad with_slots(std::int64_t slots, std::int64_t running = 0, std::int64_t waiting = 0) {
  return {.slots = slots, .room = slots, .running = running, .waiting = waiting};
}

TEST(Balancing, FewTasksAreSharedInProportionToTheSlots) {
  EXPECT_THAT(balanced({with_slots(4), with_slots(4)}, 4), ElementsAre(2, 2));
  EXPECT_THAT(balanced({with_slots(2), with_slots(6)}, 12), ElementsAre(3, 9));
}

TEST(Balancing, AChildKeepsOneLongTaskInStockForEachSlotAndManyShortOnes) {
  EXPECT_THAT(balanced({with_slots(4), with_slots(1)}, 1'000'000, 1h), ElementsAre(8, 2));
  EXPECT_THAT(balanced({with_slots(4), with_slots(1)}, 1'000'000, 3ms), ElementsAre(400, 100));
}

TEST(Balancing, AStockIsRenewedOnlyWhenHalfOfItHasGone) {
  EXPECT_THAT(balanced({with_slots(1, 1, 60), with_slots(1, 1, 40)}, 1'000'000, 3ms),
              ElementsAre(0, 59));
}

TEST(Balancing, RoomIsFilledBeforeAnyStock) {
  EXPECT_THAT(balanced({with_slots(4, 4), with_slots(4, 1)}, 3), ElementsAre(0, 3));
}

TEST(Balancing, AChildThatIsIdleGetsWhatWaitsInOneThatIsBusy) {
  const tree::ChildLoad busy{.slots = 4, .waiting = 6, .overdue = 6};
  const tree::ChildLoad crowded{.slots = 4, .is_crowded = true};
  EXPECT_THAT(balanced({busy, with_slots(4, 2)}, 0), ElementsAre(-2, 0));
  EXPECT_THAT(balanced({busy, with_slots(4, 4)}, 0), ElementsAre(0, 0));
  EXPECT_THAT(balanced({busy, busy}, 0), ElementsAre(0, 0));
  EXPECT_THAT(balanced({crowded, with_slots(4, 4)}, 2), ElementsAre(0, 0));
}

TEST(Balancing, AChildThatIsOnlySlowerKeepsHalf) {
  const tree::ChildLoad slow{
      .slots = 1, .waiting = 80, .overdue = 80, .has_just_started_one = true};
  EXPECT_THAT(balanced({slow, with_slots(1)}, 0, 1ms), ElementsAre(-40, 0));
}

TEST(Balancing, SlotsAreBoundByTheScarcestResource) {
  const Request child{.each = {.cpus_milli = 8 * whole, .mem_bytes = 100, .gpus_milli = 2 * whole},
                      .nodes = 3};
  EXPECT_EQ(child.slots_for({.each = {whole}}), 24);
  EXPECT_EQ(child.slots_for({.each = {.cpus_milli = whole, .mem_bytes = 30}}), 9);
  EXPECT_EQ(child.slots_for({.each = {.cpus_milli = whole, .gpus_milli = whole / 2}, .nodes = 2}),
            6);
  EXPECT_EQ(child.slots_for({.each = {.cpus_milli = whole, .mem_bytes = 101}}), 0);
}

}  // namespace
}  // namespace rota::test
