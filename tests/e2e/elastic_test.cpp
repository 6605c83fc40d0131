// These tests cover elastic children: their shares, their limits, and how room is lent and comes
// back.

#include <csignal>

#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

class Elastic : public Instance {
 protected:
  Json row_of(const std::string& path) const {
    for (const auto& row : lines("tree")) {
      if (row["path"] == path) return row;
    }
    return {};
  }
  double used_by(const std::string& path) const { return row_of(path)["used"]["cpus"]; }
  void await_use(const std::string& path, double cpus) const {
    await(path + " to use " + std::to_string(cpus), [&] { return used_by(path) == cpus; });
  }
  /// Waits until `rota why` names the parent, with these words.
  void await_cause(const std::string& path, const std::string& id, const std::string& words) const {
    await("the cause " + words, [&] {
      const auto why = lines("why " + id + " --at " + path).at(0);
      return why["reason"] == "parent" &&
             why["message"].get<std::string>().find(words) != std::string::npos;
    });
  }
};
INSTANTIATE_TEST_SUITE_P(Layouts, Elastic,
                         testing::Values(Layout::one_process, Layout::split, Layout::tcp));

TEST_P(Elastic, IdleRoomIsLentAndComesBackAsTheBorrowersTasksEnd) {
  start_one("--cpus 4");
  ok("rota nest --name a --share cpus=2 && rota nest --name b --share cpus=2");
  ok("rota --at /a submit --array 1-9 -- ./gate a{index}");
  await_use("/a", 4);
  await_cause("/a", "1_9", "would have to borrow beyond its share of 2 CPUs");

  ok("rota --at /b submit --array 1-3 -- ./gate b{index}");
  await_cause("/b", "1_1", "/b is owed its share of 2 CPUs");
  // These two answers come after the borrower's policy and resource actor have heard of that.
  ok("rota --at /a why 1_9; rota --at /a workers");
  // The borrower has tasks that wait, and starts none of them in the room that these two free.
  for (const std::string gate : {"a1", "a2"}) open_gate(gate);
  await("two starts", [&] {
    return std::ranges::count(read("b1") + read("b2") + read("a5") + read("a6"), '\n') == 2;
  });
  EXPECT_EQ(read("a5") + read("a6"), "")
      << ok("rota --at /a jobs --all --tasks; rota --at /b jobs --tasks");
  const auto row = row_of("/b");
  EXPECT_EQ(
      (Json{row["share"]["cpus"], row["limit"]["cpus"], row["held"]["cpus"], row["used"]["cpus"]}),
      (Json{2, nullptr, 2, 2}));

  ok("for n in $(seq 9); do echo 0 | tee a$n.open b$n.open; done; rota --at /a wait; rota --at /b "
     "wait");
  EXPECT_THAT(column("attempts", "--at /a 1"), testing::Each("1"));
  await("all the room to come back",
        [&] { return lines("workers").at(0)["allocated"]["cpus"] == 0; });
}

TEST_P(Elastic, AChildKeepsToItsLimitWhichCanChange) {
  start_one("--cpus 6");
  ok("rota nest --name a --share cpus=1 --limit cpus=2 && rota --at /a submit --array 1-9 -- "
     "./gate g");
  await_cause("/a", "1_9", "/a has reached its limit of 2 CPUs");
  await_use("/a", 2);
  EXPECT_THAT(fails(2, "rota --at /a submit --cpus 3 -- true"), HasSubstr("a limit of 2 CPUs"));
  ok("rota resize /a --limit cpus=5");
  await_use("/a", 5);
}

TEST_P(Elastic, AGrandchildGetsUnlikeTasksOntoUnlikeWorkers) {
  start_one("--cpus 1 --mem 1G");
  add_worker("big", "--cpus 4 --mem 8G --gpus 2 --label zone=b");
  ok("rota nest --name a --share cpus=1 && rota --at /a nest --name b --share cpus=1");
  const std::string run_there = "rota --at /a/b run ";
  for (const std::string need : {"--cpus 3", "--mem 2G", "--gpus 1", "--require zone=b"})
    EXPECT_EQ(ok(run_there + need + " -- printenv ROTA_WORKER"), "big") << need;
  EXPECT_EQ(ok(run_there + "--nodes 2 -- printenv ROTA_WORKER | sort | xargs"), "big w1");
  ok("rota --at /a/b submit --gpus 0.5 --array 1-4 -- ./gate half");
  await("four halves", [&] { return std::ranges::count(read("half"), '\n') == 4; });
  EXPECT_EQ(row_of("/a")["held"]["gpus"], 2);
  open_gate("half");
  ok("rota --at /a/b submit --cpus 9 -- true");
  await_cause("/a/b", "7", "no worker can hold a job that needs 9 CPUs");
}

