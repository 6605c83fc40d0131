#include "core/tree/spread_history.hpp"

#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

using namespace std::chrono_literals;

TEST(SpreadHistoryTest, AChildIsCrowdedForTwiceAsLongEachTimeUntilItStartsATask) {
  constexpr JobId job{2};
  constexpr JobId child{1};
  tree::SpreadHistory history;
  history.on_recalled(job, child, 3, TimePoint{10s});
  EXPECT_EQ(history.record_of(job, child).crowded_until, TimePoint{11s});
  history.on_refused(job, child, TimePoint{20s});
  EXPECT_EQ(history.record_of(job, child).crowded_until, TimePoint{22s});
  history.on_task_started(job, child, TimePoint{21s});
  EXPECT_FALSE(history.record_of(job, child).is_crowded(TimePoint{21s}));
}

TEST(SpreadHistoryTest, TheMeanStartsAtTheFirstRunTimeAndThenMovesSlowly) {
  tree::SpreadHistory history;
  history.on_task_ended(JobId{1}, 1s);
  history.on_task_ended(JobId{1}, 17s);
  EXPECT_EQ(history.mean_run_time(JobId{1}), 2s);
}

}  // namespace
}  // namespace rota::test
