#include "tests/support/matchers.hpp"
#include "tests/support/random_runs.hpp"

namespace rota::test {
namespace {

/// The parameter is the limit of every job.
class Adaptive : public testing::TestWithParam<Duration> {
 protected:
  static JobSketch job(const std::string& category, std::int64_t cpus_milli = 1_cpus) {
    return JobSketch{cpus_milli, GetParam()}.category(category);
  }
  static void teach(Scenario& rota) {
    rota.submit("a", job("slow")).advance(5min).finish("a");
    rota.submit("b", job("quick")).advance(5s).finish("b");
  }
};
INSTANTIATE_TEST_SUITE_P(Limits, Adaptive, testing::Values(Duration{10h}, endless));

TEST_P(Adaptive, KeepsTheOrderOfSubmissionUntilItHasLearned) {
  Scenario rota{"adaptive"};
  rota.worker(1_cpus)
      .submit("first", job("x"))
      .submit("slow", job("slow"))
      .advance(1s)
      .submit("quick", job("quick"));
  EXPECT_THAT(rota.finish("first").running(), ElementsAre("slow"));
}

TEST_P(Adaptive, RunsACategoryFirstThatHasBeenQuickButNotPastAHigherPriority) {
  Scenario rota{"adaptive"};
  teach(rota.worker(1_cpus));
  rota.submit("first", job("x"))
      .submit("slow", job("slow").array(2))
      .submit("quick", job("quick").array(2));
  EXPECT_THAT(rota.finish("first").running(), ElementsAre("quick_1"));
  rota.submit("urgent", job("slow").priority(1));
  EXPECT_THAT(rota.finish("quick_1").running(), ElementsAre("urgent"));
  EXPECT_THAT(rota.finish("urgent").running(), ElementsAre("quick_2"));
}

TEST_P(Adaptive, PassesNoJobOverThatHasWaitedForMaxWait) {
  Scenario rota{"adaptive", {{"max-wait", "1m"}}};
  teach(rota.worker(1_cpus));
  rota.submit("first", job("x"))
      .submit("slow", job("slow"))
      .advance(1min)
      .submit("quick", job("quick"));
  EXPECT_THAT(rota.finish("first").running(), ElementsAre("slow"));
}

TEST_P(Adaptive, TakesNoHoldForAWait) {
  Scenario rota{"adaptive"};
  teach(rota.worker(1_cpus));
  auto held = job("slow");
  held.options.hold = true;
  rota.submit("held", held)
      .advance(1h)
      .submit("first", job("x"))
      .control(Verb::release, "held")
      .submit("quick", job("quick"));
  EXPECT_THAT(rota.finish("first").running(), ElementsAre("quick"));
}

TEST_P(Adaptive, NeverStopsATaskThatOutlastsItsEstimate) {
  Scenario rota{"adaptive"};
  teach(rota.worker(1_cpus));
  rota.submit("liar", job("quick")).submit("quick", job("quick")).advance(1h);
  EXPECT_THAT(rota.running(), ElementsAre("liar"));
}

TEST_P(Adaptive, DoesNotStarveAWideJobBehindAStreamOfNarrowOnes) {
  auto workload = on_one_worker({4_cpus});
  for (int nth = 0; nth < 800; ++nth) {
    add_job(workload, nth * 20s, job("narrow"), 60s);
    if (nth == 10) add_job(workload, nth * 20s, job("wide", 4_cpus), 60s);
  }
  const auto wide = run_of(workload, "adaptive", {}).tasks.at(11);
  EXPECT_LE(Duration{wide.start - wide.submit}, 12min);
}

// A schedule cannot depend on a run time that has not been seen yet.
TEST(AdaptiveProperties, StartsNothingDifferentlyBeforeALongerRunHasShown) {
  for (unsigned seed = 1; seed <= 40; ++seed) {
    Dice dice{seed};
    auto workload = random_workload(dice, Mix::everything);
    const auto before = run_of(workload, "adaptive", {});
    const auto shown = Duration{dice.from(50, 300) * 1s}.count();
    std::size_t first = 0;
    for (auto& job : workload.jobs) {
      const auto tasks = std::span{before.tasks}.subspan(first, job.options->indices.tasks());
      first += tasks.size();
      if (std::ranges::all_of(tasks, [&](const auto& task) { return task.end > shown; }))
        job.runtime *= 3;
    }
    const auto after = run_of(workload, "adaptive", {});
    for (std::size_t nth = 0; nth < before.tasks.size(); ++nth) {
      ASSERT_EQ(std::min(before.tasks[nth].start, shown), std::min(after.tasks[nth].start, shown))
          << "seed " << seed;
    }
  }
}

TEST(AdaptivePlacement, LeavesALargeWorkerEmptyUnlessPlacementSaysOtherwise) {
  for (const auto& [placement, worker] :
       {std::pair{"first-fit", "w2"}, std::pair{"spread", "w1"}}) {
    Scenario rota{"adaptive", {{"placement", placement}}};
    rota.worker(16_cpus).worker(4_cpus).submit("narrow", 1_cpus);
    EXPECT_EQ(rota.workers_of("narrow"), worker);
  }
}

}  // namespace
}  // namespace rota::test
