#include "core/resource/policy_seat.hpp"

#include "tests/unit/resource/fixture.hpp"

namespace rota::resource {
namespace {

class ResourcePolicySeat : public ResourceParts {
 protected:
  static constexpr WorkerId address{99};

  ResourcePolicySeat() {
    add_worker(w1, cpus(2));
    add_worker(w2, cpus(4));
    workers.report_recovery();
  }

  /// Returns the move that the seat asks for now, if it asks for any.
  std::optional<PolicyMove> move_of(PolicySeat& seat) {
    seat.advance(now, out);
    const auto quits = take_sent<Quit>(out);
    return quits.empty() ? std::nullopt : quits.front().policy_move;
  }
  PolicySeat seat_on(WorkerId slice) {
    return {{.wants_a_worker = true, .slice = slice, .address = address}, sessions, workers};
  }
};

TEST_F(ResourcePolicySeat, ThePolicyMovesOnceToTheLargestWorker) {
  auto seat = seat_on(WorkerId{});
  EXPECT_EQ(move_of(seat).value().to, w2);
  EXPECT_FALSE(move_of(seat));
}

TEST_F(ResourcePolicySeat, AfterAFailureItPausesAndThenTriesAnotherWorker) {
  PolicySeat seat{
      {.wants_a_worker = true, .stays_until = now + 1s, .not_before = {{"w2", now + 8s}}},
      sessions,
      workers};
  EXPECT_FALSE(move_of(seat));
  now += 1s;
  EXPECT_EQ(move_of(seat).value().to, w1);
}

TEST_F(ResourcePolicySeat, ADrainSendsThePolicyBackToTheHeadAndIsNoFailure) {
  auto seat = seat_on(w2);
  EXPECT_FALSE(move_of(seat));
  EXPECT_EQ(orders(w2).policy, address);
  workers.set_drained(w2, true);
  const auto move = move_of(seat).value();
  EXPECT_EQ(move.to, WorkerId{});
  EXPECT_FALSE(move.has_failed);
}

TEST_F(ResourcePolicySeat, OnlyTheHostCanSayThatThePolicyHasFailed) {
  auto seat = seat_on(w2);
  EXPECT_FALSE(move_of(seat));
  seat.on_process_ended(w1, {.exit_code = 5});
  EXPECT_FALSE(move_of(seat));
  seat.on_process_ended(w2, {.exit_code = 7});
  const auto move = move_of(seat).value();
  EXPECT_TRUE(move.has_failed);
  EXPECT_EQ(move.exit_status, 7);
}

}  // namespace
}  // namespace rota::resource
