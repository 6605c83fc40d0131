// Replays random workloads on random clusters, and has the checker judge them. A failure names its
// seed.
#include <algorithm>
#include <numeric>

#include "tests/support/matchers.hpp"
#include "tests/support/random_runs.hpp"
#include "tests/support/reference_scheduler.hpp"
#include "tests/support/scenario.hpp"

namespace rota::test {
namespace {

constexpr unsigned seeds = 150;

class AnyPreset : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Properties, AnyPreset,
                         testing::Values("fcfs", "fcfs-relaxed", "easy", "conservative", "gpu",
                                         "multilevel", "flow", "fair", "adaptive"));

TEST_P(AnyPreset, OvercommitsNothingBreaksNoConstraintAndRunsAllThatCanRun) {
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    const auto run = random_run(seed, GetParam());
    ASSERT_EQ(checker::overcommitment(run), "") << "seed " << seed;
    ASSERT_EQ(checker::broken_constraint(run), "") << "seed " << seed;
    ASSERT_EQ(checker::lost_work(run), "") << "seed " << seed;
  }
}

TEST_P(AnyPreset, KeepsAJobsTurnUnderMaxRunningAndThroughARetryOrARequeue) {
  Scenario rota{GetParam(), {{"batch-window", "0s"}}};
  auto sweep = JobSketch{1_cpus}.priority(1).array(2);
  sweep.options.max_running = 1;
  auto retried = JobSketch{1_cpus}.priority(1);
  retried.options.retries = 1;
  rota.worker(2_cpus).submit("sweep", sweep).submit("retried", retried).submit("later", 1_cpus);
  rota.finish("sweep_1").finish("retried", 1).control(Verb::requeue, "retried");
  EXPECT_THAT(rota.started(), ElementsAre("sweep_1", "retried", "sweep_2", "retried", "retried"));
  EXPECT_THAT(rota.finish("sweep_2").running(), ElementsAre("retried", "later"));
}

/// Returns a deep queue in which hardly any two jobs or workers are equal.
sim::Workload unlike_workload(Dice& dice) {
  auto workload = on_one_worker({});
  workload.workers.resize(static_cast<std::size_t>(dice.from(1, 12)), workload.workers.front());
  for (auto& worker : workload.workers) {
    worker.name = worker.labels["name"] = std::to_string(&worker - workload.workers.data());
    worker.capacity = {dice.from(4, 16) * whole, dice.from(8'000, 32'000) << 20U, 0,
                       dice.from(1'000, 2'000)};
  }
  for (Duration submit{}; workload.jobs.size() < 400; submit += dice.among({0s, 0s, 0s, 1s})) {
    auto job = JobSketch{dice.among({1_cpus, 1_cpus, 2_cpus, 4_cpus}), dice.from(10, 200) * 1s};
    job.options.request.each.mem_bytes = dice.from(500, 8'000) << 20U;
    job.options.request.each.disk_bytes = dice.among<std::int64_t>({0, dice.from(200, 900)});
    add_job(workload, submit, job.priority(dice.one_in(20) ? 1 : 0), dice.from(1, 100) * 1s);
  }
  return workload;
}

TEST_P(AnyPreset, RunsAllOfADeepQueueOfUnlikeJobs) {
  for (unsigned seed = 1; seed <= 5; ++seed) {
    Dice dice{seed};
    const auto run = run_of(unlike_workload(dice), GetParam(), {});
    ASSERT_EQ(checker::overcommitment(run), "") << "seed " << seed;
    ASSERT_EQ(checker::lost_work(run), "") << "seed " << seed;
  }
}

TEST(Properties, BatchPluginsStartWhateverHasRoomInADeepQueueOfUnlikeJobs) {
  std::vector<std::size_t> all(400);
  std::iota(all.begin(), all.end(), 0);
  for (unsigned seed = 1; seed <= 5; ++seed) {
    Dice dice{seed};
    const auto workload = unlike_workload(dice);
    for (const char* preset : {"gpu", "flow"}) {
      const auto run = run_of(workload, preset, {{"max-wait", "never"}, {"batch-window", "0s"}});
      ASSERT_EQ(checker::idle_room(run, all), "") << preset << ", seed " << seed;
    }
  }
}

TEST_P(AnyPreset, GivesTheSameScheduleWhetherOrNotTheQueueLagsBehind) {
  for (unsigned seed = 1; seed <= seeds / 3; ++seed) {
    Dice dice{seed};
    auto workload = random_workload(dice, Mix::everything);
    const auto values = random_values(dice, GetParam());
    const auto lagging = run_of(workload, GetParam(), values);
    // A job with --fail-fast makes the replay tell the queue of every event at once.
    workload.jobs.push_back(
        {.submit = 1000h, .options = share(JobOptions{.hold = true, .fail_fast = true})});
    const auto prompt = run_of(workload, GetParam(), values);
    for (std::size_t nth = 0; nth < lagging.tasks.size(); ++nth) {
      ASSERT_EQ(lagging.tasks[nth].start, prompt.tasks[nth].start) << "seed " << seed;
      ASSERT_EQ(lagging.tasks[nth].gpus_by_worker, prompt.tasks[nth].gpus_by_worker)
          << "seed " << seed;
    }
  }
}

TEST(Properties, DependantsRunAfterTheirPrerequisitesHoweverLongAgoThoseEnded) {
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    Dice dice{seed};
    auto workload = on_one_worker({4_cpus});
    std::vector<std::pair<std::size_t, std::size_t>> edges;  // Each edge joins two tasks.
    std::vector<std::size_t> first_task{0};
    for (Duration submit{}; workload.jobs.size() < 40; submit += dice.among({0s, 2s, 100s})) {
      auto options = JobSketch{dice.from(1, 4) * whole, 1h}.options;
      if (dice.one_in(4)) options.indices.append(1, 1, 3);
      for (auto count = workload.jobs.empty() ? 0 : dice.from(0, 2); count > 0; --count) {
        const auto other = static_cast<std::size_t>(dice.from(1, std::ssize(workload.jobs)));
        options.dependencies.push_back({dice.among({After::ok, After::any}), {JobId{other}, {}}});
        edges.emplace_back(first_task[other] - 1, first_task.back());
      }
      first_task.push_back(first_task.back() + options.indices.tasks());
      workload.jobs.push_back({.submit = submit,
                               .options = share(std::move(options)),
                               .runtime = dice.from(1, 20) * 1s});
    }
    const auto run = run_of(workload, "easy", {});
    ASSERT_EQ(checker::lost_work(run), "") << "seed " << seed;
    for (const auto& [before, after] : edges)
      ASSERT_LE(run.tasks[before].end, run.tasks[after].start) << "seed " << seed;
  }
}

