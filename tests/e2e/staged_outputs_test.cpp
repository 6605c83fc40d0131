// These tests cover what comes back from a sandbox and under which name, and the patterns of both
// staging options.
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

class StagedOutputs : public Program {
 protected:
  void SetUp() override { ok("rota start --name first --cpus 2 --workdir work"); }

  /// Returns the folder's files and their contents, on one line.
  std::string contents_of(const std::string& folder) const {
    return ok("cd " + folder + "; grep -r '' . | cut -c3- | LC_ALL=C sort | xargs");
  }
};

TEST_F(StagedOutputs, WhatATaskSavesAtItsLimitOrWhenItIsStoppedComesBackBesideTheFinalName) {
  write("train", R"sh(trap 'echo saved $ROTA_ATTEMPT >ckpt; exit 0' TERM
[ $ROTA_ATTEMPT = 1 ] || { echo done >ckpt; exit; }
echo $$ >"$1"; while :; do sleep 0.02; done
)sh");
  const auto begin = [&](const std::string& name) {
    ok("rota submit --stage-in train --stage-out ckpt:out/" + name + " -- sh train $PWD/" + name);
    await_file(name);
  };
  begin("late");
  ok("rota update 1 --time 1s");
  await_state("1", "timeout");
  begin("cancelled");
  ok("rota cancel 2");
  await_state("2", "cancelled");
  begin("stopped");
  ok("rota stop; rota start --workdir work; rota wait 3");
  EXPECT_EQ(contents_of("out"),
            "cancelled.attempt-1:saved 1 late.attempt-1:saved 1 stopped.attempt-1:saved 1 "
            "stopped:done");
}

TEST_F(StagedOutputs, EachFailedAttemptKeepsWhatItWroteApartFromThatOfAnEarlierJob) {
  ok("mkdir -p out/res out/res.attempt-1; echo old | tee out/res/a >out/res.attempt-1/stale");
  fails(3,
        "rota run --retries 1 --stage-out res:out/res --stage-out never --stage-out '*.log:out' -- "
        "sh -c 'mkdir res; ln -s nothing res/link; echo $ROTA_ATTEMPT | tee res/a >x.log; exit 3' "
        "2>/dev/null");
  EXPECT_EQ(contents_of("out"),
            "res.attempt-1.earlier-1/stale:old res.attempt-1/a:1 res.attempt-2/a:2 res/a:old "
            "x.log.attempt-1:1 x.log.attempt-2:2");
  fails(1, "rota run --stage-out made --stage-out never -- sh -c 'echo hours >made'");
  EXPECT_EQ(ok("ls -d made* never* 2>/dev/null || true"), "made.attempt-1");
}

TEST_F(StagedOutputs, TasksThatSendDifferentFilesToOnePathDoNotReplaceEachOther) {
  write("rows.csv", "model\na\nb\na\na\n");
  const auto submitted =
      run("rota submit --hold --each-row rows.csv --stage-out 'x:out/{model}' -- sh -c 'echo "
          "$ROTA_INDEX >x'");
  EXPECT_THAT(submitted.err, HasSubstr("several tasks send an output to"));
  ok("mkdir out; echo old >out/a; rota release 1_1 1_2; rota wait 1_1 1_2");
  ok("rota stop; rota start --cpus 1 --workdir work; rota release 1; ! rota wait 1");
  EXPECT_THAT(column("reason", "1"),
              ElementsAre("null", "null", "transfer-failed", "transfer-failed"));
  EXPECT_THAT(ok("rota show 1_3"), HasSubstr("another task has put a different file at"));
  EXPECT_EQ(ok("cat out/a out/b; cat out/a.*attempt-1 | sort"), "1\n2\n3\n4");

  write("commands", "echo 1 >y\necho 2 >y\n");
  EXPECT_EQ(run("rota submit --wait --commands commands --stage-out y").status, 1);
  EXPECT_EQ(ok("cat y y.attempt-1 | sort"), "1\n2");
}

TEST_F(StagedOutputs, TasksMayFillOneFolderOrUpdateOneFileInTurn) {
  ok("rota run --array 1-3 --stage-out res -- sh -c 'mkdir res; echo same >res/all; echo own "
     ">res/$ROTA_INDEX'");
  EXPECT_EQ(contents_of("res"), "1:own 2:own 3:own all:same");
  ok(": >state; rota run --array 1-3 -j 1 --stage-in state --stage-out state -- sh -c 'echo "
     "$ROTA_INDEX >>state'");
  EXPECT_EQ(read("state"), "1\n2\n3\n");
}

