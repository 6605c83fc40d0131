#include "core/queue/journal_queries.hpp"

#include "tests/unit/jobs/job_parts.hpp"

namespace rota::test {
namespace {

class JournalQueriesTest : public JobParts {
 protected:
  JournalQueriesTest() {
    queries.add_waiter(client, {.targets = {Target::of({job.id, 2})}, .patience = 1h}, now);
  }

  queue::JournalQueries queries{table, commits};
  jobs::Job& job = add_job(JobSketch{1_cpus}.array(3));
};

TEST_F(JournalQueriesTest, AWaitGoesToTheJournalWhenItsTaskHasEnded) {
  run(job, 0, {});
  EXPECT_EQ(queries.send_due(now, out), now + queue::JournalQueries::longest_wait);
  EXPECT_THAT(sent<Query>(), IsEmpty());
  run(job, 1, {});
  EXPECT_EQ(queries.send_due(now, out), never);
  EXPECT_EQ(sent<Query>().size(), 1U);
}

TEST_F(JournalQueriesTest, WhileTheJournalIsStalledAWaitStaysUntilItsDeadline) {
  run(job, 1, {});
  commits.on_stalled({.problem = "the disk is full"}, out);
  const auto deadline = queries.send_due(now, out);
  EXPECT_THAT(sent<Query>(), IsEmpty());
  queries.send_due(deadline, out);
  EXPECT_EQ(sent<Query>().size(), 1U);
}

TEST_F(JournalQueriesTest, AClientThatHasGoneIsForgotten) {
  queries.on_disconnected(client.client);
  EXPECT_EQ(queries.send_due(now, out), never);
  EXPECT_THAT(sent<Query>(), IsEmpty());
}

}  // namespace
}  // namespace rota::test
