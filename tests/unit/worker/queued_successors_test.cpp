#include "core/worker/queued_successors.hpp"

#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

using namespace std::chrono_literals;

class QueuedSuccessorsTest : public testing::Test {
 protected:
  void TearDown() override { queued.check_invariants(); }

  void add(std::initializer_list<std::uint64_t> ids) {
    for (const auto id : ids) queued.add({.attempt = {.id = AttemptId{id}}}, now);
    queued.check_invariants();
  }
  /// Returns the successor, or an empty one if it is not queued.
  worker::QueuedSuccessors::Successor take(std::uint64_t id) {
    const auto successor = queued.take(AttemptId{id}, now);
    queued.check_invariants();
    return successor.value_or(worker::QueuedSuccessors::Successor{});
  }

  TimePoint now{};
  worker::QueuedSuccessors queued;
};

TEST_F(QueuedSuccessorsTest, OnlyAStartPutsOffTheExpiryAndTheLastStartEndsIt) {
  add({1});
  const auto first_expiry = now + 250ms;
  now += 100ms;
  add({2});
  EXPECT_FALSE(queued.take(AttemptId{7}, now).has_value());
  EXPECT_EQ(queued.expiry(), first_expiry);
  EXPECT_EQ(take(1).attempt.id, AttemptId{1});
  EXPECT_EQ(queued.expiry(), now + 250ms);
  take(2);
  EXPECT_EQ(queued.expiry(), never);
}

TEST_F(QueuedSuccessorsTest, ARecallIsAskedForOnceAndReturnsTheSuccessorsThatNeverStarted) {
  EXPECT_FALSE(queued.begin_recall());
  add({1, 2, 3});
  EXPECT_TRUE(queued.begin_recall());
  EXPECT_FALSE(queued.begin_recall());
  EXPECT_TRUE(queued.is_being_recalled());
  take(2);
  EXPECT_EQ(queued.expiry(), never);
  EXPECT_THAT(queued.finish_recall(), ElementsAre(AttemptId{1}, AttemptId{3}));
  EXPECT_FALSE(queued.is_being_recalled());
  EXPECT_FALSE(queued.take(AttemptId{1}, now).has_value());
}

TEST_F(QueuedSuccessorsTest, ANewLimitReachesOnlyTheQueuedSuccessorThatItNames) {
  add({1, 2});
  queued.change_limit(AttemptId{1}, 5min);
  queued.change_limit(AttemptId{7}, 5min);
  const auto changed = take(1);
  EXPECT_EQ(changed.attempt.request.limit, 5min);
  EXPECT_TRUE(changed.has_new_limit);
  EXPECT_FALSE(take(2).has_new_limit);
  EXPECT_FALSE(queued.take(AttemptId{7}, now).has_value());
}

TEST_F(QueuedSuccessorsTest, ThereArePlentyWhileMoreThanHalfAreLeftSinceTheLastWasAdded) {
  EXPECT_FALSE(queued.has_plenty());
  add({1, 2, 3, 4});
  take(1);
  EXPECT_TRUE(queued.has_plenty());
  take(2);
  EXPECT_FALSE(queued.has_plenty());
  add({5});
  take(3);
  EXPECT_TRUE(queued.has_plenty());
}

}  // namespace
}  // namespace rota::test
