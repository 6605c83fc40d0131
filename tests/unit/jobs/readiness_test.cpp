#include "core/jobs/readiness.hpp"

#include "tests/unit/jobs/job_parts.hpp"

namespace rota::test {
namespace {

using ReadinessTest = JobParts;

TEST_F(ReadinessTest, ATaskIsNotReadyWhileItsBatchIsUnconfirmed) {
  auto& job = add_job(JobSketch{1_cpus}.array(4));
  commits.offer_after_commit(job.id, {0, 2});
  commits.write(false, out);
  EXPECT_EQ(readiness.ready_tasks(job, 0, {}), TaskSet(2, 4));
  commit();
  EXPECT_EQ(readiness.ready_tasks(job, 0, {}), TaskSet(0, 4));
}

TEST_F(ReadinessTest, RunningTasksCountAgainstTheLimitAndWithheldOnesAreSkipped) {
  auto& job = add_job(JobSketch{1_cpus}.array(9));
  start(job, 0);
  EXPECT_EQ(readiness.ready_tasks(job, 3, TaskSet::of(1)), TaskSet(2, 4));
  EXPECT_TRUE(readiness.ready_tasks(job, 1, {}).empty());
}

TEST_F(ReadinessTest, ADependantsTaskWaitsForItsInputAndFailsWithoutIt) {
  add_job(1_cpus);
  auto& job = add_job(JobSketch{1_cpus}.array(2).stages("/in/{index}").after(After::ok, 1));
  job.flags.blocked = {};
  readiness.look_for_inputs(job, {}, out);
  readiness.look_for_inputs(job, {}, out);
  EXPECT_THAT(sent<FindInputs>(),
              ElementsAre(testing::Field(&FindInputs::paths, ElementsAre("/in/1", "/in/2"))));
  EXPECT_TRUE(readiness.ready_tasks(job, 0, {}).empty());
  readiness.on_inputs_found(job, {.problems = {{0, "no such file"}}, .job = job.id}, {}, now, out);
  EXPECT_EQ(job.unsuccessful, TaskSet::of(0));
  EXPECT_EQ(readiness.ready_tasks(job, 0, {}), TaskSet::of(1));
}

}  // namespace
}  // namespace rota::test