TEST_F(StagedOutputs, RankZeroDeliversOnlyOnceEveryRankHasSucceeded) {
  in_background("exec rota worker --name second --cpus 2 --workdir work");
  await("the second worker", [&] { return status()["workers"] == 2; });
  for (const int exit_code : {3, 0}) {
    const auto name = "x" + std::to_string(exit_code);
    const auto id = ok(
        "name=" + name +
        "; rota submit --nodes 2 --stage-in gate --stage-out x:$name -- sh -c "
        "'[ $ROTA_RANK = 0 ] || exec ./gate $0; echo result >x; echo $$ >$0.first' $PWD/gate$name");
    await_file("gate" + name);
    const pid_t first = await_file("gate" + name + ".first");
    await("rank 0 to end", [&] { return !is_alive(first); });
    ok("rota run --stage-out other -- touch other");
    EXPECT_FALSE(has(name));
    open_gate("gate" + name, exit_code);
    await_state(id, exit_code == 0 ? "completed" : "failed");
    EXPECT_EQ(task(id)["exit_code"], exit_code);
  }
  EXPECT_EQ(ok("grep '' x*"), "x0:result\nx3.attempt-1:result");
}

TEST_F(StagedOutputs, AUrlIsRefused) {
  write("urls", "gate\nhttps://example.org/a\n");
  for (const std::string option :
       {"--stage-out o:s3://bucket/o", "--stage-out s3://bucket/o", "--stage-in s3://bucket/i",
        "--stage-in file:///etc/hostname:i", "--output gs://bucket/log",
        "--each-line urls --stage-in {}:i", "--each-line urls --stage-out o:{}"})
    EXPECT_THAT(fails(2, "rota submit " + option + " -- true"), HasSubstr("URL")) << option;
  EXPECT_THAT(fails(2, "rota submit --stage-out o:~/o -- true"), HasSubstr("$HOME"));
  EXPECT_THAT(lines("jobs --all"), testing::IsEmpty());
}

TEST_F(StagedOutputs, PatternsAreExpandedForEachTask) {
  ok("mkdir -p 'da[t]a'/in; cd da*; for f in a.bam b.bam .c.bam d.txt in/s_1 in/s_2 'in/*_1' "
     "'in/x[1]' in/x1; do echo x >\"$f\"; done");
  const std::string here = "cd da*; rota run ";
  EXPECT_EQ(ok(here + "--stage-in '*.bam' -- ls -A"), "a.bam\nb.bam");
  EXPECT_EQ(ok(here + "--stage-in 'in/x[1]' -- ls"), "x[1]");
  EXPECT_EQ(ok("cd da*; printf 's\\n*\\n' | rota run --each-line - --stage-in 'in/{}_?:reads' -- "
               "ls reads"),
            "s_1\ns_2\n*_1");
  EXPECT_THAT(fails(2, here + "--stage-in '*.sam' -- true"), HasSubstr("*.sam' matches nothing"));

  ok("mkdir out; cd out; rota run --stage-out 'p/*.png' --stage-out 'p/*.csv:tables' -- sh -c "
     "'mkdir p; echo 1 | tee p/a.png p/b.png p/c.csv >p/d.txt'");
  EXPECT_EQ(contents_of("out"), "p/a.png:1 p/b.png:1 tables/c.csv:1");
  EXPECT_THAT(fails(1, "rota run --stage-out '*.png' -- true"),
              HasSubstr("'*.png' matches nothing"));
  EXPECT_THAT(fails(1, "rota run --stage-out '.*' --stage-out '.*/lock' -- touch .x"),
              HasSubstr("matches nothing"));
}

TEST_F(StagedOutputs, APatternFindsWhatADependencyHasMade) {
  ok("rota submit --hold --stage-out '*.part' -- sh -c 'echo 1 >a.part; echo 2 >b.part'");
  ok("rota submit --after-ok 1 --stage-in '*.part' -- sh -c 'cat *.part'");
  ok("rota submit --after-ok 1 --stage-in '*.none' -- true; rota release 1; ! rota wait 2 3");
  EXPECT_EQ(ok("rota logs 2"), "1\n2");
  EXPECT_EQ(task("3")["reason"], "missing-input");
}

}  // namespace
}  // namespace rota::test