TEST_P(Elastic, ReclaimAfterRequeuesOnlyWhatIsBorrowedAndMayRunTwice) {
  start_one("--cpus 4");
  ok("rota nest --name a --share cpus=1 && rota nest --name b --share cpus=2 --reclaim-after 0.2s");
  ok("rota --at /a submit --array 1-2 -- ./gate old");
  await_use("/a", 2);
  ok("rota --at /a submit --array 1-2 --no-requeue -- ./gate once");
  await_use("/a", 4);
  ok("rota --at /b submit --array 1-3 -- ./gate b");
  await_use("/b", 2);
  await("the requeue", [&] {
    return column("state", "--at /a") ==
           std::vector<std::string>{"pending", "pending", "running", "running"};
  });
}

TEST_P(Elastic, ABorrowerMakesWayForTheWorkerThatAFixedChildHasLost) {
  start("--cpus 2");
  if (GetParam() != Layout::tcp) add_worker("w2", "--cpus 2");
  ok("rota nest --name fixed --cpus 2 --nodes 2 && rota --at /fixed run --nodes 2 -- true");
  add_worker("w3", "--cpus 2");
  ok("rota nest --name busy --share cpus=0 && rota --at /busy submit --array 1-9999 -- sleep 0.3");
  await_use("/busy", 2);
  kill(pid_of_worker("w2"), SIGTERM);
  await("another worker", [&] { return task("1")["workers"].back() == "w3"; });
  ok("rota --at /fixed run --nodes 2 -- true");
}

TEST_P(Elastic, AnElasticChildAsksForTheWorkerThatItsFixedChildHasLost) {
  start("--cpus 2");
  if (GetParam() != Layout::tcp) add_worker("w2", "--cpus 2");
  ok("rota nest --name a --share cpus=4 && rota --at /a nest --name fixed --cpus 2 --nodes 2");
  ok("rota --at /a/fixed run --nodes 2 -- true");
  add_worker("w3", "--cpus 2");
  kill(pid_of_worker("w2"), SIGTERM);
  await("another worker", [&] { return lines("show 1 --at /a").at(0)["workers"].back() == "w3"; });
}

TEST_P(Elastic, AChildWithACommandEndsWithItsWork) {
  start("--cpus 2");
  ok("rota nest --name a --share cpus=1 --wait -- rota submit --array 1-20 -- true");
  EXPECT_EQ(row_of("/a")["jobs"]["completed"], 20);
}

TEST_P(Elastic, ATreeStopsWithItsRootAndGoesOn) {
  start_one("--cpus 2");
  ok("rota nest --name a --share cpus=1 && rota --at /a nest --name b --share cpus=1");
  ok("rota --at /a/b submit --array 1-3 -- ./gate g{index}");
  await_file("g1");
  await_file("g2");
  auto& stop = in_background("exec rota stop --drain");
  await("the drain", [&] { return lines("status --at /a/b").at(0)["state"] == "stopping"; });
  for (const std::string gate : {"g1", "g2", "g3"}) open_gate(gate);
  EXPECT_EQ(stop.wait(), 0);
  EXPECT_EQ(read("g3"), "");
  start("--cpus 2");
  ok("rota --at /a/b wait 1");
  EXPECT_THAT(column("attempts", "--at /a/b 1"), testing::Each("1"));
}

TEST_F(Program, BorrowersDivideIdleRoomByWeight) {
  ok("rota start --no-worker; rota nest --name a --weight 3; rota nest --name b --weight 1");
  ok("for c in a b; do rota --at /$c submit --array 1-20 -- ./gate $c; done");
  await("both to ask", [&] {
    return ok("rota --at /a why 1; rota --at /b why 1").find("is asking for room") ==
           std::string::npos;
  });
  in_background("exec rota worker --cpus 8");
  await("the room to fill", [&] { return std::ranges::count(read("a") + read("b"), '\n') == 8; });
  EXPECT_EQ(std::ranges::count(read("a"), '\n'), 6);
}

TEST_F(Program, AFixedChildInAnElasticOneHasItsShareOfMemory) {
  ok("rota start --cpus 4 --mem 8G; rota nest --name a --share cpus=2; rota --at /a nest --name b "
     "--cpus 2");
  ok("rota --at /a/b run --mem 3G -- true");
}

