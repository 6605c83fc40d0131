#include "core/jobs/job_table.hpp"

#include "tests/unit/jobs/job_parts.hpp"

namespace rota::test {
namespace {

using JobTableTest = JobParts;

TEST_F(JobTableTest, TheTotalsFollowTheTasksAsEachBatchCloses) {
  auto& job = add_job(JobSketch{1_cpus}.array(5));
  start(job, 0);
  table.end_tasks(job, {3, 5}, State::cancelled, Reason::user, now);
  commit();
  EXPECT_EQ(table.totals().all[State::running], 1);
  EXPECT_EQ(table.totals().all[State::pending], 2);
  EXPECT_EQ(table.totals().all[State::cancelled], 2);
}

TEST_F(JobTableTest, ARetryFromAnOutdatedAnswerOfTheJournalKeepsTheTotalsRight) {
  auto& job = add_job(JobSketch{1_cpus}.array(3));
  table.end_tasks(job, {0, 3}, State::failed, Reason::exit_code, now);
  table.reopen_tasks(job, {0, 1}, State::failed);
  table.end_tasks(job, {0, 1}, State::cancelled, Reason::user, now);
  table.reopen_tasks(job, {0, 2}, State::failed);
  commit();
  EXPECT_EQ(table.totals().all[State::failed], 1);
  EXPECT_EQ(table.totals().all[State::cancelled], 0);
  EXPECT_EQ(table.totals().all[State::pending], 2);
}

TEST_F(JobTableTest, APrerequisiteLeavesMemoryWithItsLastDependant) {
  auto& first = add_job(1_cpus);
  auto& second = add_job(JobSketch{1_cpus}.after(After::ok, 1));
  run(first, 0, {});
  EXPECT_THAT(commit().evicted.jobs, IsEmpty());
  run(second, 0, {});
  EXPECT_THAT(commit().evicted.jobs, ElementsAre(JobId{2}, JobId{1}));
  EXPECT_THAT(table.all(), IsEmpty());
}

TEST_F(JobTableTest, ARetractionFreesTheIdsAndTheIndexes) {
  add_job(1_cpus);
  add_job(JobSketch{1_cpus}.sized(SizeMode::learn, "c").after(After::ok, 1));
  table.retract(JobId{2});
  EXPECT_EQ(table.first_unknown({JobId{1}, JobId{2}}), JobId{2});
  EXPECT_EQ(table.dependants_of(JobId{1}), nullptr);
  EXPECT_THAT(table.of_category("c"), IsEmpty());
  EXPECT_EQ(table.totals().all.total(), 1);
}

TEST_F(JobTableTest, ItsCheckFindsATaskThatIsInTwoSets) {
  auto& job = add_job(1_cpus);
  job.offered = job.idle;
  EXPECT_DEATH(table.check_invariants(), "job_table.cpp");
  job.offered = {};
}

}  // namespace
}  // namespace rota::test
