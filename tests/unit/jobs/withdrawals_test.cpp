#include "core/jobs/withdrawals.hpp"

#include "tests/unit/jobs/job_parts.hpp"

namespace rota::test {
namespace {

class WithdrawalsTest : public JobParts {
 protected:
  WithdrawalsTest() { offer_all(job); }

  void cancel_all() {
    jobs::Withdrawal withdrawal{.verb = Verb::cancel, .caller = client};
    withdrawals.cancel(job, job.all_tasks(), Reason::user, withdrawal);
    withdrawals.send(std::move(withdrawal), out);
  }

  jobs::Job& job = add_job(JobSketch{1_cpus}.array(3));
};

TEST_F(WithdrawalsTest, ACancellationEndsOnlyTheTasksThatStillWaitWhenItIsAcknowledged) {
  cancel_all();
  EXPECT_EQ(sent<Withdraw>().size(), 2U);
  start(job, 0);
  commit();
  EXPECT_TRUE(job.unsuccessful.empty());
  EXPECT_THAT(sent<Done>(), IsEmpty());
  withdrawals.on_withdrawn({withdrawals.latest_serial()}, now);
  commit();
  EXPECT_EQ(job.unsuccessful, TaskSet(1, 3));
  EXPECT_EQ(job.flags.cancelling, TaskSet::of(0));
  EXPECT_EQ(sent<Done>().at(0).tasks, 3);
}

TEST_F(WithdrawalsTest, ATaskThatASilentWorkerMayHaveStartedEndsOnlyOnceThatIsSettled) {
  cancel_all();
  withdrawals.on_withdrawn({withdrawals.latest_serial(), {{job.id, 0}, {job.id, 1}}}, now);
  commit();
  EXPECT_EQ(sent<Done>().at(0).tasks, 3);
  EXPECT_EQ(job.unsuccessful, TaskSet::of(2));
  run(job, 0, {});
  withdrawals.on_withdrawn({withdrawals.latest_serial()}, now);
  EXPECT_EQ(job.completed, TaskSet::of(0));
  EXPECT_EQ(job.unsuccessful, TaskSet(1, 3));
}

TEST_F(WithdrawalsTest, DuringRecoveryACancellationEndsNothingUntilItIsRepeated) {
  phase = {};
  cancel_all();
  withdrawals.on_withdrawn({withdrawals.latest_serial()}, now);
  EXPECT_FALSE(job.is_finished());
  phase.finish_recovery();
  withdrawals.send(withdrawals.unfinished_cancellations(), out);
  withdrawals.on_withdrawn({withdrawals.latest_serial()}, now);
  EXPECT_TRUE(job.is_finished());
}

TEST_F(WithdrawalsTest, UnchangedOptionsTakeNothingBack) {
  jobs::Withdrawal withdrawal;
  withdrawals.change_options(job, job.options(), withdrawal);
  withdrawals.send(std::move(withdrawal), out);
  EXPECT_THAT(sent<Withdraw>(), IsEmpty());
  EXPECT_EQ(job.offered.size(), 3U);
}

}  // namespace
}  // namespace rota::test
