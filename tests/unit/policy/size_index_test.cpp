#include "core/policy/size_index.hpp"

#include "tests/unit/policy/fixture.hpp"

namespace rota::policy::test {
namespace {

/// The view only owns the jobs. The index under test is not the backlog's own.
class PolicySizeIndex : public ViewFixture {
 protected:
  using AlsoPasses = SizeIndex::AlsoPasses;

  /// This key is ahead of every job in these tests.
  static constexpr OrderKey front{.priority = 1};

  WaitingJob* insert(std::uint64_t id, std::int64_t cpus_milli, Duration limit) {
    auto& job = offer(id, request_for(cpus_milli, limit));
    index.insert(job);
    return &job;
  }
  /// Returns the first job behind `key` whose limit is at most `longest`.
  WaitingJob* first_within(Duration longest, const OrderKey& key, WaitingJob* best = nullptr) {
    const auto is_short_enough = [&](Shape& shape) {
      ++shapes_tested;
      return shape.request.limit <= longest;
    };
    return index.first_behind(key, is_short_enough, AlsoPasses::smaller, best);
  }

  SizeIndex index;
  int shapes_tested = 0;
};

TEST_F(PolicySizeIndex, JobsThatDifferOnlyInTheirLimitsShareAClassUntilTheLastIsErased) {
  const auto* first = insert(1, 1_cpus, 1h);
  const auto* second = insert(2, 1_cpus, 2h);
  insert(3, 2_cpus, 1h);
  EXPECT_EQ(index.classes(), 2U);
  EXPECT_EQ(index.jobs(), 3U);
  index.erase(*first);
  EXPECT_EQ(index.classes(), 2U);
  index.erase(*second);
  EXPECT_EQ(index.classes(), 1U);
  EXPECT_EQ(index.jobs(), 1U);
}

TEST_F(PolicySizeIndex, FindsTheFirstJobOfAnySizeBehindTheKeyUnlessTheBestSoFarComesSooner) {
  auto* too_long = insert(1, 1_cpus, 3h);
  auto* large = insert(2, 2_cpus, 2h);
  auto* small = insert(3, 1_cpus, 1h);
  EXPECT_EQ(first_within(2h, front), large);
  EXPECT_EQ(first_within(2h, large->order_key()), small);
  EXPECT_EQ(first_within(2h, small->order_key()), nullptr);
  EXPECT_EQ(first_within(2h, front, small), large);
  EXPECT_EQ(first_within(2h, front, too_long), too_long);
}

TEST_F(PolicySizeIndex, ATestMayPassTheLongerJobsInPlaceOfTheShorter) {
  insert(1, 1_cpus, 1h);
  const auto* longest = insert(2, 1_cpus, 3h);
  insert(3, 1_cpus, 2h);
  const auto is_long = [](Shape& shape) { return shape.request.limit >= 2h; };
  EXPECT_EQ(index.first_behind(front, is_long, AlsoPasses::larger, nullptr), longest);
}

TEST_F(PolicySizeIndex, ASearchOfAThousandJobsTestsOnlyAFewLimits) {
  // Each job is a minute shorter than the one before it, so job 901 has 100 minutes.
  for (std::uint64_t id = 1; id <= 1000; ++id) insert(id, 1_cpus, std::chrono::minutes{1001 - id});
  EXPECT_EQ(first_within(100min, front), backlog.find(JobId{901}));
  EXPECT_LE(shapes_tested, 40);
}

TEST_F(PolicySizeIndex, AThousandAmountsOfMemoryMakeOnlyAFewClasses) {
  for (std::int64_t id = 1; id <= 1000; ++id) {
    auto request = request_for(1_cpus);
    request.each.mem_bytes = (2025 - id) << 20U;
    index.insert(offer(static_cast<std::uint64_t>(id), request));
  }
  EXPECT_EQ(index.classes(), 1U);
  const auto is_small = [&](Shape& shape) {
    ++shapes_tested;
    return shape.request.each.mem_bytes <= std::int64_t{1100} << 20U;
  };
  EXPECT_EQ(index.first_behind(front, is_small, AlsoPasses::smaller, nullptr),
            backlog.find(JobId{925}));
  EXPECT_LE(shapes_tested, 40);
}

}  // namespace
}  // namespace rota::policy::test
