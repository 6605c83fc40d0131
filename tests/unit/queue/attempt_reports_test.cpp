#include "core/queue/attempt_reports.hpp"

#include "tests/unit/jobs/job_parts.hpp"

namespace rota::test {
namespace {

class AttemptReportsTest : public JobParts {
 protected:
  bool report_start(std::uint64_t id, std::uint32_t number) {
    return reports.on_started(
               {.attempt = {.id = AttemptId{id}, .task = {job.id, 0}, .number = number}}, now) !=
           nullptr;
  }

  queue::AttemptReports reports{table, commits, workers, attempts, dependants, outcomes};
  jobs::Job& job = add_job(1_cpus);
};

TEST_F(AttemptReportsTest, OnlyTheAttemptThatTheTaskAwaitsIsAccepted) {
  EXPECT_FALSE(report_start(1, 2));
  EXPECT_TRUE(report_start(2, 1));
  EXPECT_FALSE(report_start(3, 1));
  reports.send_discards(out);
  EXPECT_THAT(sent<Verdicts>().at(0).discarded, ElementsAre(AttemptId{1}, AttemptId{3}));
}

TEST_F(AttemptReportsTest, ARepeatedEndIsConfirmedAgainButCountedOnce) {
  report_start(1, 1);
  const Progress::Ended ended{.attempt = AttemptId{1}, .task = {job.id, 0}};
  EXPECT_EQ(reports.on_ended(ended, now, out), job.id);
  EXPECT_FALSE(reports.on_ended(ended, now, out));
  commit();
  EXPECT_EQ(sent<Verdicts>().at(0).recorded.size(), 2U);
  Activity activity;
  reports.give_counts(activity);
  EXPECT_EQ(activity.account.tasks, 1);
}

}  // namespace
}  // namespace rota::test
