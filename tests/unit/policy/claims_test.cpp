#include "tests/unit/policy/fixture.hpp"

namespace rota::policy::test {
namespace {

using PolicyClaims = ViewFixture;

TEST_F(PolicyClaims, AClaimFallsOnTheClosestWorkerAndStopsOnlyJobsWithoutALimit) {
  add_workers({4_cpus, 4_cpus});
  run(1, request_for(3_cpus, endless), w1);
  run(2, request_for(1_cpus, endless), w2);
  auto& claims = timeline.claims();
  claims.claim(*offer(3, request_for(4_cpus)).shape, JobId{3});

  const auto& without_limit = *offer(4, request_for(1_cpus, endless)).shape;
  EXPECT_TRUE(claims.allow(workers.at(w1), without_limit));
  EXPECT_FALSE(claims.allow(workers.at(w2), without_limit));
  EXPECT_TRUE(claims.allow(workers.at(w2), *offer(5, request_for(1_cpus)).shape));
}

TEST_F(PolicyClaims, AFenceStopsEveryJobUntilTheNextPass) {
  add_workers({4_cpus, 1_cpus});
  auto& small = *offer(2, request_for(1_cpus)).shape;
  EXPECT_TRUE(timeline.claims().fence(*offer(1, request_for(4_cpus)).shape, JobId{1}));
  EXPECT_EQ(matcher.fit_now(small), slot_on(w2));
  EXPECT_FALSE(timeline.claims().fence(small, JobId{2})) << "no worker is left";
  EXPECT_FALSE(matcher.fit_now(small));

  view.on_event(WorkerGone{w2});
  view.check_invariants();
  view.begin_pass({});
  EXPECT_EQ(matcher.fit_now(small), slot_on(w1));
}

TEST_F(PolicyClaims, AReasonForWithholdingLastsForOnePass) {
  auto& shape = *offer(1, request_for(1_cpus)).shape;
  timeline.claims().withhold(shape, "it is not its turn");
  EXPECT_EQ(timeline.claims().why_withheld(shape), "it is not its turn");
  view.begin_pass({});
  EXPECT_EQ(timeline.claims().why_withheld(shape), "");
}

}  // namespace
}  // namespace rota::policy::test
