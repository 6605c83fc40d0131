#include "core/resource/slices.hpp"

#include "tests/unit/resource/fixture.hpp"

namespace rota::resource {
namespace {

class ResourceSlices : public ResourceParts {
 protected:
  static constexpr LeaseRef lease{AttemptId{90}, WorkerId{9}};

  /// The instance is a fixed child, and tasks 1 and 2 each hold one of the 2 CPUs of `w1`.
  ResourceSlices() {
    workers.begin({.site = {.size = ChildSize{}}});
    auto slice = worker_with(w1, cpus(2));
    slice.is_slice = true;
    slice.lease = lease;
    add_worker(slice);
    slices.on_terms({.serial = 1, .leases = {{{.lease = lease, .is_open = true}}}}, now);
    slices.set_sizes({.slices = {{lease, {cpus(2)}}}}, now);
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
  slices.set_sizes({.slices = {{lease, {cpus(5)}}, {LeaseRef{}, {cpus(5)}}}}, now);
  EXPECT_TRUE(slices.is_settled());
  EXPECT_EQ(free_cpus(w1), 3);
  EXPECT_TRUE(slices.awaits_a_worker());
}

TEST_F(ResourceSlices, AWorkerIsClosedUntilItsTasksFitASmallerSlice) {
  slices.set_sizes({.slices = {{lease, {cpus(1)}}}}, now);
  EXPECT_EQ(slices.settle(now), 2);
  EXPECT_FALSE(workers.at(w1).is_open);
  EXPECT_EQ(workers.at(w1).info.capacity, cpus(2));
  finish(1);
  EXPECT_EQ(slices.settle(now), 0);
  EXPECT_TRUE(workers.at(w1).is_open);
  EXPECT_EQ(free_cpus(w1), 0);
}

TEST_F(ResourceSlices, AWorkerThatIsToGoIsInTheWayUntilItsResultsAreRecorded) {
  slices.set_sizes({}, now);
  finish(1);
  finish(2);
  EXPECT_EQ(slices.settle(now), 1);
  attempts.on_verdicts({.recorded = {AttemptId{1}, AttemptId{2}}}, now);
  EXPECT_EQ(slices.settle(now), 0);
  EXPECT_FALSE(workers.at(w1).is_open);
}

TEST_F(ResourceSlices, AWorkerIsLostOnlyOnceTheParentHasHeardFromAllOfItsOwn) {
  slices.on_terms({.serial = 2, .leases = std::vector<LeaseState>{}}, now);
  EXPECT_FALSE(workers.at(w1).is_open);
  EXPECT_THAT(slices.lost_workers(), IsEmpty());
  slices.on_terms({.serial = 3, .is_complete = true}, now);
  EXPECT_THAT(slices.lost_workers(), ElementsAre(w1));
}

}  // namespace
}  // namespace rota::resource
