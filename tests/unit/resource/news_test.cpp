#include "core/resource/news.hpp"

#include "tests/unit/resource/fixture.hpp"

namespace rota::resource {
namespace {

TEST(ResourceNews, SendsNothingWhileItHasNothingToSay) {
  News news;
  Outbox out{{Role::resource}};
  news.send_changes(0, {}, out);
  news.send_progress(out);
  EXPECT_THAT(out.envelopes(), IsEmpty());
  news.all_workers_recovered();
  news.send_progress(out);
  news.send_progress(out);
  EXPECT_EQ(take_sent<Progress>(out).size(), 1U);
}

TEST(ResourceNews, ChangesThatWereHeldBackSaySinceWhenTheyHaveWaited) {
  News news;
  Outbox out{{Role::resource}};
  news.hold_back_changes(TimePoint{1s});
  news.tell_policy(WorkerGone{w1});
  news.hold_back_changes(TimePoint{2s});
  news.tell_policy(WorkerGone{w2});
  news.send_changes(5, TimePoint{3s}, out);
  const auto changes = take_sent<Changes>(out).at(0);
  EXPECT_EQ(changes.since, TimePoint{2s});
  EXPECT_EQ(changes.warnings, 5U);
  EXPECT_EQ(std::get<WorkerGone>(changes.events.at(1)).worker, w2);
}

TEST(ResourceNews, GivesEachCountOnce) {
  News news;
  news.count_start(StartKind::backfill);
  news.refuse({.why = Refusal::stale});
  Activity counts;
  news.give_counts(counts);
  news.give_counts(counts);
  EXPECT_THAT(counts.starts, ElementsAre(0, 1, 0));
  EXPECT_THAT(counts.placements, ElementsAre(1, 0, 1, 0, 0, 0, 0, 0));
}

}  // namespace
}  // namespace rota::resource
