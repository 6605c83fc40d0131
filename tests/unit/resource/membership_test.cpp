#include "core/resource/membership.hpp"

#include "tests/unit/resource/fixture.hpp"

namespace rota::resource {
namespace {

class ResourceMembership : public ResourceParts {
 protected:
  ResourceMembership() {
    membership.begin({}, now);
    add_worker(w1, cpus(2));
  }
  void TearDown() override {
    membership.check_invariants();
    ResourceParts::TearDown();
  }
  /// Lets `w1` open its second session.
  void come_back_with(std::vector<Hello::Held> held) {
    Hello hello{.session = 2, .worker = worker_with(w1, cpus(2)), .held = std::move(held)};
    membership.on_hello(hello, now, out);
  }

  Successors successors{ready, sessions, allocations, attempts, health, news};
  Slices slices{sessions, workers, allocations, resizer};
  Preemptions preemptions{ready, workers, allocations, attempts, news};
  Tenancy tenancy{ready,    sessions,    workers, allocations,
                  attempts, preemptions, slices,  resizer.missing_parts(),
                  news};
  Membership membership{sessions, workers, allocations, attempts, successors, slices, tenancy};
};

TEST_F(ResourceMembership, ANameIsFreeOnlyOnceItsHolderIsUnreachable) {
  Hello hello{.session = 1, .worker = {.id = w2, .name = "w1", .name_is_default = true}};
  EXPECT_EQ(membership.consider(hello, now, out).value().name, "w1-2");
  hello.worker.name_is_default = false;
  EXPECT_FALSE(membership.consider(hello, now, out));
  EXPECT_THAT(take_sent<Rejected>(out).at(0).message, HasSubstr("is taken"));
  membership.on_disconnected(w1, /*certainly_dead=*/false, now, out);
  EXPECT_NE(workers.find(w1), nullptr);
  EXPECT_TRUE(membership.consider(hello, now, out));
  EXPECT_EQ(workers.find(w1), nullptr);
}

TEST_F(ResourceMembership, ALostWorkerJoinsAgainOnlyInANewSession) {
  membership.on_disconnected(w1, /*certainly_dead=*/true, now, out);
  EXPECT_FALSE(membership.consider({.session = 1, .worker = worker_with(w1, cpus(2))}, now, out));
  EXPECT_EQ(take_sent<Rejected>(out).at(0).kind, Rejected::Kind::rejoin);
  EXPECT_TRUE(membership.consider({.session = 2, .worker = worker_with(w1, cpus(2))}, now, out));
}

// Such a slice would otherwise wait for good to have its results recorded.
TEST_F(ResourceMembership, AnUnknownSliceWithResultsIsDisownedThoughItsLeaseIsUnknownToo) {
  Hello hello{.session = 1, .worker = worker_with(w2, cpus(2)), .held = {{attempt_on(1, {w2})}}};
  hello.worker.is_slice = true;
  EXPECT_FALSE(membership.consider(hello, now, out));
  EXPECT_EQ(take_sent<Rejected>(out).at(0).kind, Rejected::Kind::disowned);
}

TEST_F(ResourceMembership, ALeaseThatItsChildHasGoneOnWithoutIsAnOrphan) {
  add_worker(w2, cpus(2));
  const auto id = start(attempt_on(1, {w2})).attempt.id;
  come_back_with({{attempt_on(1, {w2, w1})}});
  EXPECT_THAT(orders(w1).stops, ElementsAre(id));
  EXPECT_THAT(orders(w1).orphans, ElementsAre(id));
}

TEST_F(ResourceMembership, AnAttemptThatWasTakenAsUnstartedIsStoppedIfItRunsAfterAll) {
  auto& allocation = start(attempt_on(1, {w1}));
  attempts.end_rank(allocation, w1, {.outcome = Outcome::unstarted, .end = now}, now);
  come_back_with({{attempt_on(1, {w1})}});
  EXPECT_THAT(orders(w1).stops, ElementsAre(AttemptId{1}));
}

TEST_F(ResourceMembership, OnlyAFirstHelloOpensASlicesFirstSessionOfAnEpoch) {
  membership.begin({.workers = {worker_with(w2, cpus(2))}}, now);
  Hello hello{.session = 5, .worker = worker_with(w2, cpus(2)), .is_repeat = true};
  EXPECT_TRUE(sessions.refuses_shared_session(hello, out));
  EXPECT_EQ(take_sent<Rejected>(out).at(0).kind, Rejected::Kind::rejoin);
  hello = {.session = 6, .worker = hello.worker};
  EXPECT_FALSE(sessions.refuses_shared_session(hello, out));
  membership.on_hello(hello, now, out);
  hello.is_repeat = true;
  EXPECT_FALSE(sessions.refuses_shared_session(hello, out));
}

TEST_F(ResourceMembership, TimesFromASchedulerWithAnotherClockAreCorrectedByTheWorker) {
  // The last scheduler's clock was 2 hours behind, and the worker's own is 5 hours behind.
  const auto old_now = now - 2h;
  auto info = worker_with(w2, cpus(2));
  info.ends = old_now + 1h;
  auto journalled = attempt_on(1, {w2});
  auto unknown = attempt_on(2, {w2});
  journalled.start = unknown.start = old_now - 1min;
  Begin begin{.workers = {info}};
  membership.begin(begin, now);
  attempts.restore(Attempt{journalled}, now);

  Hello hello{.session = 2,
              .worker = info,
              .held = {{journalled}, {unknown}},
              .time_left = 1h,
              .sent = now - 5h,
              .clock_offset = 3h};
  membership.on_hello(hello, now, out);
  EXPECT_EQ(workers.at(w2).info.ends, now + 1h);
  EXPECT_EQ(allocations.at(unknown.id).attempt.start, now - 1min);
  attempts.on_exit(w2, {.attempt = journalled.id, .result = {.end = now}}, now);
  EXPECT_EQ(take_progress().ended.at(0).true_start, now - 1min);
}

TEST_F(ResourceMembership, AnUnknownWorkerMustGiveUpItsTasksBeforeItJoins) {
  const Hello hello{
      .session = 1, .worker = worker_with(w2, cpus(1)), .held = {{attempt_on(1, {w2})}}};
  EXPECT_FALSE(membership.consider(hello, now, out));
  EXPECT_EQ(take_sent<Rejected>(out).at(0).kind, Rejected::Kind::disowned);
}

TEST_F(ResourceMembership, ANewSessionAdoptsWhatTheWorkerHoldsAndEndsWhatItNeverGot) {
  start(attempt_on(1, {w1}));
  drop_news();
  come_back_with({{attempt_on(2, {w1}, cpus(2))}});
  const auto progress = take_progress();
  EXPECT_EQ(progress.started.at(0).attempt.id, AttemptId{2});
  EXPECT_EQ(progress.ended.at(0).attempt, AttemptId{1});
  EXPECT_EQ(progress.ended.at(0).result.outcome, Outcome::unstarted);
  EXPECT_EQ(free_cpus(w1), 0);
  EXPECT_EQ(take_sent<Welcome>(out).size(), 1U);
}

TEST_F(ResourceMembership, AnUnknownAttemptThatNeverRanIsForgottenAndNotAdopted) {
  come_back_with({{.attempt = attempt_on(1, {w1}), .ended = true, .never_ran = true}});
  EXPECT_EQ(allocations.find(AttemptId{1}), nullptr);
  EXPECT_THAT(orders(w1).recorded, ElementsAre(AttemptId{1}));
}

TEST_F(ResourceMembership, ANewSessionRepeatsTheOrdersThatTheWorkerHasMissed) {
  const auto held = attempt_on(1, {w1});
  auto& allocation = start(held);
  attempts.set_limit(allocation, 1h);
  attempts.stop(allocation, now);
  drop_news();
  come_back_with({{held}});
  EXPECT_THAT(orders(w1).stops, ElementsAre(held.id));
  EXPECT_THAT(orders(w1).limits, ElementsAre(testing::Pair(held.id, Duration{1h})));
}

TEST_F(ResourceMembership, AGoodbyeIsAnsweredOnceTheLaunchThatCrossedItIsRecordedAsUnstarted) {
  start(attempt_on(1, {w1}));
  membership.on_goodbye(w1, 1, now, out);
  EXPECT_EQ(take_progress().ended.at(0).result.outcome, Outcome::unstarted);
  EXPECT_FALSE(workers.at(w1).is_open);
  EXPECT_THAT(take_sent<Rejected>(out), IsEmpty());
  attempts.on_verdicts({.recorded = {AttemptId{1}}}, now);
  membership.on_goodbye(w1, 1, now, out);
  EXPECT_EQ(take_sent<Rejected>(out).at(0).kind, Rejected::Kind::refused);
  EXPECT_EQ(workers.find(w1), nullptr);
  EXPECT_FALSE(membership.consider({.session = 1, .worker = worker_with(w1, cpus(2))}, now, out));
}

TEST_F(ResourceMembership, ARecoveryWaitsForAnUnreachableSliceThatMayHoldMoreThanTheJournalHas) {
  membership.begin({.workers = {worker_with(w2, cpus(2)), worker_with(w3, cpus(2))}}, now);
  attempts.restore(attempt_on(1, {w2}), now);
  membership.account_for({{w2, {AttemptId{1}}}, {w3, {AttemptId{2}}}});
  for (const auto id : {w2, w3}) workers.set_lease(id, {.is_unreachable = true}, now);
  workers.report_recovery();
  EXPECT_FALSE(workers.have_recovered());
  EXPECT_EQ(membership.holdings(), (Holdings{{w1, {}}, {w2, {AttemptId{1}}}}));
  membership.on_disconnected(w3, /*certainly_dead=*/true, now, out);
  workers.report_recovery();
  EXPECT_TRUE(workers.have_recovered());
}

TEST_F(ResourceMembership, ADeadWorkerLosesItsTasksAndReturnsItsSuccessors) {
  start(attempt_on(1, {w1}));
  allocations.add(attempt_on(2, {w1}), Allocation::Phase::queued);
  membership.on_disconnected(w1, /*certainly_dead=*/true, now, out);
  const auto progress = take_progress();
  ASSERT_EQ(progress.ended.size(), 1U);
  EXPECT_EQ(progress.ended[0].result.message, "worker w1 has ended");
  EXPECT_THAT(progress.left, ElementsAre(w1));
  EXPECT_EQ(take_events<Refused>(news).at(0).why, Refusal::taken_back);
}

}  // namespace
}  // namespace rota::resource
