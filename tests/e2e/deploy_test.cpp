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
            "update /team-1: time limit 1d\nresume /team-1/ensemble: 2 CPUs, preset htc\n"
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

TEST_F(Program, DeployResumesAChildThatIsStillEnding) {
  write("tree.toml", "[[child]]\nname = 'a'\ngrace = '10m'");
  ok("rota start --cpus 1 && rota deploy tree.toml");
  for (const std::string how : {"cancel 1", "stop --at /a --drain"}) {
    const auto gate = how.substr(0, 4);
    ok(R"(rota --at /a submit --no-requeue -- sh -c 'trap "" TERM; ./gate )" + gate + "'");
    await_file(gate);
    in_background("exec rota " + how);
    await("the plan",
          [&] { return ok("rota deploy tree.toml --dry-run").starts_with("await /a"); });
    auto& deploying = in_background("exec rota deploy tree.toml", "deploy.log");
    open_gate(gate);
    EXPECT_EQ(deploying.wait(), 0);
    ok("rota --at /a run -- true");
  }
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
  EXPECT_THAT(refusal("mem = '1G'\n[[child.child]]\nname = 'b'\nmem = '2G'"),
              HasSubstr("has no room"));
  EXPECT_THAT(refusal("count = 1000\n[[child.child]]\nname = 'b'\ncount = 1000"),
              HasSubstr("at most"));
  EXPECT_THAT(refusal("[[child.child]]\nname = 'b'\nshare = {cpus = 3}"),
              AllOf(HasSubstr("t.toml:5: b is to be sure of 3 CPUs"), HasSubstr("the size of a")));
  EXPECT_THAT(
      refusal("[[child]]\nname = 'b'\nshare = {cpus = 7}"),
      AllOf(HasSubstr("t.toml:5:"), HasSubstr("makes 9 CPUs, which is more than all that / has")));
  EXPECT_THAT(refusal("[[child]]\nname = 'b'\nshare = {cpu = 1}"),
              HasSubstr("did you mean 'cpus'"));
  EXPECT_THAT(refusal("[[child]]\nname = 'b'\nshares = {cpus = 1}"),
              HasSubstr("t.toml:7: unknown key"));
  EXPECT_THAT(refusal("[[child]]\nname = 'b'\nshare = 1"), HasSubstr("`share` is a table"));
  EXPECT_THAT(refusal("mem = 4"), HasSubstr("ambiguous"));
  EXPECT_EQ(status()["preset"], "easy");
  EXPECT_THAT(lines("jobs --all"), IsEmpty());
}

TEST_F(Program, DeploySaysWhichChildCannotStartAndAppliesANewRequirement) {
  ok("rota start --cpus 2 --name w1 --label zone=a");
  in_background("exec rota worker --cpus 2 --name w2 --label zone=b");
  await("both workers", [&] { return status()["workers"] == 2; });
  const auto deploy = [&](const std::string& keys) {
    write("t.toml", "[[child]]\nname = 'a'\n" + keys);
    return run("rota deploy t.toml");
  };
  const auto too_large = deploy("cpus = 3");
  EXPECT_EQ(too_large.status, 1);
  EXPECT_THAT(too_large.err, HasSubstr("/a cannot start: it needs 3 CPUs"));
  const auto barred = deploy("cpus = 2\nrequire = ['zone=c']");
  EXPECT_THAT(barred.out, HasSubstr("update /a: --require zone=c"));
  EXPECT_THAT(barred.err, HasSubstr("--require zone=c keeps it off"));

  ok("rota --at /a submit --hold -- printenv ROTA_WORKER");
  EXPECT_EQ(deploy("cpus = 2\nrequire = ['zone=a']").status, 0);
  EXPECT_EQ(ok("rota --at /a run -- printenv ROTA_WORKER"), "w1");
  EXPECT_THAT(deploy("cpus = 2\nrequire = ['zone=b']").out, HasSubstr("moves it off w1"));
  EXPECT_EQ(ok("rota --at /a release 1; rota --at /a wait 1; rota --at /a logs 1"), "w2");
  EXPECT_THAT(deploy("share = {cpus = 1}").out, HasSubstr("it becomes elastic"));
  EXPECT_EQ(deploy("share = {cpus = 2}\nweight = 3").out,
            "resize /a: from a share of 1 CPU to a share of 2 CPUs, weight 3\n");
}

TEST_F(Program, DeployTakesNoRoomFromAWorkingChildForAMistypedName) {
  const auto tree = [&](const std::string& count, const std::string& elastic) {
    write("tree.toml", "[[child]]\nname = 'a'\nresources = { " + count +
                           " = 1 }\n[[child]]\nname = '" + elastic + "'\nshare = { cpus = 2 }\n");
    return "rota deploy tree.toml";
  };
  ok("rota start --cpus 4 --resource licence=1");
  ok(tree("licence", "bio"));
  EXPECT_THAT(fails(2, tree("license", "bio")), HasSubstr("/a runs now, and could not after"));
  EXPECT_THAT(fails(2, tree("licence", "biology")), HasSubstr("--prune would cancel those"));
  EXPECT_THAT(run(tree("licence", "bio")).err, HasSubstr("nothing differs"));
}

TEST_F(Program, ADeployThatFailsPartWaySaysWhatStands) {
  ok("rota start --cpus 2; rota nest --name b; rota submit -- ./gate g");
  await_file("g");
  write("t.toml", "preset = 'fcfs'\n[[child]]\nname = 'b'\ncpus = 2\n[[child]]\nname = 'c'");
  const auto result = run("rota deploy t.toml");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, StartsWith("switch /: preset fcfs"));
  EXPECT_THAT(result.err, AllOf(HasSubstr("cannot resize /b"),
                                HasSubstr("The 1 step above stands; not done: create /c")));
}

TEST_F(Program, ATreeRunsOnEmulatedWorkers) {
  ok("rota start --no-worker");
  in_background("exec rota worker --emulate 4 --cpus 8");
  await("the workers", [&] { return status()["workers"] == 4; });
  write("t.toml",
        "[[child]]\nname = 'a'\ncpus = 8\n[[child]]\nname = 'b'\nshare = {cpus = 8}\n"
        "[[child.child]]\nname = 'c'\nshare = {cpus = 4}");
  ok("rota deploy t.toml");
  for (const std::string path : {"/a", "/b/c"})
    ok("rota --at " + path + " submit --array 1-200 --wait -- no-such-program");
  for (const auto& instance : lines("tree")) EXPECT_EQ(instance["state"], "running");
}

}  // namespace
}  // namespace rota::test
