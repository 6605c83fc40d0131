#include "tests/unit/policy/fixture.hpp"

namespace rota::policy::test {
namespace {

using PolicyBacklog = ViewFixture;

TEST_F(PolicyBacklog, OrdersByPriorityAndLeavesOutWhatNoWorkerCouldHold) {
  add_workers({2_cpus});
  offer(1, request_for(1_cpus));
  offer(2, request_for(8_cpus));
  offer(3, request_for(1_cpus), 1, 5);
  EXPECT_THAT(order(), ElementsAre(3, 1));
  add_workers({8_cpus});
  EXPECT_THAT(order(), ElementsAre(3, 1, 2));
}

TEST_F(PolicyBacklog, AJobWithoutTasksLeavesTheOrderAtOnceAndIsErasedByTheNextPass) {
  add_workers({1_cpus});
  const auto& first = offer(1, request_for(1_cpus), 2);
  const auto& second = offer(2, request_for(1_cpus));
  view.on_withdrawn(JobId{1}, TaskSet{0, 2});
  EXPECT_THAT(order(), ElementsAre(2));
  EXPECT_EQ(backlog.next(first), &second);
  view.begin_pass({});
  EXPECT_EQ(backlog.find(JobId{1}), nullptr);
}

TEST_F(PolicyBacklog, AWalkSkipsToTheFirstJobThatFitsWithinTheDepth) {
  add_workers({4_cpus});
  run(99, request_for(3_cpus), w1);
  for (std::uint64_t job = 1; job <= 20; ++job) offer(job, request_for(2_cpus, job * 1min));
  const auto& small = offer(21, request_for(1_cpus));
  EXPECT_EQ(backlog.next_to_fit(*backlog.first(), {}), &small);
  backlog.set_depth(20);
  EXPECT_EQ(backlog.next_to_fit(*backlog.first(), {}), nullptr);
}

TEST_F(PolicyBacklog, ARetryWaitsAheadOfItsJobAndAvoidsTheWorkerOnWhichItFailed) {
  add_workers({1_cpus, 1_cpus});
  const auto& rest = offer(1, request_for(1_cpus));
  view.on_ready({.id = JobId{1},
                 .request = request_for(1_cpus),
                 .tasks = TaskSet::of(7),
                 .failed_on = {"w1"}},
                2);
  auto& retry = *backlog.first();
  EXPECT_THAT(backlog.groups_of(JobId{1}), ElementsAre(&retry, &rest));
  EXPECT_EQ(matcher.fit_now(*retry.shape), slot_on(w2));
  EXPECT_THAT(backlog.avoidance().avoided_by(retry), ElementsAre("w1"));
}

TEST_F(PolicyBacklog, AJobThatEntersDropsOnlyTheReservationsBehindIt) {
  add_workers({1_cpus});
  auto& ahead = offer(1, request_for(1_cpus), 1, 9);
  auto& behind = offer(2, request_for(1_cpus));
  auto& reservations = backlog.reservations();
  reservations.reserve_next(ahead, slot_on(w1, TimePoint{1h}));
  reservations.reserve_next(behind, slot_on(w1, TimePoint{2h}));
  offer(3, request_for(1_cpus), 1, 5);
  EXPECT_TRUE(ahead.reservation);
  EXPECT_FALSE(behind.reservation);
  EXPECT_TRUE(reservations.take_dropped());
}

TEST_F(PolicyBacklog, WithdrawnTasksGiveUpTheirReservations) {
  add_workers({4_cpus});
  auto& job = offer(1, request_for(1_cpus), 4);
  backlog.reservations().reserve_next(job, slot_on(w1, TimePoint{1h}));
  backlog.reservations().reserve_later(job, slot_on(w1, TimePoint{1h}), 3);
  view.on_withdrawn(JobId{1}, TaskSet{0, 2});
  EXPECT_EQ(workers.at(w1).reserved_tasks, 2);
}

TEST_F(PolicyBacklog, TheLastTaskKeepsNoLaterReservationEvenIfItsOwnWasReleased) {
  add_workers({4_cpus});
  auto& job = offer(1, request_for(1_cpus), 4);
  backlog.reservations().reserve_next(job, slot_on(w1, TimePoint{1h}));
  backlog.reservations().reserve_later(job, slot_on(w1, TimePoint{1h}), 3);
  backlog.reservations().release_next(job);
  view.on_withdrawn(JobId{1}, TaskSet{0, 3});
  EXPECT_EQ(workers.at(w1).reserved_tasks, 0);
}

}  // namespace
}  // namespace rota::policy::test
