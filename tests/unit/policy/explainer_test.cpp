#include "core/policy/explainer.hpp"

#include "tests/unit/policy/fixture.hpp"

namespace rota::policy::test {
namespace {

class PolicyExplainer : public ViewFixture {
 protected:
  // These explain the first task of the job.
  TaskExplanation explain(std::uint64_t job) {
    Explainer explainer{view, planner, timeline.now(), /*brief=*/nullptr};
    Forecast forecast{workers, timeline.now(), planner.keeps_order()};
    std::int64_t effort = unlimited;
    if (const auto* waiting = explainer.needs_forecast({.job = JobId{job}}))
      forecast.walk_to(waiting->order_key(), backlog, effort);
    return explainer.explain({.job = JobId{job}}, &forecast);
  }
  TaskExplanation explain_briefly(std::uint64_t job) {
    Explainer::BriefAnswers known;
    return Explainer{view, planner, timeline.now(), &known}.explain({.job = JobId{job}}, nullptr);
  }

  Planner planner{view, false};
};

TEST_F(PolicyExplainer, ATaskThatNoWorkerCouldHoldIsToldWhatTheClosestWorkerLacks) {
  add_workers({1_cpus, 4_cpus, 2_cpus});
  offer(1, request_for(8_cpus));
  const auto explanation = explain(1).explanation;
  EXPECT_EQ(explanation.reason, Reason::no_worker_fits);
  EXPECT_EQ(explanation.worker, "w2");
  EXPECT_EQ(explanation.available.cpus_milli, 4_cpus);
  EXPECT_THAT(explanation.lacking, ElementsAre("cpus"));
}

TEST_F(PolicyExplainer, OnlyAFullExplanationNamesTheRunningTasksAndEstimatesTheStart) {
  add_workers({2_cpus});
  run(9, request_for(1_cpus, 1h), w1);
  offer(1, request_for(2_cpus));
  planner.allow_successors(Succession::in_order);
  const auto full = explain(1);
  EXPECT_EQ(full.explanation.reason, Reason::resources);
  EXPECT_THAT(full.running, ElementsAre(TaskId{.job = JobId{9}}));
  EXPECT_EQ(full.start, TimePoint{} + 1h);
  EXPECT_FALSE(full.explanation.reserved);

  const auto brief = explain_briefly(1);
  EXPECT_EQ(brief.explanation.reason, Reason::resources);
  EXPECT_THAT(brief.running, IsEmpty());
  EXPECT_EQ(brief.start, std::nullopt);
}

TEST_F(PolicyExplainer, ATaskThatWouldDelayAReservationIsToldWhoseItIs) {
  add_workers({2_cpus});
  run(9, request_for(1_cpus, 1h), w1);
  ASSERT_TRUE(planner.reserve(offer(1, request_for(2_cpus)), slot_on(w1, TimePoint{} + 1h)));
  offer(2, request_for(1_cpus, 2h));
  const auto held_back = explain(2).explanation;
  EXPECT_EQ(held_back.reason, Reason::reservation);
  EXPECT_THAT(held_back.blocked_by, ElementsAre(JobRef{.job = JobId{1}}));

  const auto owner = explain(1);
  EXPECT_TRUE(owner.explanation.reserved);
  EXPECT_EQ(owner.start, TimePoint{} + 1h);
}

TEST_F(PolicyExplainer, ATaskPastTheDepthIsToldTheDepthAndTheJobsAhead) {
  add_workers({1_cpus});
  offer(1, request_for(1_cpus));
  offer(2, request_for(1_cpus));
  backlog.set_depth(1);
  const auto explanation = explain(2).explanation;
  EXPECT_EQ(explanation.reason, Reason::queue_depth);
  EXPECT_EQ(explanation.depth, 1);
  EXPECT_THAT(explanation.blocked_by, ElementsAre(JobRef{.job = JobId{1}}));
}

}  // namespace
}  // namespace rota::policy::test
