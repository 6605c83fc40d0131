#include "core/resource/barriers.hpp"

#include "tests/unit/resource/fixture.hpp"

namespace rota::resource {
namespace {

/// Returns the request of a node that has reached the first barrier, and has put one value.
Gather first_barrier_of(std::uint32_t node) {
  return {.attempt = AttemptId{1},
          .node = node,
          .nodes = 2,
          .reached = 1,
          .awaits = 1,
          .values = {{std::to_string(node), "value"}}};
}

TEST(Barriers, EachNodeGetsAllTheValuesOnceTheLastHasArrived) {
  Barriers barriers;
  Outbox out{{Role::resource}};
  barriers.on_gather({}, first_barrier_of(0));
  barriers.answer(out);
  EXPECT_THAT(out.envelopes(), IsEmpty());
  barriers.on_gather({}, first_barrier_of(1));
  barriers.answer(out);
  const auto answers = take_sent<Gathered>(out);
  ASSERT_EQ(answers.size(), 2U);
  EXPECT_EQ(answers[0].values.size(), 2U);
}

TEST(Barriers, NobodyWaitsForANodeThatHasEnded) {
  Barriers barriers;
  Outbox out{{Role::resource}};
  barriers.on_gather({}, first_barrier_of(0));
  barriers.on_node_ended(AttemptId{1}, 1);
  barriers.answer(out);
  EXPECT_EQ(take_sent<Gathered>(out).size(), 1U);
}

}  // namespace
}  // namespace rota::resource
