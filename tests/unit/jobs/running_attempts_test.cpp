#include "core/jobs/running_attempts.hpp"

#include "tests/unit/jobs/job_parts.hpp"

namespace rota::test {
namespace {

using RunningAttemptsTest = JobParts;

TEST_F(RunningAttemptsTest, AnAttemptThatEndsWithinItsBatchTakesOneRecord) {
  auto& job = add_job(JobSketch{1_cpus}.array(2));
  const auto quick = start(job, 0).row.id;
  const auto slow = start(job, 1).row.id;
  attempts.mark_changed(quick);
  attempts.mark_changed(slow);
  outcomes.conclude(attempts.take(quick).value(), {}, std::nullopt, now, out);
  attempts.record_changes();
  std::vector<AttemptId> recorded;
  for (const auto& record : table.records()) {
    if (const auto* change = std::get_if<record::AttemptChanged>(&record))
      recorded.push_back(change->row.id);
  }
  EXPECT_THAT(recorded, ElementsAre(quick, slow));
}

TEST_F(RunningAttemptsTest, ANewLimitReachesOnlyTheNamedJobs) {
  const auto& first = start(add_job({1_cpus, 1h}));
  const auto& second = start(add_job({1_cpus, 1h}));
  attempts.set_limit({JobId{2}}, 5s);
  EXPECT_EQ(first.row.request.limit, 1h);
  EXPECT_EQ(second.row.request.limit, 5s);
}

TEST_F(RunningAttemptsTest, ItsCheckFindsARunningTaskWithoutAnAttempt) {
  auto& job = add_job(1_cpus);
  job.mark_running(0);
  EXPECT_DEATH(attempts.check_invariants(), "running_attempts.cpp");
  start(job);
}

}  // namespace
}  // namespace rota::test
