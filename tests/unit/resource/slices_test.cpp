#include "core/resource/slices.hpp"

#include "tests/unit/resource/fixture.hpp"

namespace rota::resource {
namespace {

class ResourceSlices : public ResourceParts {
 protected:
  /// Tasks 1 and 2 each hold one of the 2 CPUs of `w1`.
  ResourceSlices() {
    add_worker(w1, cpus(2));
    start(attempt_on(1, {w1}));
    start(attempt_on(2, {w1}));
  }
  void TearDown() override {
    slices.check_invariants();
    ResourceParts::TearDown();
  }
  void finish(std::uint64_t id) { attempts.on_exit(w1, {.attempt = AttemptId{id}}, now); }

  Slices slices{sessions, workers, allocations, resizer};
};

TEST_F(ResourceSlices, ALargerSliceIsTakenAtOnce) {
  slices.set({.slices = {{.worker = "w1", .capacity = cpus(5)}, {.worker = "w2"}}}, now);
  EXPECT_TRUE(slices.is_settled());
  EXPECT_EQ(free_cpus(w1), 3);
  EXPECT_EQ(orders(w1).slice.value().capacity, cpus(5));
  EXPECT_THAT(slices.absent_workers(), ElementsAre("w2"));
}

TEST_F(ResourceSlices, AWorkerIsClosedUntilItsTasksFitASmallerSlice) {
  slices.set({.slices = {{.worker = "w1", .capacity = cpus(1)}}}, now);
  EXPECT_EQ(slices.settle(now), 2);
  EXPECT_FALSE(workers.at(w1).is_open);
  EXPECT_EQ(workers.at(w1).info.capacity, cpus(2));
  finish(1);
  EXPECT_EQ(slices.settle(now), 0);
  EXPECT_TRUE(workers.at(w1).is_open);
  EXPECT_EQ(free_cpus(w1), 0);
}

TEST_F(ResourceSlices, AWorkerThatIsToGoIsInTheWayUntilItsResultsAreRecorded) {
  slices.set({.held = {"w1"}}, now);
  finish(1);
  finish(2);
  EXPECT_EQ(slices.settle(now), 1);
  attempts.on_verdicts({.recorded = {AttemptId{1}, AttemptId{2}}}, now);
  EXPECT_EQ(slices.settle(now), 0);
  EXPECT_FALSE(workers.at(w1).is_open);
  EXPECT_FALSE(slices.is_lost("w1"));
  EXPECT_TRUE(slices.is_lost("w2"));
}

}  // namespace
}  // namespace rota::resource
