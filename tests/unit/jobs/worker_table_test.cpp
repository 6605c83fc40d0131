#include "core/jobs/worker_table.hpp"

#include "tests/unit/jobs/job_parts.hpp"

namespace rota::test {
namespace {

using WorkerTableTest = JobParts;

TEST_F(WorkerTableTest, AWorkerThatRegistersAgainCountsOnce) {
  const auto id = add_worker({4_cpus});
  workers.add({.id = id, .name = "w1", .capacity = {2_cpus}});
  EXPECT_EQ(workers.all_cpus_milli(), 2_cpus);
  EXPECT_TRUE(workers.remove(id));
  EXPECT_FALSE(workers.remove(id));
  EXPECT_THAT(workers.names_of({{.worker = id}}), ElementsAre("?"));
}

TEST_F(WorkerTableTest, AMisfitTakesOvercommitAndDrainsIntoAccount) {
  const auto id = add_worker({4_cpus, 4_gb});
  const Request request{.each = {1_cpus, 6_gb}};
  EXPECT_THAT(workers.describe_misfit(request), HasSubstr("the largest has"));
  workers.set_overcommit(1500);
  EXPECT_EQ(workers.describe_misfit(request), "");
  EXPECT_THAT(workers.describe_misfit({.nodes = 2}), HasSubstr("only 1 worker"));
  workers.set_drained(id, true);
  EXPECT_THAT(workers.describe_misfit(request), HasSubstr("none is taking work"));
}

}  // namespace
}  // namespace rota::test
