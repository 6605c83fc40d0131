#include "core/jobs/outcomes.hpp"

#include "tests/unit/jobs/job_parts.hpp"

namespace rota::test {
namespace {

using OutcomesTest = JobParts;

TEST_F(OutcomesTest, AFailedTaskWaitsAgainUntilItsRetriesAreUsedUp) {
  JobSketch sketch{1_cpus};
  sketch.options.retries = 1;
  auto& job = add_job(sketch);
  run(job, 0, {.exit_code = 1});
  EXPECT_EQ(job.idle, TaskSet::of(0));
  EXPECT_TRUE(commits.has_tasks_to_offer());
  run(job, 0, {.exit_code = 1});
  EXPECT_EQ(job.counts[State::failed], 1);
}

TEST_F(OutcomesTest, ALaunchThatNeverArrivedIsNoAttempt) {
  auto& job = add_job(1_cpus);
  run(job, 0, {.outcome = Outcome::unstarted});
  EXPECT_EQ(table.history({job.id, 0}).attempts, 0U);
  run(job, 0, {.outcome = Outcome::lost});
  EXPECT_EQ(table.history({job.id, 0}).attempts, 1U);
}

TEST_F(OutcomesTest, UnderFailFastOneFailureCancelsTheRest) {
  auto sketch = JobSketch{1_cpus}.array(3);
  sketch.options.fail_fast = true;
  auto& job = add_job(sketch);
  run(job, 0, {.outcome = Outcome::timeout});
  EXPECT_EQ(job.flags.cancelling, TaskSet(1, 3));
  EXPECT_EQ(job.flags.cancel_reason, Reason::fail_fast);
}

}  // namespace
}  // namespace rota::test
