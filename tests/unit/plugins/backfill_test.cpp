// Tests which jobs the presets `fcfs`, `easy` and `conservative` start, and where.
#include "tests/support/matchers.hpp"
#include "tests/support/scenario.hpp"

namespace rota::test {
namespace {

/// Submits the five jobs of the example in docs/reference/scheduling.md, and returns those that
/// run.
std::vector<std::string> running_of_five(const std::string& preset,
                                         const std::map<std::string, std::string>& values = {}) {
  Scenario cluster{preset, values};
  cluster.worker(4_cpus).submit("A", 2_cpus, 30s).submit("B", 3_cpus, 10s).submit("C", 4_cpus, 10s);
  return cluster.submit("D", 1_cpus, 100s).submit("E", 1_cpus, 5s).running();
}

TEST(Presets, DifferInWhatMayPassTheWaitingJobs) {
  EXPECT_THAT(running_of_five("fcfs"), ElementsAre("A"));
  EXPECT_THAT(running_of_five("fcfs-relaxed"), ElementsAre("A"));
  EXPECT_THAT(running_of_five("easy"), ElementsAre("A", "D", "E"));
  EXPECT_THAT(running_of_five("htc"), ElementsAre("A", "D", "E"));
  EXPECT_THAT(running_of_five("hybrid"), ElementsAre("A", "E"));
  EXPECT_THAT(running_of_five("conservative"), ElementsAre("A", "E"));
}

TEST(Backfill, DepthsTurnOnePolicyIntoAnother) {
  EXPECT_THAT(running_of_five("conservative", {{"reservation-depth", "1"}}),
              ElementsAre("A", "D", "E"));
  EXPECT_THAT(running_of_five("conservative", {{"queue-depth", "1"}}), ElementsAre("A"));
  EXPECT_THAT(running_of_five("conservative", {{"queue-depth", "3"}}), ElementsAre("A"));
  EXPECT_THAT(running_of_five("conservative", {{"queue-depth", "4"}}), ElementsAre("A", "E"));
}

TEST(Easy, BackfillsOnlyWhatCannotDelayTheHeadJob) {
  Scenario cluster{"easy"};
  cluster.worker(4_cpus).submit("running", 3_cpus, 10min).submit("head", 4_cpus, 5min);
  cluster.submit("long", 1_cpus, 20min).submit("short", 1_cpus, 10min);
  EXPECT_THAT(cluster.running(), ElementsAre("running", "short"));
}

TEST(Easy, PlansAJobToItsLimitPlusItsGrace) {
  Scenario cluster{"easy"};
  cluster.worker(4_cpus).submit("running", 3_cpus, 10min).submit("head", 4_cpus, 5min);
  JobSketch slow_to_die{1_cpus, 10min};
  slow_to_die.options.request.grace = 1s;
  EXPECT_THAT(cluster.submit("slow-to-die", slow_to_die).running(), ElementsAre("running"));
}

TEST(Conservative, MovesReservationsForwardWhenAJobEndsEarly) {
  Scenario cluster{"conservative"};
  cluster.worker(4_cpus)
      .submit("first", 4_cpus, 1h)
      .submit("second", 4_cpus, 1h)
      .submit("third", 4_cpus, 1h);
  EXPECT_THAT(cluster.advance(1min).finish("first").running(), ElementsAre("second"));
  EXPECT_THAT(cluster.advance(1min).finish("second").running(), ElementsAre("third"));
}

TEST(Presets, JobsThatNeedADrainedWorkerHideNoRunnableJob) {
  for (const char* preset : {"fcfs", "fcfs-relaxed", "easy", "htc", "hybrid", "conservative"}) {
    Scenario cluster{preset};
    cluster.worker(2_cpus).worker(Resources{.cpus_milli = 2_cpus, .gpus_milli = whole}).drain("w2");
    for (int nth = 0; nth < 2000; ++nth)
      cluster.submit("gpu" + std::to_string(nth), JobSketch{1_cpus, 1h}.gpus(whole));
    EXPECT_THAT(cluster.submit("plain", 1_cpus).running(), ElementsAre("plain")) << preset;
    EXPECT_THAT(cluster.drain("w2", false).running(), ElementsAre("plain", "gpu0")) << preset;
  }
}

class EitherBackfill : public testing::TestWithParam<const char*> {
 protected:
  Scenario cluster{GetParam()};
};
INSTANTIATE_TEST_SUITE_P(Plugins, EitherBackfill, testing::Values("easy", "conservative"),
                         [](const auto& preset) { return preset.param; });

TEST_P(EitherBackfill, AHigherPriorityTakesTheSlotOfAReservation) {
  cluster.worker(4_cpus).submit("running", 3_cpus, 10min).submit("reserved", 4_cpus, 10min);
  cluster.submit("urgent", JobSketch{4_cpus, 10min}.priority(1));
  EXPECT_THAT(cluster.advance(10min).finish("running").running(), ElementsAre("urgent"));
  EXPECT_THAT(cluster.finish("urgent").running(), ElementsAre("reserved"));
}

TEST_P(EitherBackfill, AHigherPriorityStartsAtOnceThoughItDelaysAReservation) {
  cluster.worker(4_cpus).submit("running", 3_cpus, 10min).submit("reserved", 4_cpus, 10min);
  cluster.submit("plain", 1_cpus, 1h).submit("urgent", JobSketch{1_cpus, 1h}.priority(1));
  EXPECT_THAT(cluster.running(), ElementsAre("running", "urgent"));
}

TEST_P(EitherBackfill, RaisingAPriorityReordersTheReservations) {
  cluster.worker(4_cpus)
      .submit("running", 4_cpus, 10min)
      .submit("a", 4_cpus, 10min)
      .submit("b", 4_cpus, 10min);
  cluster.control(Verb::update, "b", {.priority = 5});
  EXPECT_THAT(cluster.finish("running").running(), ElementsAre("b"));
}

TEST_P(EitherBackfill, CancellingAReservedJobFreesItsSlot) {
  cluster.worker(4_cpus).submit("running", 3_cpus, 10min).submit("reserved", 4_cpus, 10min);
  EXPECT_THAT(cluster.submit("long", 1_cpus, 1h).running(), ElementsAre("running"));
  EXPECT_THAT(cluster.control(Verb::cancel, "reserved").running(), ElementsAre("running", "long"));
}

TEST_P(EitherBackfill, AHeldJobGivesUpItsSlotAndGetsItsPlaceBack) {
  cluster.worker(4_cpus).submit("running", 4_cpus, 10min).submit("a", 4_cpus, 10min);
  cluster.submit("b", 4_cpus, 10min).submit("c", 4_cpus, 10min).control(Verb::hold, "a");
  EXPECT_THAT(cluster.finish("running").running(), ElementsAre("b"));
  EXPECT_THAT(cluster.control(Verb::release, "a").finish("b").running(), ElementsAre("a"));
}

TEST_P(EitherBackfill, AWideJobIsNotStarvedByJobsWithoutLimits) {
  cluster.worker(4_cpus).submit("old", JobSketch{1_cpus}.array(3)).submit("wide", 4_cpus);
  cluster.submit("new", JobSketch{1_cpus}.array(10));
  EXPECT_THAT(cluster.finish("old_1").finish("old_2").running(), ElementsAre("old_3"));
  EXPECT_THAT(cluster.finish("old_3").running(), ElementsAre("wide"));
}

TEST_P(EitherBackfill, AClaimAdmitsJobsWithLimitsUntilTheWideJobCanReserve) {
  cluster.worker(4_cpus)
      .submit("endless", 1_cpus)
      .submit("wide", 4_cpus)
      .submit("limited", 1_cpus, 10min);
  EXPECT_THAT(cluster.running(), ElementsAre("endless", "limited"));
  cluster.finish("endless").submit("too-long", 1_cpus, 11min).submit("short", 1_cpus, 9min);
  EXPECT_THAT(cluster.running(), ElementsAre("limited", "short"));
  EXPECT_THAT(cluster.finish("short").finish("limited").running(), ElementsAre("wide"));
}

TEST_P(EitherBackfill, AWideJobClaimsOnlyTheWorkerClosestToFittingIt) {
  cluster.worker(4_cpus)
      .worker(4_cpus)
      .submit("three", 3_cpus)
      .submit("two", 2_cpus)
      .submit("wide", 4_cpus);
  cluster.submit("small", JobSketch{1_cpus}.array(3));
  EXPECT_THAT(cluster.running(), ElementsAre("three", "two", "small_1"));
  EXPECT_EQ(cluster.workers_of("small_1"), "w1");
}

TEST_P(EitherBackfill, AJobWithNoFiniteStartUsesNoReservationDepth) {
  cluster.worker(4_cpus).submit("endless", 1_cpus).submit("running", 2_cpus, 10min);
  cluster.submit("wide", 4_cpus, 1min).submit("next", 3_cpus, 10min).submit("long", 1_cpus, 1h);
  EXPECT_THAT(cluster.running(), ElementsAre("endless", "running"));
  EXPECT_THAT(cluster.finish("running").running(), ElementsAre("endless", "next"));
}

TEST_P(EitherBackfill, AnOverrunKeepsItsResourcesAndTheHeadKeepsItsTurn) {
  cluster.worker(4_cpus)
      .submit("overruns", 3_cpus, 10s)
      .submit("head", 4_cpus, 10s)
      .submit("behind", 4_cpus, 10s);
  cluster.advance(1min).submit("small", 1_cpus, 5s).advance(10s);
  EXPECT_THAT(cluster.running(), ElementsAre("overruns"));
  EXPECT_THAT(cluster.finish("overruns").running(), ElementsAre("head"));
}

TEST_P(EitherBackfill, EndingAMomentLateDoesNotCostTheHeadItsTurn) {
  cluster.worker(4_cpus).submit("late", 4_cpus, 10s).submit("head", 4_cpus, 10s);
  cluster.submit("second", 4_cpus, 10s).submit("third", 4_cpus, 10s);
  EXPECT_THAT(cluster.advance(10s + 5ms).finish("late").running(), ElementsAre("head"));
  EXPECT_THAT(cluster.advance(10s + 5ms).finish("head").running(), ElementsAre("second"));
}

TEST_P(EitherBackfill, RaisingARunningJobsLimitWidensTheGap) {
  cluster.worker(4_cpus)
      .submit("running", 3_cpus, 10min)
      .submit("head", 4_cpus, 10min)
      .submit("long", 1_cpus, 1h);
  EXPECT_THAT(cluster.control(Verb::update, "running", {.limit = 2h}).running(),
              ElementsAre("running", "long"));
}

TEST_P(EitherBackfill, ProtectsEveryKindOfResource) {
  Resources capacity{8_cpus};
  capacity.set_count("licence", 2);
  cluster.worker(capacity).submit("running", JobSketch{1_cpus, 10min}.needs("licence", 1));
  cluster.submit("head", JobSketch{1_cpus, 10min}.needs("licence", 2));
  cluster.submit("rival", JobSketch{1_cpus, 1h}.needs("licence", 1)).submit("harmless", 1_cpus, 1h);
  EXPECT_THAT(cluster.running(), ElementsAre("running", "harmless"));
}

TEST_P(EitherBackfill, ReservesAllTheWorkersOfAJobThatSpansSeveral) {
  cluster.worker(2_cpus).worker(4_cpus).worker(1_cpus).submit("running", 4_cpus, 10min);
  cluster.submit("pair", JobSketch{2_cpus, 10min}.nodes(2))
      .submit("long", JobSketch{1_cpus, 1h}.array(2));
  EXPECT_THAT(cluster.running(), ElementsAre("running", "long_1"));
  EXPECT_EQ(cluster.workers_of("long_1"), "w3");
  EXPECT_EQ(cluster.finish("running").workers_of("pair"), "w1+w2");
}

TEST_P(EitherBackfill, ReplansWhenAReservedWorkerGoes) {
  cluster.worker(4_cpus).worker(4_cpus).submit("soon", 4_cpus, 1min).submit("later", 3_cpus, 10min);
  cluster.submit("head", 4_cpus, 10min).drain("w1").submit("long", 1_cpus, 1h);
  EXPECT_THAT(cluster.finish("soon").running(), ElementsAre("later"));
  EXPECT_EQ(cluster.finish("later").workers_of("head"), "w2");
}

TEST(Fcfs, RelaxedPassesOnlyOntoWorkersThatNoJobAheadCouldUse) {
  for (const std::string preset : {"fcfs", "fcfs-relaxed"}) {
    Scenario cluster{preset};
    cluster.worker(4_cpus).worker(1_cpus).submit("running", 3_cpus).submit("wide", 4_cpus);
    cluster.submit("small", JobSketch{1_cpus}.array(2));
    EXPECT_EQ(cluster.workers_of("small_1"), preset == "fcfs" ? "" : "w2");
    EXPECT_EQ(cluster.workers_of("small_2"), "");
  }
}

TEST(Fcfs, AJobThatFitsNoWorkerBlocksNobodyAndRunsWhenOneJoins) {
  Scenario cluster{"fcfs"};
  cluster.worker(2_cpus).submit("huge", 8_cpus).submit("small", 1_cpus);
  EXPECT_THAT(cluster.running(), ElementsAre("small"));
  EXPECT_THAT(cluster.worker(8_cpus).running(), ElementsAre("small", "huge"));
}

TEST(Placement, ChoosesAmongTheWorkersThatFit) {
  for (const auto& [placement, worker] :
       {std::pair{"first-fit", "w1"}, {"best-fit", "w2"}, {"spread", "w3"}}) {
    Scenario cluster{"easy", {{"placement", placement}}};
    cluster.worker(4_cpus)
        .submit("half", 2_cpus)
        .worker(8_cpus)
        .submit("most", 7_cpus)
        .worker(2_cpus);
    EXPECT_EQ(cluster.submit("job", 1_cpus).workers_of("job"), worker) << placement;
  }
}

TEST(BatchWindow, MergesWhatArrivesWithinIt) {
  Scenario cluster{"easy", {{"batch-window", "1s"}}};
  cluster.worker(1_cpus).submit("first", 1_cpus).submit("urgent", JobSketch{1_cpus}.priority(1));
  EXPECT_THAT(cluster.running(), IsEmpty());
  EXPECT_THAT(cluster.advance(1s).running(), ElementsAre("urgent"));
}

}  // namespace
}  // namespace rota::test
