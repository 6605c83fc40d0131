#include "tests/support/matchers.hpp"
#include "tests/support/random_runs.hpp"

namespace rota::test {
namespace {

JobSketch filler(std::int64_t cpus_milli) { return JobSketch{cpus_milli, 1h}.preemptible(); }
JobSketch urgent(std::int64_t cpus_milli) { return JobSketch{cpus_milli, 1h}.priority(1); }

class Preemption : public testing::TestWithParam<const char*> {
 protected:
  Scenario rota{GetParam(), {{"batch-window", "0s"}}};
};
INSTANTIATE_TEST_SUITE_P(Each, Preemption,
                         testing::Values("easy", "conservative", "gpu", "multilevel", "flow",
                                         "fair", "adaptive"));

TEST_P(Preemption, StopsTheTaskThatLosesTheLeastWorkAndRunsItAgainAtNoCostToItsRetries) {
  rota.worker(2_cpus).submit("old", filler(1_cpus)).advance(10min).submit("young", filler(1_cpus));
  rota.advance(1min).submit("urgent", urgent(1_cpus));
  EXPECT_THAT(rota.running(), ElementsAre("old", "urgent"));
  EXPECT_EQ(rota.why("young").interruption.for_job, JobId{3});
  rota.finish("urgent").finish("young");
  EXPECT_EQ(rota.state_of("young"), State::completed);
}

TEST_P(Preemption, StopsNothingWithoutAHigherPriorityOrIfThatWouldNotBeEnough) {
  rota.worker(2_cpus).submit("firm", 1_cpus, 1h).submit("filler", filler(1_cpus));
  rota.submit("equal", 1_cpus, 1h).submit("wide", urgent(2_cpus)).advance(1s);
  EXPECT_THAT(rota.stopped(), IsEmpty());
  rota.finish("firm");
  EXPECT_THAT(rota.running(), ElementsAre("wide"));
}

TEST_P(Preemption, StopsNothingForAJobThatHasRoomElsewhere) {
  rota.worker(1_cpus)
      .submit("filler", filler(1_cpus))
      .worker(1_cpus)
      .submit("urgent", urgent(1_cpus));
  EXPECT_THAT(rota.running(), ElementsAre("filler", "urgent"));
}

TEST_P(Preemption, KeepsTheRoomWhileTheVictimsUseTheirGrace) {
  rota.stop_slowly().worker(3_cpus).submit("fill", filler(1_cpus).array(3)).advance(1s);
  rota.submit("urgent", urgent(2_cpus)).submit("small", JobSketch{1_cpus, 1s});
  const auto victims = rota.stopped();
  ASSERT_EQ(victims.size(), 2U);
  EXPECT_EQ(rota.why("urgent").reason, Reason::preempting);
  rota.let_stop(victims[0]).advance(5s);
  EXPECT_EQ(rota.running().size(), 2U);
  rota.let_stop(victims[1]);
  EXPECT_EQ(rota.running().back(), "urgent");
  EXPECT_EQ(rota.stopped(), victims);
}

TEST_P(Preemption, GivesTheRoomToAJobOfAStillHigherPriority) {
  rota.stop_slowly()
      .worker(1_cpus)
      .submit("filler", filler(1_cpus))
      .submit("urgent", urgent(1_cpus));
  rota.submit("more urgent", urgent(1_cpus).priority(2)).let_stop("filler");
  EXPECT_THAT(rota.running(), ElementsAre("more urgent"));
}

TEST_P(Preemption, KeepsTheRoomIfAJobOfAHigherPriorityCannotUseIt) {
  rota.stop_slowly().worker(3_cpus).submit("firm", 1_cpus).submit("fill", filler(1_cpus).array(2));
  rota.submit("urgent", urgent(2_cpus))
      .let_stop("fill_1")
      .submit("wide", urgent(3_cpus).priority(2));
  rota.advance(1s).let_stop("fill_2");
  EXPECT_THAT(rota.running(), ElementsAre("firm", "urgent"));
}

TEST_P(Preemption, TakesTheRoomOfATaskThatIsStoppingAnyway) {
  rota.stop_slowly()
      .worker(2_cpus)
      .submit("old", filler(1_cpus))
      .advance(1min)
      .submit("young", filler(1_cpus));
  rota.control(Verb::requeue, "old").submit("urgent", urgent(1_cpus)).let_stop("old");
  EXPECT_THAT(rota.stopped(), ElementsAre("old"));
  EXPECT_THAT(rota.running(), ElementsAre("young", "urgent"));
}

TEST_P(Preemption, ReachesAJobBehindManyThatItCannotHelp) {
  rota.worker(3_cpus).submit("firm", 2_cpus).submit("filler", filler(1_cpus));
  for (int nth = 0; nth < 20; ++nth) rota.submit("wide" + std::to_string(nth), urgent(2_cpus));
  EXPECT_THAT(rota.submit("narrow", urgent(1_cpus)).running(), ElementsAre("firm", "narrow"));
}

TEST_P(Preemption, FreesTheRoomIfTheJobThatAskedIsCancelled) {
  rota.stop_slowly()
      .worker(1_cpus)
      .submit("filler", filler(1_cpus))
      .submit("urgent", urgent(1_cpus));
  rota.control(Verb::cancel, "urgent").let_stop("filler");
  EXPECT_THAT(rota.started(), ElementsAre("filler", "filler"));
}

TEST_P(Preemption, StopsOneVictimForEachTaskOfAnUrgentArray) {
  rota.stop_slowly().worker(4_cpus).submit("fill", filler(1_cpus).array(4));
  rota.submit("urgent", urgent(1_cpus).array(3)).advance(1s);
  EXPECT_EQ(rota.stopped().size(), 3U);
}

TEST_P(Preemption, ClearsEachNodeOfAJobAndOnlyTheResourceThatItLacks) {
  rota.worker({4_cpus, 0, whole})
      .submit("cpu", filler(1_cpus))
      .submit("gpu", filler(1_cpus).gpus(whole));
  rota.worker({4_cpus, 0, whole}).advance(1s).submit("urgent", urgent(1_cpus).gpus(whole).nodes(2));
  EXPECT_THAT(rota.running(), ElementsAre("cpu", "urgent"));
}

TEST_P(Preemption, IsNotRepeatedForEachTaskOfASweepWithMaxRunning) {
  auto sweep = urgent(1_cpus).array(4);
  sweep.options.max_running = 1;
  rota.worker(2_cpus).submit("fill", filler(1_cpus).array(2)).submit("sweep", sweep);
  rota.finish("sweep_1").finish("sweep_2").finish("sweep_3");
  EXPECT_EQ(rota.running().back(), "sweep_4");
  EXPECT_EQ(rota.stopped().size(), 1U);
}

TEST_P(Preemption, FollowsAnUpdateOfEitherPriority) {
  rota.worker(1_cpus).submit("filler", filler(1_cpus)).submit("other", 1_cpus, 1h);
  rota.control(Verb::update, "filler", {.priority = 5})
      .control(Verb::update, "other", {.priority = 5});
  EXPECT_THAT(rota.running(), ElementsAre("filler"));
  rota.control(Verb::update, "other", {.priority = 6});
  EXPECT_THAT(rota.running(), ElementsAre("other"));
}

/// Tries every set of the tasks, which all end together, and returns the least work that frees so
/// many CPUs.
std::int64_t least_work(std::span<const checker::Task> tasks, std::int64_t cpus, std::int64_t now) {
  auto least = INT64_MAX;
  for (unsigned set = 0; set < 1U << tasks.size(); ++set) {
    std::int64_t freed = 0;
    std::int64_t work = 0;
    for (std::size_t nth = 0; nth < tasks.size(); ++nth) {
      const auto taken = ((set >> nth) & 1U) * tasks[nth].each.at("cpus");
      freed += taken;
      work += taken * (now - tasks[nth].submit);
    }
    if (freed >= cpus) least = std::min(least, work);
  }
  return least;
}

TEST_P(Preemption, LosesNoMoreWorkThanAnyOtherChoiceOfVictims) {
  for (unsigned seed = 1; seed <= 40; ++seed) {
    Dice dice{seed};
    auto workload = on_one_worker({});
    auto& all_cpus = workload.workers[0].capacity.cpus_milli;
    for (Duration submit{}; workload.jobs.size() < 9; submit += dice.from(2, 50) * 1s) {
      const auto cpus = dice.from(1, 8) * whole;
      add_job(workload, submit, filler(cpus), 1h);
      all_cpus += cpus;
    }
    const auto wanted = dice.from(1, all_cpus / whole) * whole;
    add_job(workload, 10min, urgent(wanted), 1min);
    const auto run = run_of(workload, GetParam(), {{"batch-window", "0s"}});
    const auto now = Duration{10min}.count();
    std::int64_t lost = 0;
    for (const auto& victim : run.preempted) lost += victim.each.at("cpus") * (now - victim.start);
    ASSERT_EQ(run.tasks.back().start, now) << "seed " << seed;
    ASSERT_EQ(lost, least_work(std::span{run.tasks}.first(9), wanted, now)) << "seed " << seed;
  }
}

TEST_P(Preemption, IsJustifiedAndLosesNoTaskInRandomWorkloads) {
  std::size_t preempted = 0;
  for (unsigned seed = 1; seed <= 100; ++seed) {
    Dice dice{seed};
    auto workload = random_workload(dice, Mix::everything);
    if (seed % 2 == 0) add_random_rules(dice, Mix::promises_hold, workload);
    for (auto& job : workload.jobs) {
      auto options = *job.options;
      options.preemptible = !dice.one_in(3);
      job.options = share(std::move(options));
    }
    auto values = random_values(dice, GetParam());
    values["batch-window"] = "0s";
    const auto run = run_of(workload, GetParam(), values);
    ASSERT_EQ(checker::wrong_preemption(run), "") << "seed " << seed;
    ASSERT_EQ(checker::broken_constraint(run), "") << "seed " << seed;
    ASSERT_EQ(checker::lost_work(run), "") << "seed " << seed;
    preempted += run.preempted.size();
  }
  EXPECT_GT(preempted, 100U);
}

TEST(PreemptionUnderFcfs, DoesNotHappen) {
  Scenario rota{"fcfs"};
  rota.worker(1_cpus).submit("filler", filler(1_cpus)).submit("urgent", urgent(1_cpus));
  EXPECT_THAT(rota.running(), ElementsAre("filler"));
}

TEST(Checker, FindsAWrongPreemption) {
  auto workload = on_one_worker({1_cpus});
  add_job(workload, 0s, filler(1_cpus), 10s);
  add_job(workload, 5s, urgent(1_cpus), 10s);
  auto run = run_of(workload, "easy", {});
  ASSERT_EQ(checker::wrong_preemption(run), "");
  run.preempted.at(0).priority = 1;
  EXPECT_THAT(checker::wrong_preemption(run), HasSubstr("for nothing"));
  run.preempted.at(0).preemptible = false;
  EXPECT_THAT(checker::wrong_preemption(run), HasSubstr("not preemptible"));
}

}  // namespace
}  // namespace rota::test
