#include "core/queue/policy_link.hpp"

#include "tests/unit/queue/queue_parts.hpp"

namespace rota::test {
namespace {

class PolicyLinkTest : public QueueParts {
 protected:
  queue::PolicyLink policy{{.preset = "easy"}, table, commits, workers, sizer, phase, root};
};

TEST_F(PolicyLinkTest, ThePolicyIsAskedOnlyAboutReadyTasksAndOnlyUntilTheDeadline) {
  auto& held = add_job(1_cpus);
  held.flags.held = held.all_tasks();
  offer_all(add_job(1_cpus));
  policy.on_explain(client, {.tasks = {{.job = JobId{1}}, {.job = JobId{2}}}});
  policy.explain_all(now, out);
  EXPECT_THAT(sent<ExplainTasks>().at(0).tasks, ElementsAre(TaskId{JobId{2}, 0}));
  policy.give_up_on_overdue(policy.give_up_on_overdue(now, out), out);
  const auto answers = sent<Explanations>().at(0).list;
  EXPECT_EQ(answers.at(0).reason, Reason::held);
  EXPECT_EQ(answers.at(1).reason, Reason::policy_busy);
}

TEST_F(PolicyLinkTest, APresetTakesEffectOnlyOnceItIsTriedAndDurable) {
  policy.on_use_preset(client, {.settings = {.preset = "fcfs"}}, now, out);
  policy.on_trial(std::move(sent<TryPreset>().at(0)), out);
  EXPECT_EQ(policy.settings().preset, "easy");
  EXPECT_THAT(sent<ApplySettings>(), IsEmpty());
  policy.on_preset_committed(commit().settings.value());
  EXPECT_EQ(policy.settings().preset, "fcfs");
  EXPECT_EQ(sent<ApplySettings>().size(), 2U);
}

}  // namespace
}  // namespace rota::test
