#include "core/resource/allocations.hpp"

#include "tests/unit/resource/fixture.hpp"

namespace rota::resource {
namespace {

class ResourceAllocations : public testing::Test {
 protected:
  ResourceAllocations() {
    add_worker(w1);
    add_worker(w2);
  }

  void add_worker(WorkerId id) { allocations.add_worker(worker_with(id, size), size, {}); }
  Allocation& book(Attempt attempt) {
    auto& allocation = allocations.add(std::move(attempt), Allocation::Phase::launched);
    allocation.was_checked = true;
    allocations.book(allocation, {});
    return allocation;
  }
  std::int64_t allocated_cpus(WorkerId worker) const {
    allocations.check_invariants();
    return allocations.room_on(worker).allocated().cpus_milli / whole;
  }

  Resources size{.cpus_milli = 4 * whole, .gpus_milli = 2 * whole};
  Allocations allocations;
};

TEST_F(ResourceAllocations, AnAttemptIsBookedOnEachOfItsWorkersUntilItDropsThatPart) {
  auto& wide = book(attempt_on(1, {w1, w2}, cpus(3)));
  book(attempt_on(2, {w2}));
  EXPECT_EQ(allocated_cpus(w2), 4);
  allocations.drop_part(wide, 1, {});
  EXPECT_EQ(allocated_cpus(w1), 3);
  EXPECT_EQ(allocated_cpus(w2), 1);
  EXPECT_THAT(allocations.attempts_on(w2), ElementsAre(AttemptId{2}));
  allocations.unbook(wide, {});
  allocations.remove(AttemptId{1});
  EXPECT_EQ(allocated_cpus(w1), 0);
}

TEST_F(ResourceAllocations, AWorkerThatJoinsAgainGetsNothingBackFromItsEarlierAttempts) {
  auto& wide = book(attempt_on(1, {w1, w2}));
  allocations.remove_worker(w2);
  add_worker(w2);
  allocations.unbook(wide, {});
  EXPECT_EQ(allocated_cpus(w2), 0);
}

TEST_F(ResourceAllocations, VisitsOnlyTheTasksThatAreAskedFor) {
  for (const std::uint32_t id : {4U, 3U, 2U, 1U}) book(attempt_on(id, {w1}));
  std::vector<Position> visited;
  const auto visit = [&](const Allocation& one) { visited.push_back(one.attempt.task.position); };
  allocations.for_each_of(the_job, TaskSet::of(1) + TaskSet::of(3), visit);
  allocations.for_each_of(JobId{1}, {0, 10}, visit);
  allocations.for_each_of(the_job, {}, visit);
  EXPECT_THAT(visited, ElementsAre(1, 3));
}

TEST_F(ResourceAllocations, ATagKeepsOtherTasksAwayOnlyWhileItIsBooked) {
  auto tagged = attempt_on(1, {w1});
  tagged.request.rules = SharedRules{Rules{.tags = {"app=db"}}};
  const Rules apart{.apart = {{.tag = "app=db"}}};
  book(tagged);
  EXPECT_FALSE(allocations.may_host(worker_with(w1, size), apart));
  EXPECT_TRUE(allocations.may_host(worker_with(w2, size), apart));
  allocations.remove_worker(w1);
  EXPECT_TRUE(allocations.may_host(worker_with(w1, size), apart));
}

TEST_F(ResourceAllocations, ATaskMovesOnlyIfItsCoreIsGivenUp) {
  for (const std::uint32_t id : {1U, 2U}) {
    auto pinned = attempt_on(id, {w1});
    pinned.request.pin = true;
    pinned.parts[0].cores = {id == 1 ? 3U : 0U};
    book(pinned);
  }
  const auto moved = allocations.set_capacity(worker_with(w1, cpus(2)), cpus(2), {});
  ASSERT_EQ(moved.size(), 1U);
  EXPECT_EQ(moved[0]->id, AttemptId{1});
  EXPECT_THAT(moved[0]->parts[0].cores, ElementsAre(1));
  EXPECT_EQ(allocated_cpus(w1), 2);
}

using ResourceAllocationsDeathTest = ResourceAllocations;

TEST_F(ResourceAllocationsDeathTest, ItsCheckFindsAGpuThatIsGivenTwice) {
  for (const std::uint32_t id : {1U, 2U}) {
    auto attempt = attempt_on(id, {w1}, {.cpus_milli = whole, .gpus_milli = whole});
    attempt.parts[0].gpus = {0};
    book(attempt);
  }
  EXPECT_DEATH(allocations.check_invariants(), "can_take");
}

TEST_F(ResourceAllocationsDeathTest, ItsCheckFindsAmountsThatDoNotAddUp) {
  book(attempt_on(1, {w1})).attempt.request.each = cpus(2);
  EXPECT_DEATH(allocations.check_invariants(), "site.room == beside_all");
}

}  // namespace
}  // namespace rota::resource
