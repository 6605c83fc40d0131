#include "core/resource/worker_list.hpp"

#include "tests/unit/resource/fixture.hpp"

namespace rota::resource {
namespace {

class ResourceWorkerList : public ResourceParts {
 protected:
  WorkerList list(const ListWorkers& request = {}) {
    return list_workers(request, sessions, workers, allocations, health, slices, now);
  }

  Slices slices{sessions, workers, allocations, resizer};
};

TEST_F(ResourceWorkerList, ShowsWhatEachWorkerHoldsButNotItsSuccessors) {
  add_worker(w1, cpus(4));
  add_worker(w2, cpus(4));
  start(attempt_on(1, {w1}, cpus(3)));
  allocations.add(attempt_on(2, {w1}), Allocation::Phase::queued);
  workers.set_drained(w1, true);
  now += 5s;
  const auto rows = list().rows;
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(rows[0].state, "draining");
  EXPECT_EQ(rows[0].tasks, 1U);
  EXPECT_EQ(rows[0].allocated, cpus(3));
  EXPECT_EQ(rows[1].state, "up");
  EXPECT_EQ(rows[1].idle, 5s);
  EXPECT_THAT(list({.only_failing = true}).rows, IsEmpty());
}

}  // namespace
}  // namespace rota::resource