TEST(Properties, StrictFcfsKeepsTheOrder) {
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    ASSERT_EQ(checker::broken_order(random_run(seed, "fcfs")), "") << "seed " << seed;
  }
}

TEST(Properties, RelaxedFcfsPassesOnlyOntoWorkersThatNoJobAheadCouldUse) {
  unsigned with_passing = 0;
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    const auto run = random_run(seed, "fcfs-relaxed");
    ASSERT_EQ(checker::stolen_worker(run), "") << "seed " << seed;
    with_passing += checker::broken_order(run).empty() ? 0 : 1;
  }
  EXPECT_GT(with_passing, seeds / 4);
}

TEST(Properties, NoReservationMovesLater) {
  std::size_t moved_earlier = 0;
  for (unsigned seed = 1; seed <= 2 * seeds; ++seed) {
    for (const char* preset : {"easy", "conservative"}) {
      const auto run = random_run(seed, preset, Mix::promises_hold);
      ASSERT_EQ(checker::broken_promise(run), "") << preset << ", seed " << seed;
      for (const auto& task : run.tasks)
        moved_earlier += !task.promises.empty() && task.start < task.promises[0] ? 1 : 0;
    }
  }
  EXPECT_GT(moved_earlier, 10 * seeds);
}

TEST(Properties, NoReservationMovesLaterAmongFractionsOfGpus) {
  for (unsigned seed = 1; seed <= 2 * seeds; ++seed) {
    Dice dice{seed};
    auto workload = on_one_worker({.cpus_milli = 64_cpus, .gpus_milli = dice.from(2, 4) * whole});
    for (Duration submit{}; workload.jobs.size() < 40; submit += dice.among({0s, 0s, 1s, 9s})) {
      const auto milli = dice.among<std::int64_t>({200, 300, 500, 600, 700, 1000, 2000});
      const auto job = JobSketch{1_cpus, dice.from(1, 40) * 1s}.gpus(milli);
      add_job(workload, submit, job, dice.from(1, 60) * 1s);
    }
    for (const char* preset : {"easy", "conservative"}) {
      const auto run = run_of(workload, preset, {});
      ASSERT_EQ(checker::overcommitment(run), "") << preset << ", seed " << seed;
      ASSERT_EQ(checker::broken_promise(run), "") << preset << ", seed " << seed;
    }
  }
}

TEST(Backfill, AJobThatFitsOnlyTheSumOfTheGpusHoldsUpNoOther) {
  auto workload = on_one_worker({.cpus_milli = 4_cpus, .gpus_milli = 2 * whole});
  add_job(workload, 0s, JobSketch{1_cpus, 1h}.gpus(600), 1h);
  add_job(workload, 0s, JobSketch{1_cpus, 1h}.gpus(600), 1h);
  add_job(workload, 0s, JobSketch{2_cpus, 1h}.gpus(500), 1h);
  add_job(workload, 0s, JobSketch{1_cpus, 1min}, 1min);
  for (const char* preset : {"easy", "conservative"}) {
    const auto run = run_of(workload, preset, {});
    EXPECT_EQ(run.tasks[3].start, run.tasks[0].start) << preset;
    EXPECT_EQ(run.tasks[2].promises.at(0), run.tasks[2].start) << preset;
  }
}

