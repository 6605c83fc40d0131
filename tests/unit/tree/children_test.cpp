#include "core/tree/children.hpp"

#include "tests/unit/tree/tree_parts.hpp"

namespace rota::test {
namespace {

using ChildrenTest = TreeParts;

TEST_F(ChildrenTest, TheRouterHearsOnlyOfChanges) {
  const auto& child = start_child(2_cpus);
  EXPECT_TRUE(children.announce({children.rows()}, out));
  EXPECT_FALSE(children.announce({children.rows()}, out));
  lose_child(child);
  EXPECT_TRUE(children.announce({children.rows()}, out));
  const auto row = sent<messages::Children>().back().rows.at(0);
  EXPECT_FALSE(row.running);
  EXPECT_NE(row.life, 0U) << "its scheduler stays";
}

TEST_F(ChildrenTest, MemoryThatIsNotStatedStaysInProportionToTheCpus) {
  const auto& child = start_child(2_cpus);
  attempts.resize({.id = child.attempt.value(), .request = {.each = {2_cpus, 4_gb}}}, {});
  EXPECT_EQ(children.to_hold(child, {.each = {3_cpus}}).each.mem_bytes, 6_gb);
  EXPECT_EQ(children.to_hold(child, {.each = {3_cpus, 1_gb}}).each.mem_bytes, 1_gb);
}

}  // namespace
}  // namespace rota::test
