// These tests drive the history of an instance's costs, and the model that predicts from them.
#include "core/overhead/cost_history.hpp"
#include "core/overhead/model.hpp"
#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

using namespace std::chrono_literals;

constexpr TimePoint origin{1000h};

Account costing(Duration busy, std::int64_t tasks = 0) {
  Account account{.starts = tasks, .tasks = tasks};
  account.costs.busy_ns[raw(Work::control)] = std::chrono::nanoseconds{busy}.count();
  return account;
}

TEST(CostHistory, KeepsAYearInLittleRoomAndAnswersWithinATenthOfTheSpan) {
  overhead::CostHistory history;
  auto now = origin;
  for (int minute = 0; minute < 100'000; ++minute) history.add(costing({}, 1), now += 5min);
  EXPECT_LE(history.size(), 1024U);
  EXPECT_EQ(history.since(TimePoint::min()).all.tasks, 100'000);
  for (const std::int64_t steps : {1, 30, 1000, 50'000}) {
    const auto period = history.since(now - steps * 5min);
    EXPECT_EQ(period.all.tasks, (WallClock{}.at(now) - period.from) / 5min)
        << "the period says where it really begins";
    EXPECT_THAT(period.all.tasks, AllOf(Ge(steps), Le(steps + steps / 10)));
  }
}

TEST(CostHistory, FindsItsBusiestIntervalsAndJoinsReportsThatComeTogether) {
  overhead::CostHistory history;
  history.add(costing(100s), origin);
  history.add(costing(50s, 30), origin + 1s);
  history.add(costing(1s), origin + 2s);
  history.add(costing(2s, 100), origin + 2s + 1ms);
  history.add(costing(4s), origin + 2s + 2ms);
  history.add(costing(8s, 50), origin + 3s);
  history.add(costing(100s), origin + 2h);
  // The next process's clock is behind, so the history moves back.
  history.resume(origin);
  history.add(costing(100s), origin);
  const auto period = history.since(TimePoint::min());
  EXPECT_EQ(period.all.costs.busy_s(), 365);
  EXPECT_EQ(period.busiest.costs.busy_s(), 15);
  EXPECT_EQ(period.busiest.tasks, 150);
  EXPECT_EQ(period.peak_tasks_per_s, 99);
}

TEST(Histogram, ABucketIncludesItsBound) {
  Histogram histogram;
  for (const Duration length : {0us, 10us, 11us, Duration{24h * 400}}) histogram.observe(length);
  EXPECT_EQ(histogram.counts.front(), 2);
  EXPECT_EQ(histogram.counts[1], 1);
  EXPECT_EQ(histogram.counts.back(), 1);
}

TEST(Verdict, TurnsAtTenTimesTheOverhead) {
  auto account = costing(1s);
  account.compute = 9999ms;
  EXPECT_STREQ(overhead::verdict_of(account), "scheduling-bound");
  account.compute = 10s;
  EXPECT_STREQ(overhead::verdict_of(account), "compute-bound");
}

/// Returns the account of a thousand tasks. Each took 1 ms of a slot and 1 ms to load, 0.1 ms of
/// the policy, and 1.5 ms of CPU.
Account measured() {
  Account account{.tasks = 1000,
                  .light_tasks = 1000,
                  .start_up = 1s,
                  .start_up_cpu = 1s,
                  .commits = 100,
                  .commit_time = 5s};
  account.costs.unit_ns[raw(SerialUnit::slot)] = 1'000'000'000;
  account.costs.unit_ns[raw(SerialUnit::policy)] = 100'000'000;
  account.costs.unit_ns[raw(SerialUnit::journal)] = 5'010'000'000;
  account.costs.cpu_ns[raw(Term::execution)] = 500'000'000;
  return account;
}

TEST(Prediction, LongTasksRunInWaves) {
  const auto result =
      overhead::predict(measured(), {.tasks = 101, .runtime = 10s, .slots = 10}, 10);
  EXPECT_NEAR(result.makespan_s, 11 * 10.002 + 0.1, 1e-9);
  EXPECT_NEAR(result.efficiency, 101 / result.makespan_s, 1e-9);
  EXPECT_EQ(result.term, std::nullopt);
  EXPECT_NEAR(result.shortest_task_s, 0.018, 1e-9);
}

TEST(Prediction, EmptyTasksWaitForTheirSlotOrForACore) {
  const auto few = overhead::predict(measured(), {.tasks = 10'000, .slots = 2}, 2);
  EXPECT_NEAR(few.makespan_s, 10.1, 1e-9);
  EXPECT_EQ(std::pair(few.limit, few.term),
            std::pair(std::string_view{"slots"}, std::optional{Term::execution}));
  const auto crowded = overhead::predict(measured(), {.tasks = 10'000, .slots = 16}, 2);
  EXPECT_NEAR(crowded.makespan_s, 7.6, 1e-9);
  EXPECT_EQ(crowded.limit, "cpu");
}

TEST(Prediction, ManySlotsWaitForTheSlowestActorButNotForCommits) {
  const auto result = overhead::predict(
      measured(), {.tasks = 10'000'000, .runtime = 100ms, .slots = 10'000}, 10'000);
  EXPECT_NEAR(result.makespan_s, 1000.2, 1e-6);
  EXPECT_EQ(std::pair(result.limit, result.term),
            std::pair(std::string_view{"policy"}, std::optional{Term::schedule}));
  const Duration shortest{std::llround(result.shortest_task_s * 1e6)};
  const overhead::Campaign longer{.tasks = 10'000'000, .runtime = shortest, .slots = 10'000};
  EXPECT_NEAR(overhead::predict(measured(), longer, 10'000).efficiency, 0.9, 0.002);
}

TEST(Prediction, ChildrenShareThePlacingUntilTheirParentCannotRecordFaster) {
  const auto spread = [](std::int64_t children) {
    return overhead::predict(measured(),
                             {.tasks = 10'000'000, .slots = 10'000, .fan_out = children}, 10'000);
  };
  const double waits_s = 5 * 0.05 + 0.025;
  EXPECT_NEAR(spread(4).makespan_s, 250 + waits_s, 1e-6);
  EXPECT_EQ(spread(4).limit, "policy");
  EXPECT_NEAR(spread(50).makespan_s, 100 + waits_s, 1e-3);
  EXPECT_EQ(spread(50).limit, "parent");
}

TEST(Prediction, WorkersOfOneHostShareItsCores) {
  const WorkerInfo worker{
      .host = "a", .capacity = {.cpus_milli = 8 * whole}, .cores_milli = 2 * whole};
  EXPECT_EQ(overhead::cores_behind(4, {worker, worker}), 2);
  EXPECT_EQ(overhead::cores_behind(160, {worker, worker}), 20);
  EXPECT_EQ(overhead::cores_behind(5, {}), 5);
}

}  // namespace
}  // namespace rota::test
