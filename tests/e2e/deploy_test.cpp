#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

TEST_F(Program, DeployBringsUpATreeAndThenChangesOnlyWhatDiffers) {
  ok("cp " ROTA_SOURCE_DIR "/deploy/tree.toml . && rota start --cpus 8");
  const auto plan = ok("rota deploy tree.toml --dry-run");
  EXPECT_THAT(plan, AllOf(StartsWith("switch /: preset conservative"),
                          HasSubstr("\ncreate /team-2/ensemble: 2 CPUs, preset htc")));
  EXPECT_EQ(lines("tree").size(), 1U);
  EXPECT_EQ(ok("rota deploy tree.toml"), plan);
  ok("rota --at /team-1/ensemble run -- true && rota --at /team-2/ensemble submit -- ./gate open");
  await_file("open");
  EXPECT_EQ(lines("status --at /team-2/ensemble").at(0)["parameters"]["queue-depth"], 8);
  EXPECT_EQ(ok("rota deploy tree.toml 2>&1"), "rota: nothing differs");

  ok("sed -i 's/= 8 }/= 9 }/; s/12h/1d/' tree.toml && rota --at /team-1/ensemble stop");
  EXPECT_EQ(ok("rota deploy tree.toml"),
            "update /team-1: time limit 1d\ncreate /team-1/ensemble: 2 CPUs, preset htc\n"
            "update /team-2: time limit 1d\nswitch /team-2/ensemble: queue-depth=9");
  EXPECT_EQ(lines("show 1 --at /team-2/ensemble").at(0)["attempts"], 1);

  ok("sed 's/cpus = 2/cpus = 1/; s/cpus = 4/cpus = 1/' tree.toml >smaller.toml");
  EXPECT_THAT(
      ok("rota deploy smaller.toml"),
      StartsWith(
          "resize /team-1/ensemble: from 2 CPUs to 1 CPU\nresize /team-1: from 4 CPUs to 1 CPU\n"));
  EXPECT_EQ(lines("workers").at(0)["allocated"]["cpus"], 2);
  EXPECT_THAT(
      ok("rota deploy tree.toml"),
      StartsWith(
          "resize /team-1: from 1 CPU to 4 CPUs\nresize /team-1/ensemble: from 1 CPU to 2 CPUs\n"));
  EXPECT_EQ(lines("show 1 --at /team-2/ensemble").at(0)["state"], "running");

  ok("sed -i 's/count = 2/count = 1/' tree.toml");
  EXPECT_THAT(ok("rota deploy tree.toml 2>&1"), HasSubstr("/team-2 is not in the file, and stays"));
  EXPECT_EQ(lines("deploy tree.toml --prune").at(0)["path"], "/team-2");
  await_state("2", "cancelled");
}

TEST_F(Program, DeployWaitsForADrainThatBeganEarlierAndForNewWorkers) {
  const auto describe = [&](const std::string& outer, const std::string& inner) {
    write("tree.toml",
          "[[child]]\nname = 'p'\n" + outer + "\n[[child.child]]\nname = 'q'\n" + inner);
  };
  describe("cpus = 3", "cpus = 2");
  ok("rota start --cpus 4 && rota deploy tree.toml && rota --at /p/q submit --cpus 2 -- ./gate "
     "task");
  await_file("task");
  EXPECT_THAT(run("rota resize /p --cpus 1").err, HasSubstr("/p/q has 2 CPUs, so /p cannot drain"));
  ok("rota resize /p/q --cpus 1");
  describe("cpus = 1", "cpus = 1");
  auto& deploying = in_background("exec rota deploy tree.toml", "deploy.log");
  await("a wait",
        [&] { return read("deploy.log").find("waiting for /p/q to drain") != std::string::npos; });
  open_gate("task");
  EXPECT_EQ(deploying.wait(), 0);
  EXPECT_EQ(lines("workers").at(0)["allocated"]["cpus"], 1);

  in_background("exec rota worker --name other --cpus 1");
  await("a worker", [&] { return status()["workers"] == 2; });
  describe("nodes = 2", "nodes = 2");
  EXPECT_EQ(ok("rota deploy tree.toml >/dev/null && rota --at /p/q workers --json | wc -l"), "2");
}

TEST_F(Program, DeployCallsOffADrainThatTheFileDoesNotWant) {
  ok("rota start --cpus 4");
  for (const std::string cpus : {"2", "3"}) {
    write("tree.toml",
          "[[child]]\nname = 'p'\ncpus = " + cpus + "\n[[child.child]]\nname = 'q'\ncpus = 2\n");
    if (cpus == "2") ok("rota deploy tree.toml && rota --at /p/q run -- true");
    ok("rota resize /p --cpus 1 && timeout 60 rota deploy tree.toml");
    EXPECT_EQ(task("1")["cpus"].dump(), cpus);
    EXPECT_THAT(ok("rota deploy tree.toml 2>&1"), HasSubstr("nothing differs"));
  }
}

TEST_F(Program, DeployChecksTheWholeFileFirst) {
  ok("rota start --cpus 8");
  const auto refusal = [&](const std::string& rest) {
    write("t.toml", "preset = 'fcfs'\n[[child]]\nname = 'a'\ncpus = 2\n" + rest);
    return fails(2, "rota deploy t.toml");
  };
  EXPECT_THAT(refusal("cpu = 1"), AllOf(HasSubstr("t.toml:5:"), HasSubstr("did you mean")));
  EXPECT_THAT(refusal("[[child]]\nname = 'a'"), HasSubstr("t.toml:5: two children"));
  EXPECT_THAT(refusal("[[child]]\ncpus = 1"), HasSubstr("t.toml:5: this child has no name"));
  EXPECT_THAT(refusal("[[child.child]]\nname = 'b'\npreset = 'eazy'"),
              AllOf(HasSubstr("t.toml:5:"), HasSubstr("eazy")));
  EXPECT_THAT(refusal("[[child.child]]\nname = 'b'\nset = {depth = 1}"), HasSubstr("depth"));
  EXPECT_THAT(refusal("[[child.child]]\nname = 'b'\ncount = 3"),
              HasSubstr("b-3 needs 1 CPU, and a has no room"));
  EXPECT_THAT(refusal("[[child.child]]\nname = 'b'\nmem = '1G'"), HasSubstr("has no room"));
  EXPECT_THAT(refusal("count = 1000\n[[child.child]]\nname = 'b'\ncount = 1000"),
              HasSubstr("at most"));
  EXPECT_THAT(refusal("mem = 4"), HasSubstr("ambiguous"));
  EXPECT_EQ(status()["preset"], "easy");
  EXPECT_THAT(lines("jobs --all"), IsEmpty());
}

}  // namespace
}  // namespace rota::test
