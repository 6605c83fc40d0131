// A worker that fails tasks quickly must not use up the queue. These tests run the real machines
// and plugins, and also cover the other cases in which a task is kept from free room for a while.
#include "tests/support/dice.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/scenario.hpp"

namespace rota::test {
namespace {

JobSketch with_retries(JobSketch job, std::uint32_t retries) {
  job.options.retries = retries;
  return job;
}

/// Runs the cluster for `length`, and returns how many attempts have failed. Tasks take 2 seconds,
/// but fail at once on the bad workers.
int run_beside_bad_workers(Scenario& cluster, const std::set<std::string>& bad, Duration length) {
  int failures = 0;
  const auto fail_one = [&] {
    for (const auto& task : cluster.running()) {
      if (!bad.contains(cluster.workers_of(task))) continue;
      cluster.finish(task, 1);
      return true;
    }
    return false;
  };
  for (Duration time = 1s; time <= length; time += 1s) {
    while (fail_one()) ++failures;
    if (time % 2s == 0s) {
      for (const auto& task : cluster.running()) cluster.finish(task);
    }
    while (fail_one()) ++failures;
    cluster.advance(1s);
  }
  return failures;
}

int tasks_in_state(const Scenario& cluster, const std::string& job, int tasks, State state) {
  int count = 0;
  for (int index = 1; index <= tasks; ++index)
    count += cluster.state_of(job + "_" + std::to_string(index)) == state ? 1 : 0;
  return count;
}

class BadWorker : public testing::TestWithParam<const char*> {
 protected:
  BadWorker() { cluster.worker(4_cpus).worker(4_cpus).worker(4_cpus).worker(4_cpus); }
  Scenario cluster{GetParam()};
};
INSTANTIATE_TEST_SUITE_P(Each, BadWorker,
                         testing::Values("fcfs", "fcfs-relaxed", "easy", "conservative", "gpu",
                                         "multilevel", "flow"));

TEST_P(BadWorker, FailsFewTasksOfASweep) {
  cluster.submit("a", JobSketch{1_cpus, 1h}.array(200));
  const int failures = run_beside_bad_workers(cluster, {"w1"}, 40s);
  EXPECT_THAT(failures, AllOf(Ge(5), Le(16)));
  EXPECT_EQ(tasks_in_state(cluster, "a", 200, State::completed), 200 - failures);
}

TEST_P(BadWorker, FailsNoTaskThatHasOneRetry) {
  cluster.submit("a", with_retries(JobSketch{1_cpus}.array(200), 1));
  run_beside_bad_workers(cluster, {"w3"}, 40s);
  EXPECT_EQ(tasks_in_state(cluster, "a", 200, State::completed), 200);
}

TEST_P(BadWorker, FailsFewOfManySingleJobs) {
  for (int nth = 1; nth <= 200; ++nth) cluster.submit("job_" + std::to_string(nth), 1_cpus);
  const int failures = run_beside_bad_workers(cluster, {"w1"}, 40s);
  EXPECT_THAT(failures, Le(16));
  EXPECT_EQ(tasks_in_state(cluster, "job", 200, State::completed), 200 - failures);
}

TEST_P(BadWorker, FailsFewTasksOfASweepThatItCouldHoldAlone) {
  auto job = JobSketch{1_cpus}.array(60);
  job.options.max_running = 2;
  cluster.submit("a", job);
  EXPECT_THAT(run_beside_bad_workers(cluster, {"w1"}, 80s), Le(10));
}

TEST_P(BadWorker, FailsFewTasksOfASecondSweepThatFindsNoOtherWorkerFree) {
  cluster.submit("a", JobSketch{1_cpus}.array(100)).submit("b", JobSketch{1_cpus}.array(100));
  run_beside_bad_workers(cluster, {"w1"}, 40s);
  EXPECT_THAT(tasks_in_state(cluster, "b", 100, State::completed), Ge(88));
}

TEST_P(BadWorker, GetsOnlyTrialsWhileTheGoodWorkersAreAway) {
  for (int nth = 1; nth <= 30; ++nth) cluster.submit("early_" + std::to_string(nth), 1_cpus);
  cluster.submit("a", with_retries(JobSketch{1_cpus}.array(100), 2));
  for (int nth = 1; nth <= 50; ++nth) cluster.submit("job_" + std::to_string(nth), 1_cpus);
  run_beside_bad_workers(cluster, {"w1"}, 4s);
  for (const char* good : {"w2", "w3", "w4"}) cluster.kill_worker(good);
  EXPECT_THAT(run_beside_bad_workers(cluster, {"w1"}, 10s), Le(3));
  EXPECT_THAT(cluster.why("a").avoided_workers, ElementsAre("w1"));
  run_beside_bad_workers(cluster.worker(16_cpus), {"w1"}, 30s);
  EXPECT_EQ(tasks_in_state(cluster, "a", 100, State::completed), 100);
}

TEST_P(BadWorker, IsNamedAndOneSuccessfulTrialClearsIt) {
  cluster.submit("a", JobSketch{1_cpus}.array(400));
  run_beside_bad_workers(cluster, {"w2"}, 6s);
  EXPECT_THAT(cluster.why("a").avoided_workers, ElementsAre("w2"));
  const auto on_w2 = [&] {
    return std::ranges::count(cluster.running(), "w2",
                              [&](const auto& task) { return cluster.workers_of(task); });
  };
  for (int second = 0; second < 10 && on_w2() == 0; ++second) cluster.advance(1s);
  EXPECT_EQ(on_w2(), 1);
  cluster.finish(cluster.running().back());
  EXPECT_EQ(on_w2(), 4);
}

TEST_P(BadWorker, DoesNotSlowAJobThatFailsEverywhere) {
  cluster.submit("a", with_retries(JobSketch{1_cpus}.array(100), 2));
  int failures = 0;
  for (; !cluster.running().empty(); ++failures) cluster.finish(cluster.running().front(), 1);
  EXPECT_EQ(failures, 300);
  EXPECT_EQ(tasks_in_state(cluster, "a", 100, State::failed), 100);
}

TEST(FailingJob, DoesNotWaitForWorkersThatAreFullOfOtherWork) {
  Scenario cluster{"easy"};
  cluster.worker(2_cpus).submit("service", 2_cpus).worker(2_cpus).advance(1min);
  cluster.submit("a", JobSketch{1_cpus}.array(50));
  for (int nth = 0; nth < 20; ++nth) cluster.submit("single" + std::to_string(nth), 1_cpus);
  int failures = 0;
  for (; cluster.running().size() > 1; ++failures) cluster.finish(cluster.running().back(), 1);
  EXPECT_EQ(failures, 70);
}

TEST(FailingJob, ThatHadDoneWellWaitsOnlyBrieflyForWorkersFullOfOtherWork) {
  Scenario cluster{"easy"};
  cluster.worker(1_cpus).worker(1_cpus).submit("a", JobSketch{1_cpus}.array(50));
  cluster.submit("service", JobSketch{1_cpus}.priority(1)).finish("a_2");
  for (int second = 0; second < 70; ++second) {
    while (cluster.running().size() > 1)
      cluster.finish(cluster.running()[cluster.running()[0] == "service" ? 1 : 0], 1);
    cluster.advance(1s);
  }
  EXPECT_EQ(tasks_in_state(cluster, "a", 50, State::failed), 49);
}

TEST(FailingJob, ThatFailsSlowlyKeepsNoOtherJobOffItsWorker) {
  Scenario cluster{"easy"};
  cluster.worker(8_cpus).worker(8_cpus);
  for (const char* name : {"a", "b", "c", "d"}) cluster.submit(name, 1_cpus);
  cluster.advance(1h);
  for (const char* name : {"a", "b", "c", "d"}) cluster.finish(name, 1);
  EXPECT_EQ(cluster.submit("mended", JobSketch{1_cpus}.array(16)).running().size(), 16U);
}

TEST(Retry, DoesNotWaitForEverForAWorkerThatAServiceFills) {
  for (const char* preset : {"easy", "fcfs", "fcfs-relaxed"}) {
    Scenario cluster{preset};
    cluster.worker(1_cpus).worker(1_cpus).submit("a", with_retries(1_cpus, 1));
    cluster.submit("service", 1_cpus).finish("a", 1).advance(9min);
    EXPECT_THAT(cluster.running(), ElementsAre("service")) << preset;
    EXPECT_EQ(cluster.advance(3min).workers_of("a"), "w1") << preset;
  }
}

TEST(FullWorkdir, FailsATaskInTheEndThatNoOtherWorkerTakes) {
  Scenario cluster{"easy"};
  cluster.worker(1_cpus).worker(Resources{1_cpus}, 1h);
  const Result full{.outcome = Outcome::transfer_failed,
                    .staged = share(Staged{.disk_problem = DiskProblem::full})};
  cluster.submit("long", JobSketch{1_cpus, 2h}.stages("in")).finish("long", full);
  EXPECT_EQ(cluster.state_of("long"), State::failed);
  cluster.submit("short", JobSketch{1_cpus, 1min}.stages("in")).finish("short", full);
  EXPECT_EQ(cluster.workers_of("short"), "w2");
  EXPECT_EQ(cluster.finish("short", full).state_of("short"), State::failed);
}

TEST(FailingJob, WhoseTasksOftenFailAnywhereKeepsAllItsWorkers) {
  Scenario cluster{"easy"};
  cluster.worker(2_cpus).worker(2_cpus).submit("a", JobSketch{1_cpus}.array(600));
  Dice dice{7};
  int with_idle_room = 0;
  for (int nth = 0; nth < 500; ++nth) {
    cluster.advance(200ms).finish(cluster.running().front(), dice.one_in(2) ? 1 : 0);
    with_idle_room += cluster.running().size() < 4 ? 1 : 0;
  }
  EXPECT_THAT(with_idle_room, Le(25));
}

TEST(Retry, WaitsForAnotherWorkerWhileTheRestOfItsJobGoesOn) {
  Scenario cluster{"easy"};
  cluster.worker(1_cpus).worker(1_cpus).submit("a", with_retries(JobSketch{1_cpus}.array(4), 2));
  EXPECT_THAT(cluster.finish("a_1", 1).running(), ElementsAre("a_2", "a_3"));
  EXPECT_THAT(cluster.why("a").avoided_workers, ElementsAre("w1"));
  EXPECT_THAT(cluster.finish("a_3").running(), ElementsAre("a_2", "a_4"));
  EXPECT_EQ(cluster.finish("a_2").workers_of("a_1"), "w2");
  EXPECT_EQ(cluster.finish("a_4").finish("a_1", 1).workers_of("a_1"), "w1");
}

TEST(Retry, GoesBackToItsWorkerOnceNoOtherCouldRunIt) {
  Scenario cluster{"easy"};
  cluster.worker(2_cpus).worker(1_cpus).worker(2_cpus).submit("a", with_retries(2_cpus, 1));
  cluster.submit("other", 2_cpus).finish("a", 1);
  EXPECT_THAT(cluster.running(), ElementsAre("other"));
  EXPECT_EQ(cluster.drain("w3").workers_of("a"), "w1");
}

TEST(CrowdedDisk, FreesTheCpusForOtherTasksUntilAStagedTaskEnds) {
  Scenario cluster{"easy"};
  cluster.worker(2_cpus)
      .submit("staged", JobSketch{1_cpus}.stages("in").array(3))
      .submit("plain", 1_cpus);
  const auto with = [](DiskProblem problem) { return share(Staged{.disk_problem = problem}); };
  cluster.finish("staged_2",
                 Result{.outcome = Outcome::unstarted, .staged = with(DiskProblem::crowded)});
  EXPECT_THAT(cluster.running(), ElementsAre("staged_1", "plain"));
  EXPECT_TRUE(cluster.finish("plain").why("staged").is_disk_crowded);
  cluster.finish("staged_1", Result{.staged = with(DiskProblem::none)});
  EXPECT_THAT(cluster.running(), ElementsAre("staged_2", "staged_3"));
  EXPECT_EQ(cluster.variable("staged_2", "ROTA_ATTEMPT"), "1");
}

TEST(Graph, ADependantKeepsItsTurnWhileTheEndOfItsPrerequisiteIsRecorded) {
  Scenario cluster{"easy"};
  cluster.worker(1_cpus)
      .submit("first", 1_cpus)
      .submit("second", JobSketch{1_cpus}.after(After::ok, 1));
  cluster.submit("long", 1_cpus).stall_journal(true).finish("first").advance(100ms);
  EXPECT_THAT(cluster.running(), IsEmpty());
  EXPECT_THAT(cluster.stall_journal(false).running(), ElementsAre("second"));
}

TEST(Graph, AStalledJournalKeepsNoRoomForLong) {
  Scenario cluster{"easy"};
  cluster.worker(1_cpus)
      .submit("first", 1_cpus)
      .submit("second", JobSketch{1_cpus}.after(After::ok, 1));
  cluster.submit("long", 1_cpus).stall_journal(true).finish("first");
  EXPECT_THAT(cluster.advance(2s).running(), ElementsAre("long"));
}

}  // namespace
}  // namespace rota::test
