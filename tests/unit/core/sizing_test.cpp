// These tests run the machines together, to check the sizes that Rota chooses for tasks and the
// placement of tasks near their cached inputs.
#include "tests/support/matchers.hpp"
#include "tests/support/scenario.hpp"

namespace rota::test {
namespace {

JobSketch proportional(std::int64_t cpus_milli, Duration limit = endless) {
  return JobSketch{cpus_milli, limit}.sized(SizeMode::proportional, "c");
}
JobSketch learning() { return JobSketch{1_cpus}.sized(SizeMode::learn, "c"); }

class UnderEachPreset : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Sizing, UnderEachPreset,
                         testing::Values("fcfs", "easy", "conservative", "gpu", "multilevel",
                                         "flow"));

TEST_P(UnderEachPreset, AShareIsTheLargestFractionStatedAndTheCacheIsLeftOutOfTheDisk) {
  Scenario cluster{GetParam()};
  cluster.worker({8_cpus, 16_gb, 2 * whole, 100_gb}).tell("w1", {.bytes = 20_gb});
  cluster.submit("cpu", proportional(1_cpus)).submit("gpu", proportional(1_cpus).gpus(whole));
  cluster.submit("mem", proportional(1_cpus).mem(2).stages("/a"));
  EXPECT_EQ(cluster.granted_to("cpu"), (Resources{1_cpus, 2_gb, 0, 5_gb}));
  EXPECT_EQ(cluster.granted_to("gpu"), (Resources{1_cpus, 8_gb, whole, 20_gb}));
  EXPECT_EQ(cluster.granted_to("mem"), (Resources{1_cpus, 2_gb, 0, 5_gb}));
}

TEST_P(UnderEachPreset, ATaskGoesToAWorkerThatHasItsInputIfThatHasRoom) {
  Scenario cluster{GetParam()};
  cluster.worker(4_cpus).worker(1_cpus).worker(4_cpus);
  cluster.tell("w2", {{{key_of_input("/in/1"), 5}}}).tell("w3", {{{key_of_input("/in/2"), 5}}});
  cluster.submit("sweep", JobSketch{1_cpus}.array(2).stages("/in/{index}"));
  EXPECT_EQ(cluster.workers_of("sweep_1") + cluster.workers_of("sweep_2"), "w2w3");
  EXPECT_THAT(cluster.submit("full", JobSketch{1_cpus}.stages("/in/1")).running(),
              Contains("full"));
  cluster.submit("choosy", JobSketch{1_cpus}.stages("/in/2").place("--prefer name=w1"));
  EXPECT_EQ(cluster.workers_of("choosy"), "w1");
}

TEST(Locality, AnEvictedInputDrawsNoTask) {
  Scenario cluster{"easy"};
  cluster.worker(1_cpus)
      .worker(1_cpus)
      .tell("w2", {{{key_of_input("/a"), 5}}})
      .tell("w2", {{{key_of_input("/a"), 0}}});
  EXPECT_EQ(cluster.submit("job", JobSketch{1_cpus}.stages("/a")).workers_of("job"), "w1");
}

TEST(Proportional, AGuessIsCutToWhatIsFreeButNotBelowWhatItsCategoryNeeds) {
  Scenario cluster{"easy"};
  cluster.worker({4_cpus, 16_gb})
      .submit("hog", JobSketch{1_cpus}.mem(15))
      .submit("first", proportional(1_cpus));
  EXPECT_EQ(cluster.granted_to("first").mem_bytes, 1_gb);
  cluster.submit("teacher", JobSketch{1_cpus}.sized(SizeMode::stated, "c"))
      .finish("teacher", Outcome::exited, 8_gb / 5);
  cluster.finish("first").submit("second", proportional(1_cpus));
  EXPECT_THAT(cluster.running(), ElementsAre("hog"));
  EXPECT_EQ(cluster.why("second").request.value_or(Request{}).each.mem_bytes, 2_gb);
  EXPECT_EQ(cluster.finish("hog").granted_to("second").mem_bytes, 4_gb);
}

TEST(Proportional, AGuessTakesNothingThatIsReserved) {
  Scenario cluster{"easy"};
  cluster.worker({4_cpus, 16_gb}).submit("running", JobSketch{1_cpus, 10min}.mem(2));
  cluster.submit("head", JobSketch{1_cpus, 10min}.mem(15)).submit("long", proportional(1_cpus, 1h));
  EXPECT_EQ(cluster.granted_to("long").mem_bytes, 1_gb);
  EXPECT_THAT(cluster.finish("running").running(), ElementsAre("long", "head"));
}

TEST(Proportional, NoPlacementIsProposedWhileNoCpuIsFree) {
  Scenario cluster{"easy"};

  cluster.worker({2_cpus, 16_gb, 0, 100_gb})
      .submit("sweep", proportional(1_cpus).array(1000))
      .advance(1min);
  EXPECT_EQ(cluster.placements(), 2U);
  EXPECT_EQ(cluster.finish("sweep_1").placements(), 3U);
}

TEST(Learn, WaitingTasksGetWhatTheFirstHasUsedWithAMargin) {
  Scenario cluster{"easy"};
  cluster.worker({1_cpus, 16_gb}).submit("sweep", learning().array(3));
  EXPECT_EQ(cluster.granted_to("sweep_1").mem_bytes, 16_gb);
  EXPECT_EQ(cluster.finish("sweep_1", Outcome::exited, 4_gb).granted_to("sweep_2").mem_bytes, 5_gb);
}

TEST(Learn, ARunawayDoublesUpToTheLargestWorkerFailsAndTeachesNothing) {
  Scenario cluster{"easy"};
  cluster.worker({4_cpus, 4_gb}).worker({4_cpus, 6_gb}).submit("runaway", learning());
  for (const auto granted : {1_gb, 2_gb, 4_gb, 6_gb}) {
    EXPECT_EQ(cluster.granted_to("runaway").mem_bytes, granted);
    cluster.finish("runaway", Outcome::out_of_memory, granted);
  }
  EXPECT_EQ(cluster.state_of("runaway"), State::failed);
  EXPECT_EQ(cluster.submit("next", learning()).granted_to("next").mem_bytes, 1_gb);
}

TEST(Learn, NeitherAStatedAmountNorANoRequeueJobGetsMore) {
  Scenario cluster{"easy"};
  auto once = learning();
  once.options.requeue = false;
  cluster.worker({4_cpus, 16_gb}).submit("stated", learning().mem(1)).submit("once", once);
  for (const char* task : {"stated", "once"})
    EXPECT_EQ(cluster.finish(task, Outcome::out_of_memory, 1_gb).state_of(task), State::failed);
}

TEST(Learn, ANeedThatNoWorkerHasAnyMoreKeepsNoJobWaiting) {
  Scenario cluster{"easy"};
  cluster.worker({1_cpus, 16_gb})
      .submit("sweep", learning().array(3))
      .finish("sweep_1", Outcome::exited, 8_gb);
  EXPECT_EQ(cluster.worker({1_cpus, 2_gb}).kill_worker("w1").granted_to("sweep_2").mem_bytes, 2_gb);
}

}  // namespace
}  // namespace rota::test
