#include "core/resource/attempts.hpp"

#include "tests/unit/resource/fixture.hpp"

namespace rota::resource {
namespace {

class ResourceAttempts : public ResourceParts {
 protected:
  ResourceAttempts() {
    add_worker(w1, cpus(2));
    add_worker(w2, cpus(2));
  }
  const Allocation* exit(WorkerId worker, const Result& result = {}) {
    return attempts.on_exit(worker, {.attempt = id, .result = result}, now);
  }

  AttemptId id{1};
};

TEST_F(ResourceAttempts, RoomIsFreeAtTheExitButTheAttemptIsKeptUntilItIsRecorded) {
  start(attempt_on(1, {w1}));
  EXPECT_EQ(orders(w1).launches.size(), 1U);
  EXPECT_EQ(free_cpus(w1), 1);
  EXPECT_NE(exit(w1), nullptr);
  EXPECT_EQ(exit(w1), nullptr);
  EXPECT_EQ(free_cpus(w1), 2);
  EXPECT_EQ(take_progress().ended.size(), 1U);
  EXPECT_EQ(attempts.unrecorded(), 1U);
  attempts.on_verdicts({.recorded = {id}}, now);
  EXPECT_THAT(orders(w1).recorded, ElementsAre(id));
  EXPECT_EQ(allocations.find(id), nullptr);
}

TEST_F(ResourceAttempts, ATaskThatMayNotRunTwiceIsLaunchedOnlyWithItsPermit) {
  start(attempt_on(1, {w1}), {.requeue = false});
  auto& stopped = start(attempt_on(2, {w1}), {.requeue = false});
  EXPECT_THAT(orders(w1).launches, IsEmpty());
  attempts.stop(stopped, now);
  attempts.on_verdicts({.permitted = {id, AttemptId{2}}}, now);
  ASSERT_EQ(orders(w1).launches.size(), 1U);
  EXPECT_EQ(orders(w1).launches[0].attempt.id, id);
  EXPECT_EQ(take_progress().ended.at(0).result.outcome, Outcome::unstarted);
}

TEST_F(ResourceAttempts, AFailedRankStopsTheOthersAndTheRoomIsHeldUntilAllHaveEnded) {
  start(attempt_on(1, {w1, w2}));
  exit(w2, {.exit_code = 1});
  EXPECT_THAT(orders(w1).stops, ElementsAre(id));
  EXPECT_THAT(orders(w2).stops, IsEmpty());
  EXPECT_EQ(free_cpus(w2), 1);
  EXPECT_EQ(attempts.answer({.attempt_ref = {id}}).other_ranks, CheckAttempt::OtherRanks::failed);
  exit(w1, {.outcome = Outcome::stopped, .end = now});
  EXPECT_EQ(free_cpus(w2), 2);
  EXPECT_EQ(take_progress().ended.at(0).failed_on, w2);
}

TEST_F(ResourceAttempts, AChildGoesOnWithoutAnyPartButTheLast) {
  auto child = attempt_on(1, {w1, w2});
  child.lease = LeaseKind::fixed;
  const auto& allocation = start(child);
  exit(w2, {.outcome = Outcome::stopped});
  EXPECT_EQ(allocation.attempt.parts.size(), 1U);
  EXPECT_THAT(orders(w1).stops, IsEmpty());
  EXPECT_THAT(orders(w2).recorded, ElementsAre(id));
}

TEST_F(ResourceAttempts, AnAttemptThatHasVacatedHoldsNothingButItsOutputsCount) {
  start(attempt_on(1, {w1}));
  attempts.on_vacated(w1, id, now);
  EXPECT_EQ(free_cpus(w1), 2);
  EXPECT_TRUE(attempts.answer({.attempt_ref = {id}}).holds);
  attempts.on_verdicts({.discarded = {id}}, now);
  EXPECT_FALSE(attempts.answer({.attempt_ref = {id}}).holds);
  exit(w1);
  EXPECT_EQ(take_events<Freed>(news).size(), 1U);
}

TEST_F(ResourceAttempts, AnOfferThatCrossesAStartLeavesThatTaskOut) {
  start(attempt_on(1, {w1}));
  offer();
  EXPECT_EQ(ready.find(the_job)->tasks(), TaskSet(0, 10) - TaskSet::of(1));
}

TEST_F(ResourceAttempts, AFailureUnderFailFastWithdrawsTheRestOfItsJobAtOnce) {
  offer();
  start(attempt_on(1, {w1})).fails_job = true;
  exit(w1, {.exit_code = 1});
  EXPECT_TRUE(ready.find(the_job)->tasks().empty());
}

TEST_F(ResourceAttempts, ARestoredAttemptWhoseWorkerIsUnknownIsLost) {
  attempts.restore(attempt_on(1, {w3}), now);
  EXPECT_EQ(take_progress().ended.at(0).result.outcome, Outcome::lost);
}

}  // namespace
}  // namespace rota::resource
