#include "core/tree/children.hpp"

#include "tests/unit/tree/tree_parts.hpp"

namespace rota::test {
namespace {

using ChildrenTest = TreeParts;

TEST_F(ChildrenTest, TheRouterHearsOnlyOfChanges) {
  const auto& child = start_child(2_cpus);
  EXPECT_TRUE(children.announce(children.rows(), out));
  EXPECT_FALSE(children.announce(children.rows(), out));
  lose_child(child);
  EXPECT_TRUE(children.announce(children.rows(), out));
  const auto row = sent<messages::Children>().at(1).rows.at(0);
  EXPECT_FALSE(row.running);
  EXPECT_EQ(row.attempt, 2U);
}

TEST_F(ChildrenTest, AChildIsAskedToDrainOnce) {
  const auto id = start_child(2_cpus).id.job;
  children.ask_to_drain(id);
  children.ask_to_drain(id);
  EXPECT_EQ(asked<Stop>().size(), 1U);
}

TEST_F(ChildrenTest, RequestsEndWithTheChildAndLaterOnesGoToItsRecords) {
  const auto& child = start_child(2_cpus);
  children.ask(child, Stop{});
  lose_child(child);
  children.ask(child, Collect{});
  requests.send_due(now, out);
  EXPECT_THAT(sent<ToChild>(), ElementsAre(testing::Field(&ToChild::has_ended, true)));
  EXPECT_FALSE(children.on_connected({child.id.job, 2}));
}

}  // namespace
}  // namespace rota::test
