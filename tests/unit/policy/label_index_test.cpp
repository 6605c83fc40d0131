#include "tests/unit/policy/fixture.hpp"

namespace rota::policy::test {
namespace {

TEST(PolicyLabelIndex, FindsTheWorkersOfAnyValueUnlessTheyAreTooMany) {
  LabelIndex index;
  index.add(w1, {{"rack", "a"}});
  index.add(w2, {{"rack", "b"}});
  index.add(w3, {{"rack", "c"}, {"zone", "a"}});
  const Selector a_or_b{.label = "rack", .values = {"a", "b"}};
  EXPECT_THAT(index.matching(a_or_b, 2).value(), UnorderedElementsAre(w1, w2));
  EXPECT_FALSE(index.matching(a_or_b, 1));
  EXPECT_FALSE(index.matching({.label = "rack", .values = {"a"}, .negated = true}, 9));

  index.remove(w1, {{"rack", "a"}});
  EXPECT_THAT(index.matching(a_or_b, 2).value(), ElementsAre(w2));
  index.check_invariants(3);
}

TEST(PolicyLabelIndex, TheFilterNeverMissesAWorkerThatTheRulesExclude) {
  const auto bits = bits_of({{"rack", "a"}});
  const auto may_exclude = [&](const std::string& place) {
    return (bits_excludable_by(*request_for(1_cpus, 1h, place).rules) & bits) != 0;
  };
  EXPECT_TRUE(may_exclude("--require rack!=a"));
  EXPECT_TRUE(may_exclude("--require zone=x"));
  EXPECT_TRUE(may_exclude("--with app=db"));
  EXPECT_FALSE(may_exclude("--prefer rack=b"));
}

}  // namespace
}  // namespace rota::policy::test
