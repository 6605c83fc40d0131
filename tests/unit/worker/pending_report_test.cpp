#include "core/worker/pending_report.hpp"

#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

using namespace std::chrono_literals;

class PendingReportTest : public testing::Test {
 protected:
  void add_exit(Outcome outcome, bool is_urgent) {
    pending.add_exit({.result = {.outcome = outcome}}, is_urgent, now);
  }

  const TimePoint now = TimePoint{} + 1h;
  worker::PendingReport pending;
};

TEST_F(PendingReportTest, MoreUrgentNewsMakesTheReportDueSoonerAndNoNewsMakesItDueLater) {
  EXPECT_EQ(pending.due(), never);
  add_exit(Outcome::lost, /*is_urgent=*/true);
  EXPECT_EQ(pending.due(), now + 250ms);
  add_exit(Outcome::exited, /*is_urgent=*/false);
  EXPECT_EQ(pending.due(), now + 25ms);
  add_exit(Outcome::exited, /*is_urgent=*/true);
  EXPECT_EQ(pending.due(), now);
  add_exit(Outcome::lost, /*is_urgent=*/false);
  pending.add_cache_news({}, now);
  EXPECT_EQ(pending.due(), now);
}

TEST_F(PendingReportTest, TakingTheReportBeginsAnEmptyOneThatIsDueAtTheGivenTime) {
  pending.add_vacated(AttemptId{1}, now);
  pending.add_returned(AttemptId{2}, now);
  const auto report = pending.take(now + 5s);
  EXPECT_THAT(report.vacated, ElementsAre(AttemptId{1}));
  EXPECT_THAT(report.returned, ElementsAre(AttemptId{2}));
  EXPECT_EQ(pending.due(), now + 5s);

  const auto next = pending.take(never);
  EXPECT_THAT(next.vacated, IsEmpty());
  EXPECT_THAT(next.returned, IsEmpty());
}

TEST_F(PendingReportTest, ANewSessionHearsOfTheWholeCacheAndOfNoDiscardedNews) {
  pending.add_cache_news({.inputs = {{1, 10}, {2, 20}}, .bytes = 30}, now);
  pending.take(never);
  pending.add_cache_news({.inputs = {{1, 0}, {3, 5}}, .bytes = 25}, now);
  pending.add_vacated(AttemptId{1}, now);
  pending.discard_news();
  pending.add_whole_cache(now);
  const auto report = pending.take(never);
  EXPECT_THAT(report.vacated, IsEmpty());
  const auto cache = report.cache.value_or(CacheNews{});
  EXPECT_TRUE(cache.is_all);
  EXPECT_EQ(cache.bytes, 25);
  EXPECT_THAT(cache.inputs, ElementsAre(Pair(2, 20), Pair(3, 5)));
}

TEST_F(PendingReportTest, CountingLossesAsStoppedLeavesOtherOutcomesAlone) {
  add_exit(Outcome::lost, /*is_urgent=*/false);
  add_exit(Outcome::timeout, /*is_urgent=*/false);
  pending.count_losses_as_stopped();
  const auto exits = pending.take(never).exits;
  ASSERT_EQ(exits.size(), 2U);
  EXPECT_EQ(exits[0].result.outcome, Outcome::stopped);
  EXPECT_EQ(exits[1].result.outcome, Outcome::timeout);
}

}  // namespace
}  // namespace rota::test
