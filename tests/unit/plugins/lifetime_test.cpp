// Tests the plugins on workers that end at a known time, as those in a Slurm allocation do.
#include "tests/support/matchers.hpp"
#include "tests/support/scenario.hpp"

namespace rota::test {
namespace {

using namespace std::chrono_literals;

class Lifetime : public testing::TestWithParam<const char*> {
 protected:
  Scenario cluster{GetParam()};
};
INSTANTIATE_TEST_SUITE_P(Presets, Lifetime,
                         testing::Values("fcfs", "fcfs-relaxed", "easy", "conservative"));

TEST_P(Lifetime, AJobThatWouldOutlastEveryWorkerBlocksNobodyAndWaitsForAnother) {
  cluster.worker({4_cpus}, 10min);
  cluster.submit("long", 1_cpus, 11min).submit("short", 1_cpus, 9min).submit("endless", 1_cpus);
  EXPECT_THAT(cluster.running(), ElementsAre("short", "endless"));
  cluster.worker({1_cpus}, 12min);
  EXPECT_EQ(cluster.workers_of("long"), "w2");
}

TEST_P(Lifetime, AJobThatBecomesTooLongAsItWaitsGivesWay) {
  cluster.worker({2_cpus}, 10min);
  cluster.submit("running", 1_cpus).submit("wide", 2_cpus, 5min).submit("endless", 1_cpus);
  EXPECT_THAT(cluster.advance(4min).running(), ElementsAre("running"));
  EXPECT_THAT(cluster.advance(61s).running(), ElementsAre("running", "endless"));
  EXPECT_THAT(cluster.finish("running").finish("endless").running(), IsEmpty());
}

TEST_P(Lifetime, AtItsEndATaskWithoutALimitRunsElsewhereHoweverOften) {
  cluster.submit("endless", 1_cpus);
  for (int worker = 1; worker <= 6; ++worker) {
    cluster.worker({1_cpus}, 1min);
    EXPECT_EQ(cluster.workers_of("endless"), "w" + std::to_string(worker));
    EXPECT_THAT(cluster.advance(61s).running(), IsEmpty());
    EXPECT_EQ(cluster.state_of("endless"), State::pending);
  }
}

TEST(Easy, ReservesNoRoomThatComesTooLateOnItsWorker) {
  Scenario cluster{"easy"};
  cluster.worker({2_cpus}, 10min).submit("first", 1_cpus, 6min);
  cluster.worker(2_cpus).submit("second", 2_cpus, 20min).submit("wide", 2_cpus, 5min);
  EXPECT_THAT(cluster.submit("filler", 1_cpus, 9min).running(),
              ElementsAre("first", "second", "filler"));
  EXPECT_EQ(cluster.finish("second").workers_of("wide"), "w2");
}

TEST(Easy, FindsAJobWithoutALimitBehindManyThatAreTooLongForTheFreeWorker) {
  Scenario cluster{"easy"};
  cluster.worker(1_cpus).submit("running", 1_cpus, 1h);
  for (int nth = 0; nth < 20; ++nth) cluster.submit("long" + std::to_string(nth), 1_cpus, 1h);
  cluster.submit("endless", 1_cpus).worker({1_cpus}, 10min);
  EXPECT_THAT(cluster.running(), ElementsAre("running", "endless"));
}

}  // namespace
}  // namespace rota::test
