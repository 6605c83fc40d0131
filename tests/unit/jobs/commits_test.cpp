#include "core/jobs/commits.hpp"

#include "tests/unit/jobs/job_parts.hpp"

namespace rota::test {
namespace {

using CommitsTest = JobParts;

TEST_F(CommitsTest, EffectsAreReleasedBatchByBatch) {
  for (const std::int64_t tasks : {1, 2}) {
    commits.after_commit().reply(client, Done{.tasks = tasks});
    commits.write(false, out);
  }
  EXPECT_THAT(sent<Done>(), IsEmpty());
  commits.on_written(1, out);
  EXPECT_THAT(sent<Done>(), ElementsAre(testing::Field(&Done::tasks, 1)));
  commits.on_written(2, out);
  EXPECT_THAT(sent<Done>(), ElementsAre(testing::Field(&Done::tasks, 2)));
}

TEST_F(CommitsTest, OnlyABatchThatSomebodyAwaitsIsUrgent) {
  commits.write(false, out);
  EXPECT_THAT(sent<Write>(), IsEmpty());
  commits.confirm_result_after_commit(AttemptId{1});
  commits.write(false, out);
  EXPECT_FALSE(sent<Write>().at(0).urgent);
  commits.admit_after_commit(WorkerId{1});
  commits.write(false, out);
  EXPECT_TRUE(sent<Write>().at(0).urgent);
}

TEST_F(CommitsTest, AStallTurnsTheReplyToASubmissionIntoAFailure) {
  const auto id = add_job(1_cpus).id;
  commits.note_submission(id);
  commits.after_commit().reply(client, Submitted{.first = id});
  commits.write(false, out);
  const Stalled stalled{.problem = "the disk is full"};
  commits.on_stalled(stalled, out);
  commits.retract(commits.first_unconfirmed_job(), stalled, false, out);
  EXPECT_EQ(sent<Failure>().at(0).message, "nothing was submitted: the disk is full");
  EXPECT_EQ(table.next_id(), id);
  commit();
  EXPECT_THAT(sent<Submitted>(), IsEmpty());
  EXPECT_EQ(commits.storage_problem(), "");
}

}  // namespace
}  // namespace rota::test
