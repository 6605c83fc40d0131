#include "tests/support/dice.hpp"
#include "tests/unit/policy/fixture.hpp"

namespace rota::policy::test {
namespace {

TEST(Profile, AgreesWithAnArrayOfSecondsThroughManyBookings) {
  constexpr std::int64_t span = 1500;
  constexpr std::int64_t capacity = 400;
  Dice dice{1};
  Profile profile{{capacity, capacity}};
  std::vector<std::array<std::int64_t, 2>> used(2 * span);
  std::vector<std::tuple<std::int64_t, std::int64_t, Need>> bookings;
  const auto book = [&](const auto& booking, std::int64_t sign) {
    const auto& [from, to, need] = booking;
    profile.book(TimePoint{1s * from}, TimePoint{1s * to}, need, sign);
    for (auto time = from; time < to; ++time)
      used[static_cast<std::size_t>(time)][need.amounts()[0].kind] +=
          sign * need.amounts()[0].amount;
  };
  // The bookings grow and shrink in number, so that blocks are split and joined.
  for (int round = 0; round < 6000; ++round) {
    if (!bookings.empty() && dice.one_in(4) == (round / 750 % 2 == 0)) {
      const auto booking = bookings.begin() + dice.from(0, std::ssize(bookings) - 1);
      book(*booking, -1);
      bookings.erase(booking);
    } else {
      const auto from = dice.from(0, span - 1);
      book(bookings.emplace_back(from, dice.from(from + 1, span),
                                 Need{{dice.among({0U, 1U}), dice.from(1, 8)}}),
           1);
    }
    const auto from = dice.from(0, span);
    const auto length = dice.from(1, 300);
    const Need need{{0, dice.from(1, capacity)}, {1, dice.from(1, capacity)}};
    auto start = from;
    for (auto time = from; time < start + length; ++time) {
      const auto& there = used[static_cast<std::size_t>(time)];
      if (there[0] + need.amounts()[0].amount > capacity ||
          there[1] + need.amounts()[1].amount > capacity)
        start = time + 1;
    }
    ASSERT_EQ(profile.earliest(TimePoint{1s * from}, 1s * length, need), TimePoint{1s * start})
        << "round " << round;
  }
}

TEST(Profile, KnowsWhetherABookingCouldMoveUpWithoutTakingItBack) {
  Dice dice{1};
  int moves = 0;
  for (int round = 0; round < 2000; ++round) {
    Profile profile{{10}};
    const auto book_next = [&](Duration length, const Need& need) {
      const auto start = profile.earliest(TimePoint{1s * dice.from(0, 30)}, length, need);
      profile.book(start, start + length, need, 1);
      return start;
    };
    for (int nth = 0; nth < 8; ++nth) book_next(1s * dice.from(1, 20), Need{{0, dice.from(1, 10)}});
    const auto length = 1s * dice.from(1, 20);
    const Need need{{0, dice.from(1, 10)}};
    const auto booked = book_next(length, need);
    const bool could = profile.could_move_up({}, length, need, booked);
    profile.book(booked, booked + length, need, -1);
    ASSERT_EQ(could, profile.earliest({}, length, need) < booked) << "round " << round;
    moves += could ? 1 : 0;
  }
  EXPECT_THAT(moves, testing::AllOf(testing::Gt(100), testing::Lt(1900)));
}

TEST(GpuPlan, HalvesOfTwoDevicesHoldNoWholeGpu) {
  GpuPlan plan{Resources{.gpus_milli = 2 * whole}};
  plan.run({0}, 500, {}, TimePoint{20s}, 1);
  plan.run({1}, 500, {}, TimePoint{10s}, 1);
  EXPECT_TRUE(plan.fits(500, {}, 1min));
  EXPECT_EQ(plan.earliest(whole, {}, 1min), TimePoint{10s});
}

}  // namespace
}  // namespace rota::policy::test
