// These tests cover `rota resize`.
#include <csignal>

#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

class Resizing : public Instance {
 protected:
  Json allocated(const std::string& what) const {
    return lines("workers").at(0)["allocated"][what];
  }
  void await_starts(const std::string& name, std::ptrdiff_t count) const {
    await("starts", [&] { return std::ranges::count(read(name), '\n') == count; });
  }
};
INSTANTIATE_TEST_SUITE_P(Layouts, Resizing,
                         testing::Values(Layout::one_process, Layout::split, Layout::tcp));

TEST_P(Resizing, GrowthTakesWhatIsFreeOrChangesNothing) {
  start_one("--cpus 4 --gpus 4 --resource licence=2");
  ok("rota nest --name a --gpus 1 && rota --at /a submit --array 1-3 -- ./gate g");
  ok("rota submit --gpus 1 -- ./gate other");
  await_file("other");
  await_starts("g", 1);
  EXPECT_THAT(fails(1, "rota resize /a --cpus 4 --gpus 2"),
              AllOf(HasSubstr("keeps its size"), HasSubstr("w1 has 3 CPUs")));
  EXPECT_EQ((Json{allocated("cpus"), allocated("gpus")}), (Json{2, 2}));
  EXPECT_EQ(lines("resize /a --cpus 3 --gpus 2 --resource licence=1 --time 1h").at(0)["pending"],
            false);
  await_starts("g", 3);
  EXPECT_EQ((Json{allocated("cpus"), task("1")["cpus"], task("1")["time"], task("1")["attempts"]}),
            (Json{4, 3, 3600, 1}));
  open_gate("g");
  const std::string widest =
      "rota --at /a run --cpus 3 --gpus 2 --resource licence=1 -- printenv CUDA_VISIBLE_DEVICES";
  EXPECT_EQ(ok(widest), "0,2");

  kill_and_await(lines("status --at /a").at(0)["pid"]);
  kill_scheduler();
  restart();
  EXPECT_EQ(ok(widest), "0,2");
  EXPECT_EQ(allocated("cpus"), 4);
}

TEST_P(Resizing, GrowthLetsNoSweepPassItsMaxRunning) {
  start_one("--cpus 8");
  ok("rota nest --name a --cpus 2 && rota --at /a submit --array 1-20 -j 2 -- ./gate g");
  await_starts("g", 2);
  // This job is behind the sweep, so once it has run, the sweep has had every chance to start more.
  ok("rota resize /a --cpus 8 --wait && rota --at /a run --cpus 6 -- true");
  EXPECT_EQ(column("id", "--at /a --tasks --state running").size(), 2U);
}

TEST_P(Resizing, ShrinkingWaitsForTheTasksAndOnlyThenFreesTheRoom) {
  start_one("--cpus 3");
  ok("rota nest --name a --cpus 3 && rota --at /a submit --array 1-5 -- ./gate g{index}");
  for (const std::string gate : {"g1", "g2", "g3"}) await_file(gate);
  EXPECT_EQ(lines("resize a --cpus 1").at(0)["pending"], true);
  ok("rota submit --cpus 2 -- ./gate outer");
  EXPECT_THAT(fails(2, "rota --at /a submit --cpus 2 -- true"), HasSubstr("has only"));
  open_gate("g1");
  ok("rota --at /a wait 1_1");
  kill_scheduler();
  restart();
  const auto child = lines("tree").at(1);
  EXPECT_EQ((Json{child["cpus"], child["resizing_to"], task("2")["state"]}),
            (Json{3, 1, "pending"}));
  open_gate("g2");
  ok("rota resize a --cpus 1 --wait");
  await_file("outer");
  EXPECT_THAT(column("state", "--at /a 1"),
              ElementsAre("completed", "completed", "running", "pending", "pending"));
  for (const std::string gate : {"g3", "g4", "g5"}) open_gate(gate);
  ok("rota --at /a wait 1");
  EXPECT_THAT(column("attempts", "--at /a 1"), testing::Each("1"));
}