TEST(Properties, BackfillFollowsTheRuleAtAnyDepth) {
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    Dice dice{seed};
    const auto cpus = dice.from(4, 40);
    auto workload = on_one_worker({cpus * whole});
    std::vector<reference::Job> jobs;
    for (std::int64_t submit = 0; jobs.size() < 120; submit += dice.among({0, 0, 1, 9})) {
      const reference::Job job{.submit = submit,
                               .processors = dice.from(1, dice.among({cpus / 4, cpus})),
                               .limit = dice.from(1, 40),
                               .runtime = dice.from(1, 40)};
      jobs.push_back(job);
      add_job(workload, submit * 1s, JobSketch{job.processors * whole, job.limit * 1s},
              job.runtime * 1s);
    }
    const auto queue = dice.among<std::int64_t>({1, 2, 7, 20, 1000});
    const auto reservations = dice.among<std::int64_t>({1, 1, 2, 6, 1000});
    const auto run = run_of(workload, "conservative",
                            {{"queue-depth", std::to_string(queue)},
                             {"reservation-depth", std::to_string(reservations)}});
    const auto expected = reference::starts_with_backfill(jobs, cpus, queue, reservations);
    for (std::size_t nth = 0; nth < expected.size(); ++nth) {
      ASSERT_EQ(Duration{run.tasks[nth].start}, expected[nth] * 1s)
          << "seed " << seed << ", job " << nth + 1;
    }
  }
}

TEST(Properties, TheIndexAndTheMemosFindWhatAPlainWalkFinds) {
  using Also = policy::Backlog::Also;
  std::size_t skips = 0;
  const auto compare = [&](policy::Planner& planner) {
    auto& backlog = planner.backlog();
    auto& matcher = planner.timeline().matcher();
    if (backlog.first() == nullptr) return;
    for (const auto also : {Also{}, Also{.with_slot = true}, Also{.without_slot = true}}) {
      auto* expected = backlog.next(*backlog.first());
      for (; expected != nullptr && !expected->reservation;
           expected = backlog.next(*expected), ++skips) {
        // This copy has no memo and no shortlist.
        policy::Shape unknown{.request = expected->shape->request};
        const auto roomy = std::ranges::count_if(
            planner.timeline().workers().all(),
            [&](const auto& worker) { return matcher.has_room_now(*worker, unknown); });
        // Ties between the nodes of one task can forbid workers that each have room.
        const bool has_room = roomy >= unknown.request.nodes &&
                              (unknown.request.nodes == 1 || matcher.has_room_now(unknown));
        if (has_room) break;
        if (matcher.has_no_slot(unknown) ? also.without_slot : also.with_slot) break;
      }
      ASSERT_EQ(backlog.next_to_fit(*backlog.first(), also), expected);
    }
  };
  for (unsigned seed = 1; seed <= seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    random_run(seed, "easy", Mix::everything, compare);
    Dice dice{seed};
    if (seed <= 5) run_of(unlike_workload(dice), "easy", {}, compare);
  }
  EXPECT_GT(skips, 100 * seeds);
}

TEST(Checker, FindsEachKindOfFault) {
  auto workload = on_one_worker({4_cpus});
  for (const auto cpus : {3_cpus, 4_cpus, 1_cpus}) add_job(workload, 0s, JobSketch{cpus, 10s}, 10s);
  auto run = run_of(workload, "easy", {});
  EXPECT_THAT(checker::broken_order(run), HasSubstr("task 3 (start 0) passed task 2"));
  EXPECT_THAT(checker::stolen_worker(run), HasSubstr("task 3 (start 0) took a worker"));
  ++run.tasks[1].start;
  EXPECT_THAT(checker::broken_promise(run), HasSubstr("task 2"));
  EXPECT_THAT(checker::lost_work(run), HasSubstr("task 2"));
  run.tasks[1].start = 1;
  EXPECT_THAT(checker::overcommitment(run), HasSubstr("task 2"));
}

TEST(Checker, FindsEachKindOfBrokenConstraint) {
  auto workload = on_one_worker({4_cpus});
  workload.jobs.assign(2, {.options = share(JobOptions{}), .runtime = 10s});
  auto good = run_of(workload, "easy", {});
  good.tasks[0].place.tags = {"a=1"};
  ASSERT_EQ(checker::broken_constraint(good), "");
  for (const checker::Place& place :
       std::initializer_list<checker::Place>{{.require = {{"name", {"two"}}}},
                                             {.with = {{"a=2", "name"}}},
                                             {.apart = {{"a=1", "rack"}}}}) {
    auto run = good;
    run.tasks[1].place = place;
    EXPECT_THAT(checker::broken_constraint(run), HasSubstr("task 2"));
  }
  good.workers[0].taints = {"slow"};
  EXPECT_THAT(checker::broken_constraint(good), HasSubstr("task 1"));
  good.workers[0].taints.clear();
  ++good.tasks[1].start;
  EXPECT_THAT(checker::idle_room(good, {0, 1}), HasSubstr("task 2"));
}

}  // namespace
}  // namespace rota::test
