// Tests the rules of docs/reference/scheduling.md for arrays and for claims.
#include "tests/support/matchers.hpp"
#include "tests/support/random_runs.hpp"
#include "tests/support/scenario.hpp"

namespace rota::test {
namespace {

sim::Workload with_single_tasks(sim::Workload workload) {
  for (const auto& job : std::exchange(workload.jobs, {})) {
    auto options = *job.options;
    options.indices = {};
    workload.jobs.insert(
        workload.jobs.end(), job.options->indices.tasks(),
        {.submit = job.submit, .options = share(std::move(options)), .runtime = job.runtime});
  }
  return workload;
}

std::vector<std::int64_t> starts_of(const checker::Run& run) {
  std::vector<std::int64_t> starts;
  starts.reserve(run.tasks.size());
  for (const auto& task : run.tasks) starts.push_back(task.start);
  return starts;
}

TEST(Arrays, GetTheSameStartsAsTheirTasksSubmittedSingly) {
  for (unsigned seed = 1; seed <= 300; ++seed) {
    Dice dice{seed};
    auto workload = random_workload(dice, Mix::everything);
    workload.jobs.resize(std::min<std::size_t>(workload.jobs.size(), 40));
    for (auto& job : workload.jobs) {
      auto options = *job.options;
      if (!options.indices.is_array() && dice.one_in(5))
        options.indices.append(1, 1, static_cast<std::uint32_t>(dice.from(2, 25)));
      job.options = share(std::move(options));
    }
    if (seed % 3 == 0) add_random_rules(dice, Mix::promises_hold, workload);
    const std::string preset =
        dice.among({"easy", "conservative", "conservative", "fcfs", "fcfs-relaxed"});
    Values values{{"queue-depth", "all"},
                  {"placement", dice.among({"first-fit", "best-fit", "spread"})}};
    if (preset == "conservative")
      values["reservation-depth"] = dice.among({"2", "7", "30", "all", "all"});
    ASSERT_EQ(starts_of(run_of(workload, preset, values)),
              starts_of(run_of(with_single_tasks(workload), preset, values)))
        << preset << ", seed " << seed;
  }
}

TEST(Arrays, AreNotPassedByALongWideJobOfALowerPriority) {
  auto workload = on_one_worker({32_cpus});
  add_job(workload, 0s, JobSketch{1_cpus, 10min}.priority(100).array(320), 10min);
  add_job(workload, 0s, JobSketch{31_cpus, 10h}.priority(-100), 10h);
  const auto starts = starts_of(run_of(workload, "conservative", {}));
  EXPECT_EQ(Duration{starts[319]}, 90min);
  EXPECT_EQ(Duration{starts[320]}, 100min);
}

TEST(Arrays, CountAsOneJobForTheQueueDepth) {
  Scenario cluster{"conservative", {{"queue-depth", "3"}}};
  cluster.worker(3_cpus)
      .submit("array", JobSketch{2_cpus, 1h}.array(500))
      .submit("small", 1_cpus, 1h);
  EXPECT_THAT(cluster.running(), ElementsAre("array_1", "small"));
}

TEST(Arrays, OfAMillionTasksHoldAJobBehindThemBack) {
  Scenario cluster{"conservative", {{"queue-depth", "all"}}};
  cluster.worker(4_cpus).submit("array", JobSketch{1_cpus, 1min}.array(1'000'000));
  cluster.submit("wide", 4_cpus, 10h);
  EXPECT_FALSE(cluster.why("wide").reserved);
  EXPECT_THAT(cluster.finish("array_1").running(), Contains("array_5"));
}

class ClaimingPreset : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Claims, ClaimingPreset, testing::Values("easy", "conservative", "htc"));

TEST_P(ClaimingPreset, ProtectsAmountsAndNotTheWholeWorker) {
  Scenario cluster{GetParam()};
  cluster.worker(Resources{.cpus_milli = 64_cpus, .gpus_milli = 4 * whole})
      .submit("gpu", JobSketch{1_cpus}.gpus(whole).array(20));
  cluster.submit("cpu", JobSketch{16_cpus}.array(3));
  EXPECT_EQ(cluster.running().size(), 7U);
  // The 12 CPUs that are left would leave none for the next GPU task.
  cluster.submit("all", 12_cpus).submit("most", 11_cpus);
  EXPECT_THAT(cluster.running(), AllOf(Contains("most"), Not(Contains("all"))));
}

TEST_P(ClaimingPreset, LetsNothingWithoutALimitTakeWhatTheJobLacks) {
  Scenario cluster{GetParam()};
  cluster.worker(Resources{8_cpus, 16_gb}).submit("holder", JobSketch{1_cpus}.mem(10));
  cluster.submit("large", JobSketch{1_cpus}.mem(12));
  cluster.submit("with-memory", JobSketch{1_cpus}.mem(1)).submit("without", 1_cpus);
  EXPECT_THAT(cluster.running(), ElementsAre("holder", "without"));
  EXPECT_EQ(cluster.why("with-memory").reason, Reason::reservation);
  EXPECT_THAT(cluster.finish("holder").running(), Contains("large"));
}

TEST_P(ClaimingPreset, KeepsFractionsOffTheDevicesThatAWholeGpuNeeds) {
  Scenario cluster{GetParam()};
  cluster.worker(Resources{.cpus_milli = 16_cpus, .gpus_milli = 4 * whole})
      .submit("parts", JobSketch{1_cpus}.gpus(600).array(4));
  cluster.submit("whole", JobSketch{1_cpus}.gpus(whole))
      .submit("small", JobSketch{1_cpus}.gpus(200));
  EXPECT_THAT(cluster.running(), Not(Contains("small")));
}

}  // namespace
}  // namespace rota::test
