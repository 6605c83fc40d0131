#include "core/policy/questions.hpp"

#include "tests/unit/policy/fixture.hpp"

namespace rota::policy::test {
namespace {

/// Has 300 busy workers of one CPU, and 3,000 jobs of an hour that wait for them.
class PolicyQuestions : public ViewFixture {
 protected:
  static constexpr std::uint64_t cluster = 300;
  static constexpr std::uint64_t last_job = 3'000;

  PolicyQuestions() {
    for (std::uint64_t id = 1; id <= cluster; ++id) {
      view.on_event(joined(WorkerId{id}, 1_cpus, {{"rack", "a"}}));
      run(last_job + id, request_for(1_cpus, 1h, "--tag app=db"), WorkerId{id});
    }
    view.begin_pass(timeline.now());
    planner.allow_successors(Succession::in_order);
    for (std::uint64_t id = 1; id < last_job; ++id) offer(id, request_for(1_cpus));
    offer(last_job, request_for(1_cpus, 1h, "--apart app=db@rack"));
  }

  void ask(std::uint64_t number, std::uint64_t job, bool is_continued = false) {
    questions.add({.number = number, .tasks = {{.job = JobId{job}}}, .is_continued = is_continued});
  }
  /// Returns whether more is to be done.
  bool do_a_step() {
    return questions.answer_some(timeline.now(), std::nullopt, out) == timeline.now();
  }
  int count_steps() {
    int steps = 1;
    while (do_a_step()) ++steps;
    return steps;
  }
  const TaskExplanations& answer(std::size_t nth) {
    return std::get<TaskExplanations>(out.envelopes().at(nth).message);
  }

  Planner planner{view, false};
  Questions questions{view, planner};
  Outbox out{{Role::policy}};
};

TEST_F(PolicyQuestions, ALongForecastComesInStepsAndServesTheLaterPages) {
  ask(1, 1500);
  EXPECT_GT(count_steps(), 5);
  ask(2, 601, /*is_continued=*/true);
  EXPECT_EQ(count_steps(), 1);
  EXPECT_EQ(answer(0).list.at(0).start, TimePoint{5h});
  EXPECT_EQ(answer(1).list.at(0).start, TimePoint{3h});
}

TEST_F(PolicyQuestions, AShortQuestionDoesNotWaitForALongOne) {
  ask(1, 1500);
  questions.add({.number = 2, .tasks = {{.job = JobId{7}}}, .brief = true});
  count_steps();
  EXPECT_EQ(answer(0).number, 2U);
  EXPECT_EQ(answer(1).number, 1U);
}

TEST_F(PolicyQuestions, AQuestionThatNobodyWaitsForIsDropped) {
  ask(1, 1500);
  ASSERT_TRUE(do_a_step());
  questions.drop(1);
  EXPECT_FALSE(do_a_step());
  EXPECT_TRUE(out.envelopes().empty());
}

TEST_F(PolicyQuestions, WorkersAndJobsMayLeaveBetweenTheSteps) {
  ask(1, last_job);
  for (std::uint64_t id = 1; do_a_step(); ++id) {
    finish(last_job + id);
    view.on_event(WorkerGone{WorkerId{id}});
    backlog.withdraw(JobId{100 * id}, TaskSet::of(0));
    backlog.erase_emptied();
  }
  EXPECT_GT(answer(0).list.at(0).start, TimePoint{9h});
}

}  // namespace
}  // namespace rota::policy::test
