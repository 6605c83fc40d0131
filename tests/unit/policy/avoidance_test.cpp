#include "core/policy/avoidance.hpp"

#include "tests/unit/policy/fixture.hpp"

namespace rota::policy::test {
namespace {

/// The avoidance under test is not the backlog's own, so the backlog never acts on its news.
class PolicyAvoidance : public ViewFixture {
 protected:
  using Names = std::vector<std::string>;

  void SetUp() override { add_workers({1_cpus, 1_cpus, 1_cpus}); }

  /// Returns a job that is like the given one, but has failed on those workers in that order.
  static WaitingJob retry_of(WaitingJob job, Names failed_on) {
    job.entry.failed_on = share(std::move(failed_on));
    return job;
  }
  /// Returns the workers that the job is kept off, if it has waited since time 0.
  Names avoided(WaitingJob job) {
    job.shape = &avoidance.acquire_shape_for(job, TimePoint{});
    auto names = avoidance.avoided_by(job);
    timeline.shapes().release(*job.shape);
    return names;
  }

  Avoidance avoidance{timeline};
};

TEST_F(PolicyAvoidance, AJobKeepsOffTheWorkersInItsLatestNewsAndOtherJobsDoNot) {
  const auto& job = offer(1, request_for(1_cpus));
  const auto& other = offer(2, request_for(1_cpus));
  avoidance.on_news({.job = job.id(), .workers = {w1, w2}});
  EXPECT_TRUE(avoidance.concerns(job));
  EXPECT_THAT(avoided(job), ElementsAre("w1", "w2"));
  EXPECT_FALSE(avoidance.concerns(other));
  EXPECT_THAT(avoided(other), IsEmpty());

  avoidance.on_news({.job = job.id(), .workers = {w3}});
  EXPECT_THAT(avoided(job), ElementsAre("w3"));
  avoidance.on_news({.job = job.id()});
  EXPECT_FALSE(avoidance.concerns(job));
  EXPECT_THAT(avoided(job), IsEmpty());
}

TEST_F(PolicyAvoidance, ARetryAvoidsEveryWorkerOnWhichItFailedOrElseTheLatest) {
  const auto& job = offer(1, request_for(1_cpus));
  EXPECT_TRUE(avoidance.concerns(retry_of(job, {"w1"})));
  EXPECT_THAT(avoided(retry_of(job, {"w1", "w2"})), ElementsAre("w1", "w2"));
  EXPECT_THAT(avoided(retry_of(job, {"w3", "w1", "w2"})), ElementsAre("w2"));
}

TEST_F(PolicyAvoidance, OnlyARetryKeepsOffAWorkerThatIsOnTrial) {
  const auto& job = offer(1, request_for(1_cpus));
  avoidance.on_news({.job = job.id(), .on_trial = {w2}});
  EXPECT_THAT(avoided(job), IsEmpty());
  EXPECT_THAT(avoided(retry_of(job, {"w1"})), ElementsAre("w1", "w2"));
}

TEST_F(PolicyAvoidance, ARetryWaitsOnlyTenMinutesForWorkersThatMayNeverBeFree) {
  run(8, request_for(1_cpus, endless), w2);
  run(9, request_for(1_cpus, endless), w3);
  const auto retry = retry_of(offer(1, request_for(1_cpus)), {"w1"});
  view.begin_pass(TimePoint{} + 9min);
  EXPECT_THAT(avoided(retry), ElementsAre("w1"));
  view.begin_pass(TimePoint{} + 10min);
  EXPECT_THAT(avoided(retry), IsEmpty());
}

}  // namespace
}  // namespace rota::policy::test
