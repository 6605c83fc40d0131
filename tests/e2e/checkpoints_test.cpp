// `--warn`, `--resume-on-timeout` and `--on-end`.
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

/// Counts its runs in the file `state`, which it saves when it is warned. The third run completes.
constexpr const char* checkpointing = R"(runs=$(($(cat state/runs 2>/dev/null || echo 0) + 1))
echo "run $runs"
save() { mkdir -p state; echo $runs >state/runs; }
[ $runs -lt 3 ] || { save; exit; }
trap 'save; echo warned' USR1
while :; do sleep 1000 & wait; done
)";

TEST_P(Instance, AStagedTaskIsWarnedAndResumedWithWhatItSaved) {
  start();
  write("train", checkpointing);
  ok("rota submit --wait --time 2s --warn USR1@1s --resume-on-timeout 2 --stage-in train "
     "--stage-out state:final -- sh train");
  EXPECT_EQ(read("final/runs"), "3\n");
  EXPECT_EQ(ok("rota logs 1 --attempt 2"), "run 2\nwarned");
  const auto history = task("1")["history"];
  EXPECT_EQ(history.at(0)["outcome"], "timeout");
  EXPECT_EQ(history.size(), 3U);
}

TEST_F(Program, ASavedFolderReplacesItsInputAndItsLossIsNoSecret) {
  write("train",
        "ls state >&2; rm state/*; touch state/$ROTA_ATTEMPT; [ $ROTA_ATTEMPT -gt 3 ] || exec "
        "./gate $ROTA_JOB_DIR/g$ROTA_ATTEMPT\n");
  ok("mkdir state; touch state/old; rota start --cpus 1");
  ok("rota submit --time 1h --resume-on-timeout 1 --stage-in train --stage-in gate --stage-in "
     "state --stage-out state -- sh train");
  await_file("g1");
  ok("rota hold 1 || true; rota update 1 --time 1ms");
  await("the first attempt's end",
        [&] { return task("1")["history"].at(0)["outcome"] == "timeout"; });
  ok("rota update 1 --time 1h; rota release 1");
  await_file("g2");
  ok("rota cancel 1; ! rota wait 1; mv state.attempt-2 aside; rota retry 1");
  EXPECT_EQ(ok("rota logs 1 --attempt 2 --stderr"), "1");
  EXPECT_THAT(fails(1, "rota wait 1"), HasSubstr("state.attempt-2' is gone"));
  EXPECT_EQ(task("1")["reason"], "missing-input");
  ok("mv aside state.attempt-2; rota retry 1; rota wait 1");
  EXPECT_EQ(ok("rota logs 1 --stderr"), "2");
}

TEST_F(Program, ResumesRunOutAndAreNoRetries) {
  write("train", checkpointing);
  ok("rota start --cpus 2; rota submit --time 2s --warn USR1@1s --resume-on-timeout 1 -- sh train; "
     "rota submit --after-ok 1 -- true");
  ok("rota submit --time 1h --resume-on-timeout 5 -- false");
  EXPECT_THAT(fails(1, "rota wait 1"), HasSubstr("timed out"));
  EXPECT_THAT(column("attempts", "1 3"), ElementsAre("2", "1"));
  ok("rota retry 1; rota wait 1 2");
}

TEST_F(Program, ATaskThatSavesAndLeavesAtItsWarningIsResumed) {
  write("train", "[ ! -e saved ] || exit 0; trap 'touch saved; exit 85' USR1; sleep 1000 & wait\n");
  ok("rota start --cpus 1; rota submit --wait --time 1h --warn USR1@59m59s --resume-on-timeout 1 "
     "-- sh train");
  EXPECT_EQ(task("1")["attempts"], 2);
  for (const char* command : {"retry", "update"})
    EXPECT_THAT(fails(2, std::string{"rota "} + command + " 1 --time 5m"),
                HasSubstr("--time must be longer"));
}

TEST_F(Program, CheckpointOptionsThatCouldNotWorkAreRefused) {
  for (const auto& [options, cause] :
       {std::pair{"--warn USR1@1m", "needs --time"},
        {"--resume-on-timeout 1", "needs --time"},
        {"--time 1m --warn USR1@1m", "not less than"},
        {"--time 1m --warn USR1", "SIGNAL@DURATION"},
        {"--time 1m --warn NOPE@1s", "NOPE"},
        {"--time 1m --resume-on-timeout 1 --no-requeue", "does not go with"},
        {"--on-end ' '", "needs a command"}})
    EXPECT_THAT(fails(2, std::string{"rota submit "} + options + " -- true"), HasSubstr(cause));
}

constexpr const char* note_the_end =
    R"( --on-end 'echo "$ROTA_JOB_ID $ROTA_STATE $ROTA_JOB_NAME $MINE" >>ends' )";

TEST_P(Instance, OnEndRunsOnceWhenTheWholeJobHasEnded) {
  start();
  ok(std::string{"MINE=kept rota submit --array 1-2 --name '$(x)'"} + note_the_end +
     "-- ./gate g{index}");
  await_file("g2");
  open_gate("g1", 1);
  await_state("1_1", "failed");
  kill_scheduler();
  open_gate("g2");
  EXPECT_FALSE(has("ends"));
  restart();
  await_file("ends");
  kill_scheduler();
  restart();
  ok(std::string{"rota submit --hold"} + note_the_end + "-- true; rota cancel 2");
  await("the second end", [&] { return read("ends").ends_with("true \n"); });
  EXPECT_EQ(read("ends"), "1 failed $(x) kept\n2 cancelled true \n");
}

TEST_F(Program, AnOnEndCommandCanReadItsJobAndCannotHoldUpOthers) {
  ok("rota start --cpus 1; rota submit --wait --on-end './gate slow; exit 9' -- true");
  await_file("slow");
  ok("rota submit --wait --on-end 'rota logs $ROTA_JOB_ID >copy' -- echo 42");
  EXPECT_EQ(await_file("copy"), 42);
  open_gate("slow");
  await("the log's line", [&] {
    return testing::Value(read("instance/log"), testing::ContainsRegex("--on-end[^\n]* 9"));
  });
  EXPECT_EQ(task("1")["state"], "completed");
}

TEST_F(Program, APrivateRunKeepsItsInstanceForTheOnEndCommand) {
  ok(std::string{"rota run --private"} + note_the_end + "-- true");
  EXPECT_EQ(read("ends"), "1 completed true \n");
  const auto result = run(
      "rota run --private --on-end 'echo $ROTA_STATE; rota results $ROTA_JOB_ID; exit 9' -- sh -c "
      "'echo {\\\"n\\\": 4711} >$ROTA_RESULT; exit 3'");
  EXPECT_EQ(result.status, 3);
  EXPECT_EQ(result.out, "");
  EXPECT_THAT(result.err, AllOf(HasSubstr("failed\nid "), HasSubstr("4711"),
                                HasSubstr("--on-end command ended with status 9")));
}

TEST_F(Program, AHangUpOfAPrivateRunIsAnEndToo) {
  in_background(std::string{"echo $$ >pid; exec rota run --private"} + note_the_end +
                "-- ./gate g");
  await_file("g");
  ok("kill -HUP $(cat pid)");
  await("the command", [&] { return has("ends") && read("ends") == "1 cancelled gate \n"; });
}

}  // namespace
}  // namespace rota::test
