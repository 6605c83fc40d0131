// Tests the plugins that choose among the waiting jobs: `multilevel`, `pack` and `flow`.
#include "tests/support/matchers.hpp"
#include "tests/support/scenario.hpp"

namespace rota::test {
namespace {

JobSketch gpu_job(std::int64_t gigabytes, std::int64_t gpus_milli = whole) {
  return JobSketch{1_cpus, 10min}.gpus(gpus_milli).mem(gigabytes);
}

/// Ends each task as soon as it has started.
std::vector<std::string> order_of_starts(Scenario& cluster) {
  while (!cluster.running().empty()) cluster.finish(cluster.running().front());
  return cluster.started();
}

std::int64_t running_of(const Scenario& cluster, const std::string& job) {
  return std::ranges::count_if(cluster.running(),
                               [&](const auto& task) { return task.starts_with(job); });
}

TEST(Multilevel, TheLowestScoreGoesFirstAfterPriority) {
  Scenario cluster{"multilevel"};
  // Each job is named for its score, and the single `turn` lets only one run at a time.
  auto on_disk = JobSketch{1_cpus}.needs("turn", 1);
  on_disk.options.request.each.disk_bytes = 5_gb;
  auto graceful = JobSketch{1_cpus, 30min}.needs("turn", 1);
  graceful.options.request.grace = 10h;
  cluster.submit("6", on_disk).submit("5", JobSketch{1_cpus, 4h}.needs("turn", 1));
  cluster.submit("4", JobSketch{1_cpus}.mem(3).needs("turn", 1))
      .submit("3", JobSketch{3_cpus}.needs("turn", 1));
  cluster.submit("1.5", graceful).submit("urgent", JobSketch{8_cpus}.priority(1).needs("turn", 1));
  cluster.worker(
      {.cpus_milli = 8_cpus, .mem_bytes = 8_gb, .disk_bytes = 8_gb, .named = {{"turn", 1}}});
  EXPECT_THAT(order_of_starts(cluster), ElementsAre("urgent", "1.5", "3", "4", "5", "6"));
}

TEST(Multilevel, WhyNamesTheRuleThatKeepsAHighMemoryJobOffAFreeGpu) {
  Scenario cluster{"multilevel"};
  cluster.worker({4_cpus, 40_gb, whole}).submit("high", JobSketch{1_cpus}.mem(8));
  EXPECT_THAT(cluster.why("high").rule, HasSubstr("no free GPU"));
  EXPECT_FALSE(cluster.why("high").start);
  EXPECT_THAT(cluster.advance(1h).running(), ElementsAre("high"));
}

TEST(Flow, ALowerPriorityNeverTakesAJobsOnlyPlace) {
  for (const auto& low :
       {JobSketch{1_cpus}.place("--tag a=b --apart a=b"), JobSketch{1_cpus}.nodes(2),
        JobSketch{3_cpus}.place("--require name=w1")}) {
    Scenario cluster{"flow", {{"batch-window", "1s"}}};
    cluster.worker(4_cpus).worker(3_cpus).advance(1s).submit("first", 100_cpus);
    cluster.submit("low", low).submit("urgent", JobSketch{4_cpus}.priority(1)).advance(2s);
    EXPECT_THAT(cluster.running(), Contains("urgent"));
  }
}

TEST(Pack, LeavesRoomBesideAJobThatOthersMustBeWith) {
  Scenario cluster{"gpu"};
  cluster.worker(8_cpus).worker(2_cpus);
  cluster.submit("client", JobSketch{4_cpus}.place("--with app=db"));
  cluster.submit("database", JobSketch{1_cpus}.place("--tag app=db"));
  EXPECT_THAT(cluster.running(), ElementsAre("database", "client"));
}

TEST(Claim, KeepsJobsWithoutALimitOutOfTheWholeDomainThatItsJobShuns) {
  Scenario cluster{"easy"};
  cluster.worker({4_cpus}, {{"rack", "r"}})
      .worker({4_cpus}, {{"rack", "r"}})
      .worker({1_cpus}, {{"rack", "s"}});
  const auto tagged = JobSketch{2_cpus}.place("--tag app=x");
  cluster.submit("early", tagged).submit("shy", JobSketch{2_cpus}.place("--apart app=x@rack"));
  cluster.submit("late", tagged).submit("other", 2_cpus);
  EXPECT_THAT(cluster.running(), ElementsAre("early", "other"));
  EXPECT_THAT(cluster.finish("early").running(), ElementsAre("other", "shy"));
  EXPECT_THAT(cluster.finish("shy").running(), ElementsAre("other", "late"));
}

TEST(Multilevel, EachTenMinutesOfWaitingTakeOneOffDownToZero) {
  const auto first_after = [](Duration head_start, Duration more, const char* ageing = "10m") {
    Scenario cluster{"multilevel", {{"ageing", ageing}, {"max-wait", "never"}}};
    cluster.submit("large", 4_cpus).advance(head_start).submit("small", 2500).advance(more);
    return cluster.worker(4_cpus).running().at(0);
  };
  EXPECT_EQ(first_after(19min, 0min), "small");
  EXPECT_EQ(first_after(20min, 0min), "large");
  EXPECT_EQ(first_after(20min, 0min, "11m"), "small");
  EXPECT_EQ(first_after(1s, 39min), "small");
  EXPECT_EQ(first_after(1s, 40min), "large") << "both are at 0";
}

TEST(Multilevel, WhatAWorkerTakesGoesByWhatItHasFree) {
  const auto taken_by = [](const Resources& worker,
                           const std::map<std::string, std::string>& values = {}) {
    Scenario cluster{"multilevel", values};
    cluster.submit("default", JobSketch{1_cpus}.array(9))
        .submit("high", JobSketch{1_cpus}.mem(4).array(9));
    cluster.submit("gpu", gpu_job(5).array(2)).worker(worker);
    return std::vector{running_of(cluster, "gpu"), running_of(cluster, "high"),
                       running_of(cluster, "default")};
  };
  EXPECT_THAT(taken_by({5_cpus, 64_gb, 2 * whole}), ElementsAre(2, 0, 3));
  EXPECT_THAT(taken_by({16_cpus, 64_gb, 4 * whole}), ElementsAre(2, 0, 9));
  EXPECT_THAT(taken_by({5_cpus, 64_gb}), ElementsAre(0, 1, 4));
  EXPECT_THAT(taken_by({12_cpus, 64_gb}), ElementsAre(0, 3, 9)) << "it goes on while it has room";
  EXPECT_THAT(taken_by({5_cpus, 6_gb}, {{"free-memory", "7G"}}), ElementsAre(0, 0, 5));
  EXPECT_THAT(taken_by({5_cpus, 64_gb}, {{"high-memory", "5G"}}), ElementsAre(0, 0, 5));
}

TEST(Pack, ChoosesTheSetThatKeepsTheGpusBusy) {
  Scenario cluster{"gpu"};
  cluster.submit("25G", gpu_job(25))
      .submit("12G", gpu_job(12))
      .submit("small", gpu_job(4).array(16));
  cluster.worker({10_cpus, 40_gb, 8 * whole});
  EXPECT_EQ(std::pair(running_of(cluster, "12G"), running_of(cluster, "small")), std::pair(1L, 7L));
}

TEST(Pack, ProtectsWhateverIsScarceOrWhatTheWeightsSay) {
  const auto chosen = [](const std::map<std::string, std::string>& values) {
    Scenario cluster{"gpu", values};
    cluster.submit("wide", JobSketch{4_cpus}.mem(6).array(2))
        .submit("licensed", JobSketch{1_cpus}.mem(6).needs("licence", 1).array(2));
    return cluster.worker({.cpus_milli = 4_cpus, .mem_bytes = 8_gb, .named = {{"licence", 1}}})
        .running();
  };
  EXPECT_THAT(chosen({}), ElementsAre("licensed_1"));
  EXPECT_THAT(chosen({{"resource-weight", "0.1"}}), ElementsAre("wide_1"));
}

TEST(Pack, KeepsTasksWithoutGpusOffTheWorkersThatHaveThem) {
  Scenario cluster{"gpu"};
  cluster.worker({4_cpus, 8_gb, 4 * whole})
      .worker({8_cpus, 16_gb})
      .submit("seen", gpu_job(1))
      .finish("seen");
  EXPECT_EQ(cluster.submit("plain", 4_cpus).workers_of("plain"), "w2");
}

TEST(Pack, LeavesNoFractionOfAGpuThatTheShapesSeenCannotUse) {
  Scenario cluster{"gpu"};
  cluster.worker({16_cpus, 64_gb, 2 * whole})
      .submit("seen", gpu_job(0, 400).array(40))
      .control(Verb::cancel, "seen");
  cluster.submit("600", gpu_job(0, 600)).submit("500", gpu_job(0, 500));
  // The fullest device has room, but would then have none for 0.4.
  cluster.submit("100", gpu_job(0, 100));
  EXPECT_EQ(cluster.variable("100", "CUDA_VISIBLE_DEVICES"),
            cluster.variable("500", "CUDA_VISIBLE_DEVICES"));
}

TEST(Flow, SpreadsWorkByLoad) {
  Scenario cluster{"flow"};
  cluster.worker(8_cpus).submit("busy", 4_cpus).worker(8_cpus).worker(16_cpus);
  cluster.submit("a", JobSketch{1_cpus}.array(20));
  std::map<std::string, int> tasks;
  for (const auto& task : cluster.running()) ++tasks[cluster.workers_of(task)];
  EXPECT_THAT(tasks, ElementsAre(Pair("w1", 1 + 2), Pair("w2", 6), Pair("w3", 12)));
}

TEST(Flow, MovesATaskThatHasAChoiceOutOfTheWayOfOneThatHasNone) {
  Scenario cluster{"flow", {{"batch-window", "1s"}}};
  cluster.worker(1_cpus).worker(1_cpus).worker(1_cpus).submit(
      "any", JobSketch{1_cpus}.place("--prefer name=w1"));
  cluster.submit("two", JobSketch{1_cpus}.place("--require name=w1|w2"))
      .submit("one", JobSketch{1_cpus}.place("--require name=w1"))
      .advance(1s);
  EXPECT_EQ(cluster.workers_of("one") + cluster.workers_of("two") + cluster.workers_of("any"),
            "w1w2w3");
}

TEST(Flow, WhenRoomIsShortTheLongestWaitingGoFirstWhateverTheyPrefer) {
  Scenario cluster{"flow"};
  cluster.submit("old", JobSketch{1_cpus}.mem(1)).submit("next", 1_cpus);
  cluster.submit("keen", JobSketch{1_cpus}.place("--prefer name=w1"))
      .submit("new", JobSketch{1_cpus}.mem(1));
  EXPECT_THAT(cluster.worker({2_cpus, 8_gb}).running(), UnorderedElementsAre("old", "next"));
}

TEST(Flow, PlacesWhatDidNotReallyFitInTheSamePass) {
  Scenario cluster{"flow", {{"batch-window", "1s"}, {"tolerance", "10"}}};
  cluster.worker(3_cpus)
      .worker(3_cpus)
      .submit("small", JobSketch{1_cpus}.array(2))
      .submit("large", JobSketch{2_cpus}.array(2));
  EXPECT_EQ(cluster.advance(1s).running().size(), 4U);
}

class MaxWait : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Presets, MaxWait, testing::Values("gpu", "multilevel", "flow"));

TEST_P(MaxWait, AJobThatHasWaitedThatLongGetsAReservation) {
  for (const bool ever : {true, false}) {
    Scenario cluster{GetParam(), {{"max-wait", ever ? "30m" : "never"}}};
    cluster.worker(2_cpus).submit("first", 1_cpus, 1h).submit("large", 2_cpus, 1h);
    cluster.submit("small", JobSketch{1_cpus, 1h}.array(9)).advance(29min).finish("small_1");
    EXPECT_THAT(cluster.running(), ElementsAre("first", "small_2"));
    EXPECT_EQ(cluster.advance(1min).why("large").reserved, ever);
    EXPECT_EQ(cluster.advance(1s).finish("small_2").finish("first").workers_of("large"),
              ever ? "w1" : "");
  }
}

TEST_P(MaxWait, WithoutTimeLimitsItGetsAClaim) {
  Scenario cluster{GetParam(), {{"max-wait", "1m"}}};
  cluster.worker(2_cpus)
      .submit("first", 1_cpus)
      .submit("large", 2_cpus)
      .submit("small", JobSketch{1_cpus}.array(9));
  EXPECT_THAT(cluster.advance(1min).finish("first").finish("small_1").running(),
              ElementsAre("large"));
}

TEST_P(MaxWait, AnUrgentJobDoesNotWaitBehindOverdueOnes) {
  Scenario cluster{GetParam(), {{"max-wait", "1m"}}};
  cluster.worker(1_cpus).submit("first", 1_cpus, 1h).submit("overdue", 1_cpus, 1h).advance(2min);
  cluster.submit("urgent", JobSketch{1_cpus, 1h}.priority(1));
  EXPECT_THAT(order_of_starts(cluster), ElementsAre("first", "urgent", "overdue"));
}

TEST_P(MaxWait, PriorityCountsForMoreThanABetterFit) {
  Scenario cluster{GetParam()};
  cluster.submit("low", JobSketch{1_cpus}.mem(1).array(4))
      .submit("high", JobSketch{1_cpus}.mem(3).priority(1));
  EXPECT_THAT(cluster.worker({4_cpus, 4_gb}).running(), ElementsAre("high", "low_1"));
}

}  // namespace
}  // namespace rota::test
