#include "core/queue/dealing.hpp"

#include "core/model/resources.hpp"
#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

using namespace std::chrono_literals;

/// What each is given, or less what it is to give back.
std::vector<std::int64_t> dealt(std::vector<queue::Taker> takers, std::int64_t available,
                                Duration ran = {}) {
  queue::deal(takers, available, queue::depth_for(ran));
  std::vector<std::int64_t> changes;
  changes.reserve(takers.size());
  for (const auto& taker : takers) changes.push_back(taker.give - taker.recall);
  return changes;
}

TEST(Dealing, FewTasksAreSharedInProportionToTheSlots) {
  EXPECT_THAT(dealt({{4, 4}, {4, 4}}, 4), ElementsAre(2, 2));
  EXPECT_THAT(dealt({{2, 2}, {6, 6}}, 12), ElementsAre(3, 9));
}

TEST(Dealing, AChildKeepsOneLongTaskInStockForEachSlotAndManyShortOnes) {
  EXPECT_THAT(dealt({{4, 4}, {1, 1}}, 1'000'000, 1h), ElementsAre(8, 2));
  EXPECT_THAT(dealt({{4, 4}, {1, 1}}, 1'000'000, 3ms), ElementsAre(400, 100));
}

TEST(Dealing, AStockIsRenewedOnlyAtHalf) {
  EXPECT_THAT(dealt({{1, 1, 1, 60}, {1, 1, 1, 40}}, 1'000'000, 3ms), ElementsAre(0, 59));
}

TEST(Dealing, RoomIsFilledBeforeAnyStock) {
  EXPECT_THAT(dealt({{4, 4, 4}, {4, 4, 1}}, 3), ElementsAre(0, 3));
}

TEST(Dealing, AChildThatIsIdleGetsWhatWaitsInOneThatIsBusy) {
  const queue::Taker busy{.slots = 4, .waiting = 6, .overdue = 6};
  EXPECT_THAT(dealt({busy, {4, 4, 2}}, 0), ElementsAre(-2, 0));
  EXPECT_THAT(dealt({busy, {4, 4, 4}}, 0), ElementsAre(0, 0));
  EXPECT_THAT(dealt({busy, busy}, 0), ElementsAre(0, 0));
  EXPECT_THAT(dealt({{.slots = 4, .crowded = true}, {4, 4, 4}}, 2), ElementsAre(0, 0));
}

TEST(Dealing, OneThatIsOnlySlowerKeepsHalf) {
  EXPECT_THAT(dealt({{.slots = 1, .waiting = 80, .overdue = 80, .moving = true}, {1, 1}}, 0, 1ms),
              ElementsAre(-40, 0));
}

TEST(Dealing, SlotsAreBoundByTheScarcestResource) {
  const Request child{{8 * whole, 100, 2 * whole}, 3};
  EXPECT_EQ(child.slots_for({{whole}}), 24);
  EXPECT_EQ(child.slots_for({{whole, 30}}), 9);
  EXPECT_EQ(child.slots_for({{whole, 0, whole / 2}, 2}), 6);
  EXPECT_EQ(child.slots_for({{whole, 101}}), 0);
}

}  // namespace
}  // namespace rota::test
