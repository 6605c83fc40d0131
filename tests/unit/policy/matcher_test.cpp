#include "tests/unit/policy/fixture.hpp"

namespace rota::policy::test {
namespace {

using PolicyMatcher = ViewFixture;

TEST_F(PolicyMatcher, FindsTheEarliestSlotAndThenTheRoomThatAnEndHasFreed) {
  add_workers({2_cpus, 2_cpus, 1_cpus});
  run(1, request_for(1_cpus, 20min), w1);
  run(2, request_for(1_cpus, 10min), w2);
  auto& shape = *offer(3, request_for(2_cpus)).shape;
  EXPECT_FALSE(matcher.has_room_now(shape));
  EXPECT_EQ(matcher.earliest(shape), slot_on(w2, TimePoint{10min}));
  finish(1);
  EXPECT_EQ(matcher.fit_now(shape), slot_on(w1));
}

TEST_F(PolicyMatcher, OnlyATaskThatEndsInTimeFitsBeforeAReservation) {
  add_workers({2_cpus});
  backlog.reservations().reserve_next(offer(1, request_for(2_cpus)), slot_on(w1, TimePoint{10min}));
  EXPECT_TRUE(matcher.has_room_now(*offer(2, request_for(1_cpus, 10min)).shape));
  EXPECT_FALSE(matcher.has_room_now(*offer(3, request_for(1_cpus, 11min)).shape));
}

TEST_F(PolicyMatcher, ATaskWithoutALimitLeavesAWideJobNoSlotUntilItEnds) {
  add_workers({2_cpus});
  run(1, request_for(1_cpus, endless), w1);
  auto& shape = *offer(2, request_for(2_cpus)).shape;
  EXPECT_TRUE(matcher.has_no_slot(shape));
  EXPECT_FALSE(matcher.earliest(shape));
  finish(1);
  EXPECT_FALSE(matcher.has_no_slot(shape));
}

TEST_F(PolicyMatcher, CountsTheTasksThatShareAFutureSlot) {
  add_workers({7_cpus});
  const auto& shape = *offer(1, request_for(2_cpus), 10).shape;
  EXPECT_EQ(matcher.tasks_for(shape, slot_on(w1, TimePoint{1h}), 10), 3U);
  EXPECT_EQ(matcher.tasks_for(shape, slot_on(w1, TimePoint{1h}), 2), 2U);
}

TEST_F(PolicyMatcher, ASlotNeedsAnotherLargeEnoughWorkerForEachNode) {
  add_workers({2_cpus, 2_cpus, 1_cpus});
  auto request = request_for(2_cpus);
  request.nodes = 2;
  const auto& shape = *offer(1, request).shape;
  const auto is_possible_with = [&](WorkerId second) {
    auto slot = slot_on(w1);
    slot.workers.emplace_back(second);
    return matcher.is_possible(shape, slot);
  };
  EXPECT_TRUE(is_possible_with(w2));
  EXPECT_FALSE(is_possible_with(w1));
  EXPECT_FALSE(is_possible_with(w3));
  EXPECT_FALSE(is_possible_with(WorkerId{99}));
  EXPECT_FALSE(matcher.is_possible(shape, slot_on(w1)));
}

}  // namespace
}  // namespace rota::policy::test
