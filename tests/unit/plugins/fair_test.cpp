#include "tests/support/matchers.hpp"
#include "tests/support/random_runs.hpp"

namespace rota::test {
namespace {

struct Sweep {
  std::string group;
  JobSketch job;
  Duration runtime;
  Duration submit{};
};

/// Each sweep is endless work. Returns the first sweep's part of the task-seconds between two
/// times, with each task counted as its `size`.
double first_part(const Resources& worker, const std::array<Sweep, 2>& sweeps,
                  std::array<double, 2> sizes, const Values& values = {}, Duration from = 0h,
                  Duration until = 3h) {
  constexpr std::uint32_t tasks = 4000;
  auto workload = on_one_worker(worker);
  for (auto [group, job, runtime, submit] : sweeps) {
    add_job(workload, submit, job.group(group).array(tasks), runtime);
    // Tasks that all end together would hide how hard it is to find room for a wide one.
    Dice dice{1};
    for (auto& runtimes = workload.jobs.back().runtimes; runtimes.size() < tasks;)
      runtimes.push_back(runtime * dice.from(50, 150) / 100);
  }
  const auto run = run_of(workload, "fair", values);
  std::array<double, 2> used{};
  for (std::size_t nth = 0; nth < run.tasks.size(); ++nth) {
    const auto& task = run.tasks[nth];
    const auto length = std::min(task.end, until.count()) - std::max(task.start, from.count());
    used.at(nth / tasks) +=
        sizes.at(nth / tasks) * static_cast<double>(std::max<std::int64_t>(length, 0));
  }
  return used[0] / (used[0] + used[1]);
}

TEST(Fair, GivesGroupsWithUnlikeJobsTheirWeightedShares) {
  for (const Duration limit : {Duration{10min}, endless}) {
    for (const auto wide : {2, 5, 8, 16}) {
      const std::array sweeps{Sweep{"ann", {1_cpus, limit}, 70s},
                              Sweep{"bob", {wide * whole, limit}, 200s}};
      const std::array sizes{1.0, 1.0 * wide};
      SCOPED_TRACE(wide);
      EXPECT_NEAR(first_part({16_cpus}, sweeps, sizes), 0.5, 0.03);
      EXPECT_NEAR(first_part({16_cpus}, sweeps, sizes, {{"weights", "ann=3"}}), 0.75, 0.03);
      EXPECT_NEAR(first_part({16_cpus}, sweeps, sizes, {{"weights", "ann=1,bob=3"}}), 0.25, 0.03);
    }
  }
}

// A reservation for the wide group would always be for the end of its own task.
TEST(Fair, LetsAGroupOfWideJobsGrowAmongNarrowOnesWithLongerLimits) {
  for (const Duration limit : {Duration{2h}, endless}) {
    const std::array sweeps{Sweep{"ann", {1_cpus, limit}, 70s},
                            Sweep{"bob", {4_cpus, 6min}, 200s, 100s}};
    EXPECT_NEAR(first_part({16_cpus}, sweeps, {1, 4}), 0.5, 0.03);
  }
}

TEST(Fair, CountsTheResourceOfWhichAGroupTakesTheLargestFraction) {
  const std::array sweeps{Sweep{"ann", JobSketch{1_cpus, 1h}.mem(8), 100s},
                          Sweep{"bob", JobSketch{1_cpus, 1h}.mem(1), 100s}};
  EXPECT_NEAR(first_part({16_cpus, 32_gb}, sweeps, {8.0 / 32, 1.0 / 16}), 0.5, 0.03);
}

TEST(Fair, LetsANewGroupCatchUpWithoutShuttingTheOtherOut) {
  const std::array sweeps{Sweep{"old", {1_cpus, 1h}, 100s}, Sweep{"new", {1_cpus, 1h}, 100s, 2h}};
  EXPECT_NEAR(first_part({16_cpus}, sweeps, {1, 1}, {}, 2h, 3h), 0.25, 0.05);
  EXPECT_NEAR(first_part({16_cpus}, sweeps, {1, 1}, {{"half-life", "5m"}}, 150min, 3h), 0.5, 0.05);
}

TEST(Fair, GivesANewGroupTheNextFreeRoomButNeverPassesAHigherPriority) {
  Scenario rota{"fair"};
  rota.worker(1_cpus).submit("sweep", JobSketch{1_cpus}.group("ann").array(5)).advance(1min);
  rota.submit("other", JobSketch{1_cpus}.group("bob")).finish("sweep_1");
  EXPECT_THAT(rota.running(), ElementsAre("other"));
  rota.submit("third", JobSketch{1_cpus}.group("cy"))
      .submit("urgent", JobSketch{1_cpus}.group("ann").priority(1));
  EXPECT_THAT(rota.finish("other").running(), ElementsAre("urgent"));
}

TEST(Fair, FillsTheWorkerInTheTurnOfLongNarrowTasksWithoutLimits) {
  auto workload = on_one_worker({16_cpus});
  add_job(workload, 0s, JobSketch{1_cpus}.group("ann").array(64), 3000s);
  add_job(workload, 0s, JobSketch{16_cpus}.group("bob").array(600), 60s);
  const auto run = run_of(workload, "fair", {{"weights", "bob=3"}});
  const auto last_end = std::ranges::max(run.tasks, {}, &checker::Task::end).end;
  EXPECT_EQ(Duration{last_end}, 4 * 3000s + 600 * 60s);
  EXPECT_GE(Duration{run.tasks[63].start}, 3 * 3000s + 400 * 60s)
      << "ann has had more than a quarter";
}

TEST(Fair, KeepsTheClaimOfAWideJobWhileALightGroupComesAndGoes) {
  auto workload = on_one_worker({16_cpus});
  for (int nth = 0; nth < 16; ++nth)
    add_job(workload, 0s, JobSketch{1_cpus}.group("ann"), 100s + nth * 60s);
  add_job(workload, 0s, JobSketch{1_cpus}.group("ann").array(500), 1000s);
  add_job(workload, 1s, JobSketch{1_cpus}.group("bob"), 10s);
  add_job(workload, 1s, JobSketch{12_cpus}.group("bob"), 10s);
  for (int nth = 1; nth < 500; ++nth)
    add_job(workload, nth * 30s, JobSketch{1_cpus}.group("cy" + std::to_string(nth)), 1s);
  EXPECT_LE(Duration{run_of(workload, "fair", {}).tasks.at(517).start}, 1h);
}

TEST(Fair, LeavesNoRoomIdleForLongWhileItGathersRoom) {
  for (const Duration limit : {Duration{1min}, endless}) {
    auto workload = on_one_worker({8_cpus});
    add_job(workload, 0s, JobSketch{8_cpus, 2h}.group("bob"), 2h);
    add_job(workload, 2h, JobSketch{4_cpus, 10h}.group("cy"), 10h);
    add_job(workload, 2h, JobSketch{1_cpus, 10h}.group("ann"), 10h);
    add_job(workload, 2h + 1s, JobSketch{6_cpus, 1h}.group("ann"), 1h);
    add_job(workload, 3h, JobSketch{1_cpus, limit}.group("bob").array(3), 1min);
    const Duration last_start{run_of(workload, "fair", {}).tasks.back().start};
    EXPECT_LE(last_start, limit == endless ? 3h + 2min : 3h);
  }
}

TEST(Fair, NamesABadWeight) {
  for (const char* weights : {"ann", "ann=0", "ann=-1", "ann=x", "ann=nan", "ann=1,ann=2"}) {
    EXPECT_THAT(
        [&] {
          built_plugins().load(settings_of("fair", {{"weights", weights}}));
        },
        testing::ThrowsMessage<std::exception>(HasSubstr("ann")))
        << weights;
  }
}

}  // namespace
}  // namespace rota::test
