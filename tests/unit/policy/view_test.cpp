#include "tests/unit/policy/fixture.hpp"

namespace rota::policy::test {
namespace {

using PolicyView = ViewFixture;

TEST_F(PolicyView, ARunningTaskKeepsItsRoomWhenItsWorkerIsResized) {
  add_workers({2_cpus});
  run(1, request_for(1_cpus), w1);
  view.on_event(joined(w1, 8_cpus));
  EXPECT_EQ(workers.at(w1).resources.free().cpus_milli, 7_cpus);
}

TEST_F(PolicyView, AWorkerThatGoesTakesItsReservationsAndItsPartsOfTasks) {
  add_workers({2_cpus, 2_cpus});
  run(1, request_for(2_cpus), w1);
  auto& job = offer(2, request_for(2_cpus));
  backlog.reservations().reserve_next(job, slot_on(w1, TimePoint{1h}));
  view.on_event(WorkerGone{w1});
  EXPECT_FALSE(job.reservation);
  EXPECT_THAT(not_null(view.allocations().find(AttemptId{1})).parts, IsEmpty());
}

TEST_F(PolicyView, ADiskThatReopensDropsTheReservationsThatWereMadeWithoutIt) {
  add_workers({2_cpus, 2_cpus});
  auto& job = offer(1, request_for(2_cpus));
  backlog.reservations().reserve_next(job, slot_on(w2, TimePoint{1h}));
  view.on_event(DiskCrowded{.worker = w1, .is_crowded = true});
  EXPECT_TRUE(job.reservation);
  view.on_event(DiskCrowded{.worker = w1, .is_crowded = false});
  EXPECT_FALSE(job.reservation);
}

TEST_F(PolicyView, OnlyASecondOverrunDropsTheReservations) {
  add_workers({1_cpus});
  run(1, request_for(1_cpus, 10s), w1);
  auto& job = offer(2, request_for(1_cpus));
  backlog.reservations().reserve_next(job, slot_on(w1, TimePoint{10s}));
  view.begin_pass(TimePoint{10s});
  EXPECT_TRUE(job.reservation);
  EXPECT_EQ(view.end_pass(), TimePoint{11s});
  view.begin_pass(TimePoint{11s});
  EXPECT_FALSE(job.reservation);
}

TEST_F(PolicyView, RoomIsKeptForADependantUntilTheQueueHasReviewedTheEnd) {
  add_workers({1_cpus});
  run(1, request_for(1_cpus), w1);
  auto& later = *offer(3, request_for(1_cpus)).shape;
  view.on_dependencies({.links = {{.prerequisite = JobId{1}, .dependant = JobId{2}}}});
  finish(1);
  EXPECT_FALSE(matcher.has_room_now(later));
  view.check_invariants();
  EXPECT_TRUE(view.on_dependencies({.reviewed = {AttemptId{1}}}));
  EXPECT_TRUE(matcher.has_room_now(later));
}

TEST(PolicyPrerequisites, AnEndThatIsReportedTwiceLeavesNothingExpectedOnceItIsReviewed) {
  Timeline timeline;
  const Allocations allocations{timeline};
  Prerequisites prerequisites;
  prerequisites.on_news({.links = {{.prerequisite = JobId{1}, .dependant = JobId{2}}}},
                        allocations);
  EXPECT_TRUE(prerequisites.keep_room(AttemptId{1}, JobId{1}, nullptr, {}));
  EXPECT_TRUE(prerequisites.keep_room(AttemptId{1}, JobId{1}, nullptr, {}));
  prerequisites.on_news({.reviewed = {AttemptId{1}}}, allocations);
  EXPECT_EQ(prerequisites.foremost_expected(), nullptr);
}

TEST_F(PolicyView, AShortTaskGetsItsWorkerSuccessorsUntilAJobOvertakesThem) {
  add_workers({2_cpus});
  const auto request = request_for(1_cpus);
  run(101, request, w1);
  run(102, request, w1);
  auto& job = offer(1, request, 20);
  view.on_event(Freed{.attempt = AttemptId{101}, .ran = 10ms});
  ProposalBuilder builder;
  view.successors().update(Succession::any_worker, builder);
  const auto queued = builder.take().placements;
  ASSERT_EQ(queued.size(), 5U) << "five such tasks last for 50 ms";
  EXPECT_EQ(job.tasks(), 20U) << "they still count as waiting";
  view.check_invariants();

  offer(2, request, 1, 5);
  view.successors().update(Succession::any_worker, builder);
  EXPECT_THAT(builder.take().recalls, ElementsAre(w1));
  for (const auto& task : queued)
    view.on_event(Refused{.attempt = task.attempt, .still_ready = true});
  EXPECT_EQ(job.ready, TaskSet(0, 20));
}

TEST_F(PolicyView, TheCheckOfItsInvariantsFindsPartsThatDisagree) {
  add_workers({2_cpus});
  auto& job = offer(1, request_for(1_cpus));
  const auto dies_after = [&](const std::function<void()>& damage, const char* file) {
    const auto damage_and_check = [&] {
      damage();
      view.check_invariants();
    };
    EXPECT_DEATH(damage_and_check(), file);
  };
  dies_after([&] { ++job.queued; }, "successors.cpp");
  dies_after([&] { job.ready = {}; }, "backlog.cpp");
  dies_after([&] { ShapeTable::acquire(*job.shape); }, "view.cpp");
  dies_after([&] { timeline.book_running(*job.shape, {.worker = w1}, never, 1); }, "view.cpp");
}

}  // namespace
}  // namespace rota::policy::test
