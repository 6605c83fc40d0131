// One of several real workers fails every task at once.
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

class FourWorkers : public Program {
 protected:
  FourWorkers() {
    ok("rota start --no-worker");
    for (const std::string name : {"n1", "n2", "n3", "n4"}) {
      in_background("exec rota worker --cpus 4 --name " + name);
      await(name + " to join", [&] {
        const auto workers = lines("workers");
        return !workers.empty() && workers.back().at("name") == name;
      });
    }
    write("task", "#!/bin/sh\n[ \"$ROTA_WORKER\" != n1 ] || exit 3\nexec \"$@\"\n");
    ok("chmod +x task");
  }
  std::size_t count(const std::string& state) const {
    return column("id", "--tasks --state " + state).size();
  }
};

TEST_F(FourWorkers, ABadWorkerFailsFewTasksAndIsNamedEverywhere) {
  ok("rota submit --array 1-200 -- ./task ./gate g");
  await("the worker to be named", [&] { return !lines("workers").at(0)["failing"].is_null(); });
  EXPECT_EQ(lines("workers").at(0)["failing"]["jobs"], Json{"1"});
  EXPECT_TRUE(lines("workers").at(1)["failing"].is_null());
  EXPECT_THAT(ok("rota workers | grep n1"), HasSubstr("in a row, of job 1"));
  await("`why` to name it", [&] { return lines("why 1").at(0)["avoided_workers"] == Json{"n1"}; });
  EXPECT_THAT(ok("rota metrics | grep ^rota_worker_failing"),
              AllOf(HasSubstr("worker=\"n1\""), HasSubstr("state=\"up\"")));
  open_gate("g");
  EXPECT_THAT(fails(1, "rota wait 1"), HasSubstr("worker n1 failed"));
  EXPECT_THAT(count("failed"), AllOf(Ge(3U), Le(16U)));
  EXPECT_EQ(count("failed") + count("completed"), 200U);
}

TEST_F(FourWorkers, ABadWorkerAlsoFailsFewTasksWhoseOutputsTakeTimeToSend) {
  write("staged",
        "#!/bin/sh\nhead -c 4M /dev/zero >out\nexec " + (path() / "task").string() + " true\n");
  ok("chmod +x staged; rota submit --array 1-60 --stage-out out:results/{index} -- $PWD/staged");
  fails(1, "rota wait 1");
  EXPECT_THAT(count("failed"), AllOf(Ge(3U), Le(16U)));
}

TEST_F(FourWorkers, ARetryOrARerunGoesToAGoodWorker) {
  ok("rota submit --wait --array 1-200 --retries 1 -- ./task sleep 0.05");
  EXPECT_EQ(count("completed"), 200U);
  // A success clears the worker, which is then the first to be chosen.
  ok("rota submit --wait --require name=n1 -- true");
  EXPECT_EQ(run("rota submit --wait -- ./task true").status, 1);
  ok("rota stop --keep-running && rota start --no-worker");
  await("the workers", [&] { return status()["state"] == "running"; });
  ok("rota retry 3 && rota wait 3");
}

TEST_F(FourWorkers, AJobThatFailsEverywhereRunsNoMoreOftenThanItsRetriesAllow) {
  EXPECT_THAT(run("rota submit --wait --array 1-100 --retries 2 -- false").err,
              AllOf(HasSubstr("100 failed"), Not(HasSubstr("in a row"))));
  EXPECT_THAT(column("attempts", "1 --tasks --all"), testing::Each("3"));
}

TEST_F(FourWorkers, RetriedTasksDoNotAvoidTheOnlyWorkerThatFitsThem) {
  in_background("exec rota worker --cpus 8 --name wide");
  await("the wide worker", [&] { return status()["workers"] == 5; });
  fails(1, "rota submit --wait --array 1-40 -- false >/dev/null");
  // Were the tasks left to the trials, whose intervals grow, they would take hours.
  EXPECT_THAT(fails(1, "rota retry 1 --cpus 8; rota wait 1"), HasSubstr("40 failed"));
  EXPECT_THAT(column("attempts", "1 --tasks --all"), testing::Each("2"));
}

TEST_F(FourWorkers, AWorkerThatGoesBadAmongShortTasksGetsNoMoreSuccessors) {
  write("late", "#!/bin/sh\n[ \"$ROTA_WORKER\" != n1 ] || [ \"$ROTA_INDEX\" -lt 1500 ]\n");
  ok("chmod +x late");
  EXPECT_EQ(run("rota submit --wait --array 1-4000 -- ./late").status, 1);
  EXPECT_THAT(count("failed"), Le(40U));
}

}  // namespace
}  // namespace rota::test
