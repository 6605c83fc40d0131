#include "core/tree/collector.hpp"

#include "tests/unit/tree/tree_parts.hpp"

namespace rota::test {
namespace {

/// The child has the last two of a job's four tasks.
class CollectorTest : public TreeParts {
 protected:
  CollectorTest() {
    portions.assign(job, child.id, {2, 4}, now);
    commit();
  }

  /// Returns a page which says that the portion's first task has started, and perhaps ended.
  Collected page_of_first_task(std::optional<RecordedResult> result) {
    const AttemptRow row{.result = std::move(result), .instance = "/c1"};
    return {
        .news = {{.portion = job.flags.portions.at(0).id, .job = JobId{9}, .attempts = {{0, row}}}},
        .last = 1};
  }

  tree::Collector collector{table,    commits,  attempts, dependants,
                            outcomes, children, portions, history};
  const tree::Child& child = start_child(2_cpus);
  jobs::Job& job = add_spread_job(4);
};

TEST_F(CollectorTest, AResultThatIsCollectedTwiceCountsOnce) {
  for (int time = 0; time < 2; ++time)
    collector.on_collected(child, page_of_first_task(RecordedResult{}), now, out);
  EXPECT_EQ(job.completed, TaskSet::of(2));
  EXPECT_EQ(job.counts[State::completed], 1);
  EXPECT_EQ(job.in_children(), TaskSet::of(3));
}

TEST_F(CollectorTest, AStartByAnotherClockLiesBetweenTheAssignmentAndTheNews) {
  const auto portion = job.flags.portions.at(0).id;
  const auto clock = table.wall_clock();
  const AttemptRow too_early{.start = clock.at(now - 15min), .instance = "/c1"};
  const AttemptRow too_late{.start = clock.at(now + 24h), .instance = "/c1"};
  collector.on_collected(child,
                         {.news = {{.portion = portion,
                                    .job = JobId{9},
                                    .attempts = {{0, too_early}, {1, too_late}}}}},
                         now + 2s, out);
  EXPECT_EQ(not_null(attempts.find(portion)).start, now);
  EXPECT_EQ(not_null(attempts.find(AttemptId{raw(portion) + 1})).start, now + 2s);
}

TEST_F(CollectorTest, TheNextPageIsAskedForOnlyOnceTheLastIsDurable) {
  collector.on_collected(child, page_of_first_task(std::nullopt), now, out);
  collector.ask_for_news(child);
  EXPECT_THAT(asked<Collect>(), IsEmpty());
  commit();
  collector.ask_for_news(child);
  collector.ask_for_news(child);
  EXPECT_THAT(asked<Collect>(), ElementsAre(testing::Field(&Collect::after, 1U)));
}

TEST_F(CollectorTest, TheTasksOfAChildThatCannotReportComeBackAndAStartedOneCountsAsLost) {
  collector.on_collected(child, page_of_first_task(std::nullopt), now, out);
  lose_child(child);
  collector.give_up_on(child.id, now, out);
  EXPECT_EQ(job.idle, job.all_tasks());
  EXPECT_EQ(table.history({job.id, 2}).losses, 1U);
  EXPECT_EQ(table.history({job.id, 3}).losses, 0U);
  EXPECT_FALSE(collector.is_done_with(child.id.job));
  commit();
  EXPECT_TRUE(collector.is_done_with(child.id.job));
}

}  // namespace
}  // namespace rota::test