TEST_F(Program, WhyInAChildTellsATaskThatFitsNowhereFromOneThatWaitsForRoom) {
  ok("rota start --cpus 2; rota nest --name a --limit cpus=4; rota --at /a submit --cpus 2 -- "
     "./gate g");
  await_file("g");
  ok("rota --at /a submit --cpus 3 -- true; rota --at /a submit -- true");
  await("the cause",
        [&] { return ok("rota --at /a why 3").find("no room is idle") != std::string::npos; });
  EXPECT_THAT(ok("rota --at /a why 2"), HasSubstr("no worker can hold a job that needs 3 CPUs"));
}

TEST_F(Program, AnElasticChildWarnsAtSubmissionOfAJobThatNoWorkerCanHold) {
  ok("rota start --cpus 2; rota nest --name a --weight 1; rota --at /a nest --name b --weight 1");
  EXPECT_THAT(ok("rota --at /a/b submit --cpus 3 -- true 2>&1"),
              HasSubstr("no worker can hold a job that needs 3 CPUs"));
  EXPECT_EQ(ok("rota --at /a/b submit --cpus 2 -- true 2>&1"), "2");
}

TEST_F(Program, NestAndResizeWarnOfSharesThatDoNotFit) {
  ok("rota start --cpus 4");
  EXPECT_EQ(ok("rota nest --name a --share cpus=3 2>&1"), "1");
  EXPECT_THAT(ok("rota nest --name b --share cpus=2 2>&1"), HasSubstr("are promised 5 CPUs"));
  EXPECT_THAT(ok("rota resize /a --share cpus=2 2>&1"), Not(HasSubstr("promised")));
  EXPECT_THAT(ok("rota resize /b --share cpus=4 2>&1"), HasSubstr("are promised 6 CPUs"));
}

TEST_F(Program, AFixedChildShrinksAlthoughItsElasticChildIsBusy) {
  ok("rota start --cpus 4; rota nest --name a --cpus 4; rota --at /a nest --name b --share cpus=1");
  ok("rota --at /a/b submit --array 1-100000 -- sleep 0.05");
  await("the sweep to fill the child", [&] { return lines("tree").at(2)["used"]["cpus"] == 4; });
  ok("timeout 60 rota resize /a --cpus 2 --wait");
  await("the sweep to go on", [&] { return lines("tree").at(2)["used"]["cpus"] == 2; });
}

TEST_F(Program, AGuessOfMemoryKeepsToAChildsLimit) {
  ok("rota start --cpus 2 --mem 8G; rota nest --name a --limit mem=2G");
  ok("rota --at /a submit --wait --size learn --array 1-3 -- true");
  EXPECT_LE(lines("show 1_1 --at /a").at(0)["mem"], 2LL << 30);
}

TEST_F(Program, MessagesAboutAnElasticChildGiveNoFalseAdvice) {
  ok("rota start --cpus 1; rota nest --name a --share cpus=1");
  EXPECT_THAT(run("rota --at /a workers").err, HasSubstr("from its parent"));
  in_background("exec rota wait");
  await("the hint",
        [&] { return read("background.log").find("stopped (a)") != std::string::npos; });
  ok("rota cancel 1");
}

TEST_F(Program, BadTermsAreRefusedWithTheirCause) {
  ok("rota start --no-worker; rota nest --name fixed; rota nest --name a --share cpus=2");
  const auto refusal = [&](const std::string& options) {
    return fails(2, "rota nest --name b " + options);
  };
  EXPECT_THAT(refusal("--share 8"), HasSubstr("such as cpus=8"));
  EXPECT_THAT(refusal("--share cpu=8"), HasSubstr("did you mean 'cpus'"));
  EXPECT_THAT(refusal("--share cpus=8 --limit cpus=4"), HasSubstr("more than the limit"));
  EXPECT_THAT(refusal("--share gpus=0.5"), HasSubstr("whole GPUs"));
  EXPECT_THAT(refusal("--share cpus=1 --cpus 2"), HasSubstr("--cpus is for a fixed child"));
  EXPECT_THAT(refusal("--weight 0"), HasSubstr("--weight"));
  EXPECT_THAT(fails(2, "rota resize /fixed --share cpus=1"), HasSubstr("is a fixed child"));
  EXPECT_THAT(fails(2, "rota resize /a --cpus 1"), HasSubstr("is for a fixed child"));
}

}  // namespace
}  // namespace rota::test
