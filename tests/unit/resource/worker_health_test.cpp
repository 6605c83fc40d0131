#include "core/resource/health_review.hpp"

#include "tests/unit/resource/fixture.hpp"

namespace rota::resource {
namespace {

TEST(Suspicion, AvoidsAWorkerOnlyWhileAnotherPromisesBetterAndTriesItNowAndThen) {
  Suspicion suspicion{/*least_failures=*/2};
  TimePoint now{};
  const auto review = [&](Alternative alternative) {
    suspicion.review(now, [&] { return alternative; });
    suspicion.check_invariants();
    return suspicion.take_news();
  };
  for (const std::uint32_t id : {1U, 2U})
    suspicion.on_failure(w1, attempt_on(id, {w1}), now, /*counts=*/true);
  EXPECT_TRUE(suspicion.suspects(w1));
  EXPECT_FALSE(review(Alternative::none));
  suspicion.on_failure(w1, attempt_on(3, {w1}), now, /*counts=*/true);
  EXPECT_THAT(review(Alternative::proven).value().workers, ElementsAre(w1));
  now += 1s;
  EXPECT_THAT(review(Alternative::proven).value().on_trial, ElementsAre(w1));
  EXPECT_TRUE(suspicion.on_start(w1, AttemptId{4}, now));
  EXPECT_FALSE(suspicion.on_start(w1, AttemptId{5}, now));
  suspicion.on_success(w1, now);
  EXPECT_THAT(review(Alternative::proven).value().workers, IsEmpty());
}

TEST(CrowdedDisks, AClosedDiskAdmitsTwoTasksForEachThatEnds) {
  CrowdedDisks disks;
  News news;
  EXPECT_FALSE(disks.on_start(w1, {}));
  EXPECT_TRUE(disks.on_end(w1, DiskProblem::crowded, {}));
  disks.review({}, news);
  EXPECT_TRUE(take_events<DiskCrowded>(news).at(0).is_crowded);
  EXPECT_EQ(disks.next_review(), TimePoint{1s});
  disks.on_end(w1, DiskProblem::none, {});
  EXPECT_FALSE(disks.on_start(w1, {}));
  EXPECT_TRUE(disks.on_start(w1, {}));
  disks.check_invariants();
}

class ResourceHealthReview : public ResourceParts {
 protected:
  void fail_three_tasks_on_w1() {
    for (const std::uint32_t id : {1U, 2U, 3U}) {
      start(attempt_on(id, {w1}));
      attempts.on_exit(w1, {.attempt = AttemptId{id}, .result = {.exit_code = 1}}, now);
    }
  }

  HealthReview review{health, ready, sessions, workers, allocations, news};
};

TEST_F(ResourceHealthReview, AWorkerIsAvoidedAndLoggedOnceIfTheJobRunsElsewhere) {
  add_worker(w1, cpus(1));
  add_worker(w2, cpus(1));
  offer();
  start(attempt_on(4, {w2}));
  fail_three_tasks_on_w1();
  review.review_if_due(now, out);
  EXPECT_THAT(take_events<Avoided>(news).at(0).workers, ElementsAre(w1));
  EXPECT_TRUE(health.has_warned_of_since(w1, 0));
  EXPECT_FALSE(health.has_warned_of_since(w1, health.warnings()));
  EXPECT_TRUE(orders(w1).recall);
  review.review_if_due(now + 10s, out);
  EXPECT_EQ(take_sent<Notice>(out).size(), 1U);
  health.check_invariants();
}

TEST_F(ResourceHealthReview, AWorkerIsNotAvoidedIfNoOtherCouldRunTheJob) {
  add_worker(w1, cpus(2));
  add_worker(w2, cpus(1));
  offer({.request = {.each = cpus(2)}});
  fail_three_tasks_on_w1();
  review.review_if_due(now, out);
  EXPECT_THAT(take_events<Avoided>(news), IsEmpty());
  EXPECT_THAT(health.bad_workers(), IsEmpty());
}

}  // namespace
}  // namespace rota::resource
