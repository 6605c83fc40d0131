#include "core/tree/spreader.hpp"

#include "tests/unit/tree/tree_parts.hpp"

namespace rota::test {
namespace {

class SpreaderTest : public TreeParts {
 protected:
  void spread() {
    spreader.reconsider();
    spreader.advance(now, out);
  }

  tree::Spreader spreader{table, commits, workers,  withdrawals, readiness,
                          phase, parent,  children, portions,    history};
};

TEST_F(SpreaderTest, EachChildGetsTwoTasksForEachSlot) {
  start_child(1_cpus);
  start_child(3_cpus);
  const auto& job = add_spread_job(100);
  spread();
  ASSERT_EQ(job.flags.portions.size(), 2U);
  EXPECT_EQ(job.flags.portions[0].tasks.size(), 2U);
  EXPECT_EQ(job.flags.portions[1].tasks.size(), 6U);
  EXPECT_EQ(spreader.explain(job, 2, now).child, "/c2");
}

TEST_F(SpreaderTest, AJobOfHigherPriorityTakesTheRoomFirst) {
  start_child(2_cpus);
  const auto& ordinary = add_spread_job(100);
  const auto& urgent = add_spread_job(100, 1);
  spread();
  EXPECT_EQ(urgent.in_children().size(), 4U);
  EXPECT_TRUE(ordinary.in_children().empty());
}

TEST_F(SpreaderTest, TasksOnOfferHereAreTakenBackWhenAChildAppears) {
  auto& job = add_spread_job(100);
  EXPECT_EQ(spreader.own_share(job, now), unlimited);
  offer_all(job);
  const auto& child = start_child(2_cpus);
  spread();
  EXPECT_TRUE(job.offered.empty());
  history.on_refused(job.id, child.id.job, now);
  EXPECT_EQ(spreader.own_share(job, now), unlimited);
}

TEST_F(SpreaderTest, ATaskThatWasOnOfferGoesToAChildOnlyOnceItCannotStartHere) {
  auto& job = add_spread_job(100);
  offer_all(job);
  start_child(2_cpus);
  spread();
  EXPECT_TRUE(job.in_children().empty());
  withdrawals.on_withdrawn({sent<Withdraw>().at(0).serial}, now);
  spread();
  EXPECT_EQ(job.in_children().size(), 4U);
}

}  // namespace
}  // namespace rota::test
