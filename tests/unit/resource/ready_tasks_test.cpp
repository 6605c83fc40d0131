#include "core/resource/ready_tasks.hpp"

#include "tests/unit/resource/fixture.hpp"

namespace rota::resource {
namespace {

TEST(ReadyTasks, ATaskThatIsPutBackKeepsTheNumberOfItsAttempt) {
  ReadyTasks ready;
  Offer::Job without_program{.id = the_job, .tasks = {0, 3}};
  EXPECT_EQ(ready.add(without_program, 1), nullptr);
  Offer::Job offered{
      .id = the_job, .program = program_with(), .tasks = {0, 3}, .numbers = {{1, 4}}};
  auto& job = *ready.add(offered, 2);
  EXPECT_EQ(job.attempt_number_of(0), 1U);
  job.take(1);
  EXPECT_FALSE(job.tasks().contains(1));
  job.put_back(1, 4);
  EXPECT_EQ(job.attempt_number_of(1), 4U);
  ready.add(without_program, 3);
  EXPECT_EQ(job.last_change(), 2U);
}

TEST(ReadyTasks, TheDemandLeavesOutWhatIsWithdrawnOrBeyondAJobsLimit) {
  ReadyTasks ready;
  Offer::Job plain{.id = JobId{1}, .program = program_with(), .tasks = {0, 10}};
  Offer::Job limited{.id = JobId{2}, .program = program_with({.max_running = 2}), .tasks = {0, 10}};
  ready.add(plain, 1);
  ready.add(limited, 1);
  ready.withdraw({.serial = 2, .tasks = {{JobId{1}, TaskSet{0, 3}}}});
  EXPECT_THAT(ready.demand().groups, ElementsAre(testing::Pair(Request{}, 7 + 2)));
  EXPECT_EQ(ready.latest_serial(), 2U);
  ready.check_invariants();
}

}  // namespace
}  // namespace rota::resource
