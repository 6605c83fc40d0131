#include "core/tree/delayed_replies.hpp"
#include "tests/unit/tree/tree_parts.hpp"

namespace rota::test {
namespace {

class PortionsTest : public TreeParts {
 protected:
  /// Gives the child every task, and has the child accept them as its job 9.
  void hand_over_all() {
    portions.assign(job, child.id, job.all_tasks(), now);
    commit();
    portions.instruct_children(job);
    asked<Submit>();
    portions.on_accepted(job.flags.portions.at(0).id, JobId{9}, now);
  }

  const tree::Child& child = start_child(2_cpus);
  jobs::Job& job = add_spread_job(4);
};

TEST_F(PortionsTest, AChildHearsOfAPortionOnceAndOnlyWhenItIsDurable) {
  portions.assign(job, child.id, {1, 3}, now);
  portions.instruct_children(job);
  EXPECT_THAT(asked<Submit>(), IsEmpty());
  commit();
  portions.instruct_children(job);
  portions.instruct_children(job);
  const auto submissions = asked<Submit>();
  ASSERT_EQ(submissions.size(), 1U);
  const auto& indices = submissions[0].jobs.at(0).program.options->indices;
  EXPECT_EQ(indices.tasks(), 2U);
  EXPECT_EQ(indices.index_at(0), 2U);
}

TEST_F(PortionsTest, TasksThatHaveRunBeforeGoInAPortionOfTheirOwn) {
  run(job, 2, {.outcome = Outcome::lost});
  portions.assign(job, child.id, job.all_tasks(), now);
  ASSERT_EQ(job.flags.portions.size(), 2U);
  EXPECT_EQ(job.flags.portions[1].tasks, TaskSet::of(2));
}

TEST_F(PortionsTest, TheLatestTasksAreRecalledByHoldingThemInTheChild) {
  hand_over_all();
  portions.want_back(job, child.id.job, 1, now);
  portions.instruct_children(job);
  const auto recall = asked<Control>().at(0);
  EXPECT_EQ(recall.verb, Verb::hold);
  EXPECT_THAT(recall.jobs, ElementsAre(JobRef{JobId{9}, 4}));
}

TEST_F(PortionsTest, ARestoredPortionDatesFromTheSubmissionOfItsJob) {
  const AttemptId id{7};
  job.flags.portions.push_back(
      {.id = id, .child = child.id, .tasks = job.all_tasks(), .open = job.all_tasks()});
  portions.restore(job, now + 5s);
  EXPECT_EQ(portions.state_of(id).assigned_at, now);
}

TEST_F(PortionsTest, AChildIsToldWhyItsTasksAreCancelled) {
  hand_over_all();
  job.flags.cancelling = job.all_tasks();
  job.flags.cancel_reason = Reason::fail_fast;
  portions.instruct_children(job);
  EXPECT_EQ(asked<Control>().at(0).cancel_reason, Reason::fail_fast);
}

TEST_F(PortionsTest, AReplyWaitsForTheChildButNotForEver) {
  hand_over_all();
  job.flags.cancelling = job.all_tasks();
  portions.instruct_children(job);
  tree::DelayedReplies replies{commits, portions};
  replies.add({.caller = client, .jobs = {job.id}}, now);
  const auto deadline = replies.release(now);
  commit();
  EXPECT_THAT(sent<Done>(), IsEmpty());
  replies.release(deadline);
  commit();
  EXPECT_THAT(sent<Done>().at(0).warnings, ElementsAre(HasSubstr("has not answered")));
}

}  // namespace
}  // namespace rota::test