TEST_P(Resizing, AChildGainsAndGivesUpWorkersAndReplacesOneThatItLoses) {
  start("--cpus 1");
  if (GetParam() != Layout::tcp) add_worker("w2", "--cpus 1");
  ok("rota nest --name a && rota --at /a submit --array 1-2 -- ./gate g{index}");
  await_file("g1");
  EXPECT_THAT(fails(1, "rota resize /a --nodes 3"), HasSubstr("there is room on 1"));
  ok("rota resize /a --nodes 2");
  await_file("g2");
  EXPECT_EQ(lines("resize /a --nodes 1").at(0)["pending"], true);
  open_gate("g2");
  ok("rota resize /a --nodes 1 --wait && rota run -- true");
  EXPECT_THAT(column("state", "--at /a 1"), ElementsAre("running", "completed"));

  ok("rota resize /a --nodes 2 && rota --at /a submit -- ./gate h");
  await_file("h");
  kill(pid_of_worker(task("1")["workers"][1]), SIGTERM);
  add_worker("w3", "--cpus 1");
  await_starts("h", 2);
  EXPECT_EQ((Json{task("1")["attempts"], task("1")["workers"][1],
                  lines("show 1_1 --at /a").at(0)["attempts"]}),
            (Json{1, "w3", 1}));
}

TEST_F(Program, AChildLearnsFromItsParentThatAWorkerIsLost) {
  ok("rota start --cpus 1 --name w1");
  auto& second = in_background("exec rota worker --cpus 1 --name w2");
  ok("rota nest --name a --nodes 2 --set worker-timeout=1h && rota --at /a run --ranks 2 -- true");
  ok("rota --at /a submit --require name=w2 -- ./gate g");
  await_file("g");
  second.signal(SIGKILL);
  await("the parent to miss it", [&] { return status()["workers"] == 1; });
  in_background("exec rota worker --cpus 1 --name w2");
  await("it to run again", [&] { return std::ranges::count(read("g"), '\n') == 2; });
}

TEST_F(Program, AResizedChildHasItsNewCoresAndMemory) {
  if (ok("nproc") == "1") GTEST_SKIP() << "it needs two cores";
  ok("rota start --cpus 2 --mem 4G && rota nest --name a --cpus 1 --mem 200M");
  const auto cores_of = [&](pid_t process) {
    return ok("taskset -cp " + std::to_string(process) + " | cut -d: -f2");
  };
  ok("rota --at /a submit -- ./gate loose");
  const pid_t loose = await_file("loose");
  const auto one = cores_of(loose);
  ok("rota resize /a --cpus 2 --mem 1G && rota --at /a submit --cpus 1 -- ./gate first");
  EXPECT_EQ(cores_of(await_file("first")), one);
  await("it to have both", [&] { return cores_of(loose) != one; });
  open_gate("loose");
  ok("rota --at /a submit --cpus 1 -- ./gate second");
  const pid_t second = await_file("second");
  EXPECT_NE(cores_of(second), one);
  open_gate("first");
  const std::string hog = "sh -c 'head -c 400M /dev/zero | tail | (./gate $0; cat >/dev/null)'";
  ok("rota --at /a submit -- " + hog + " hog");
  await_file("hog");
  open_gate("hog");
  ok("rota --at /a wait 4 && rota resize /a --cpus 1 --mem 200M --wait");
  await("it to be moved", [&] { return cores_of(second) == one; });
  open_gate("second");
  ok("rota --at /a submit -- " + hog + " doomed");
  EXPECT_EQ(run("rota --at /a wait 5").status, 1);
  EXPECT_EQ(lines("show 5 --at /a").at(0)["reason"], "out-of-memory");
  EXPECT_EQ(task("1")["state"], "running");
}

TEST_F(Program, ResizeNamesWhatItCannotDo) {
  ok("rota start --cpus 2 && rota nest --name team --cpus 2 && rota --at /team nest --name inner "
     "&& rota nest --name later");
  EXPECT_THAT(fails(2, "rota resize /team"), HasSubstr("nothing to change"));
  EXPECT_THAT(fails(2, "rota resize / --cpus 1"), HasSubstr("only a child"));
  EXPECT_THAT(fails(2, "rota resize /tean --cpus 1"), HasSubstr("did you mean team"));
  EXPECT_THAT(fails(2, "rota resize /team --gpus 0.5"), HasSubstr("whole GPUs"));
  EXPECT_THAT(fails(2, "rota --at /team resize inner --cpus 3"), HasSubstr("/team has only"));
  EXPECT_THAT(run("rota resize /later --cpus 2").err, HasSubstr("will start with 2 CPUs"));
  ok("rota resize /team/inner --cpus 2 && rota --at /team/inner run --cpus 2 -- true && rota --at "
     "/team stop");
  ok("rota --at /later run --cpus 2 -- true");
  EXPECT_THAT(fails(2, "rota resize /team --cpus 1"), HasSubstr("has not ended"));
}

}  // namespace
}  // namespace rota::test
