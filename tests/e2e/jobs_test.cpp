// These tests submit, order and change jobs.
#include <algorithm>

#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

TEST_P(Instance, EachPresetStartsWhatItsRuleAllows) {
  const std::map<std::string, std::vector<std::string>> expected{
      {"fcfs", {"A"}}, {"easy", {"A", "D", "E"}}, {"conservative", {"A", "E"}}};
  for (const auto& [preset, names] : expected) {
    start_one("--cpus 4", "--preset " + preset);
    ok("s() { rota submit --name $1 --cpus $2 --time $3 -- ./gate $1; }\n"
       "s A 2 30s; s B 3 10s; s C 4 10s; s D 1 100s; s E 1 5s");
    const auto running = [&] { return column("name", "--state running"); };
    await("the starts", [&, count = names.size()] { return running().size() >= count; });
    EXPECT_EQ(running(), names) << preset;
    ok("rota cancel $(rota jobs --json | cut -d'\"' -f4); rota stop");
  }
}

TEST_P(Instance, AJobGetsItsArgumentsFolderAndEnvironment) {
  start();
  write(
      "probe",
      R"sh(printf '%s|' "$@" "$PWD" "$MINE" "$SET" "${SLURM_JOB_ID-}" "$(umask)" $ROTA_JOB_ID $ROTA_ATTEMPT \
    $ROTA_CPUS $ROTA_WORKER $ROTA_RANK $ROTA_SIZE "${CUDA_VISIBLE_DEVICES-unset}" "$ROTA_DIR"; echo oops >&2)sh");
  EXPECT_EQ(ok("mkdir sub; cd sub; umask 027; MINE=a SLURM_JOB_ID=9 rota submit --wait --env "
               "SET=b=c -- sh ../probe '$HOME' '' '*'"),
            "1");
  const auto here = path().string();
  EXPECT_EQ(ok("rota logs 1"),
            "$HOME||*|" + here + "/sub|a|b=c||0027|1|1|1|w1|0|1||" + here + "/instance|");
  EXPECT_EQ(ok("rota logs 1 --stderr"), "oops");
  const auto job = task("1");
  EXPECT_EQ(job["state"], "completed");
  EXPECT_EQ(job["exit_code"], 0);
  EXPECT_EQ(job["workers"], Json::array({"w1"}));
  EXPECT_TRUE(job["submit"] <= job["start"] && job["start"] <= job["end"]) << job;
}

TEST_P(Instance, ASweepGivesWhatTheToolGivesDirectly) {
  start();
  ok("find /usr/include -type f | sort | sed -n 1,300p >files; xargs -d '\\n' sha256sum <files "
     ">direct");
  ok("rota submit --wait --each-line files -- sha256sum {}; rota logs 1 >through");
  EXPECT_EQ(std::ranges::count(read("direct"), '\n'), 300);
  EXPECT_EQ(read("through"), read("direct"));
  EXPECT_EQ(ok("ls instance/output"), "1.pack");
}

TEST_P(Instance, RowsFillPlaceholdersVariablesAndPaths) {
  start();
  write("t.csv", "name,step size\n\"a b\",1\n$(x),2\n");
  ok(R"(rota submit --wait --each-row t.csv --env N={name} --output 'out/{step size}/%j.txt' -- sh -c 'echo "$N/$ROTA_COL_step_size/$ROTA_INDEX"; echo e >&2')");
  EXPECT_EQ(read("out/1/1_1.txt"), "a b/1/1\ne\n");
  EXPECT_EQ(read("out/2/1_2.txt"), "$(x)/2/2\ne\n");
  EXPECT_EQ(ok("rota logs 1_2"), "$(x)/2/2\ne");
  ok("rota submit --wait --array 1-20 --output shared.txt -- echo {index}");
  EXPECT_EQ(ok("sort -n shared.txt"), ok("seq 20"));
}

TEST_P(Instance, AnArrayRunsNoMoreAtOnceThanItsLimit) {
  start("--cpus 8");
  ok("rota submit --array 10-50:10%2 -- ./gate g{index}");
  await_file("g10");
  await_file("g20");
  open_gate("g20");
  await_file("g30");
  await_state("1_30", "running");
  EXPECT_THAT(column("state", "1"),
              ElementsAre("running", "completed", "running", "pending", "pending"));
  EXPECT_THAT(ok("rota jobs"),
              AllOf(HasSubstr("1_[10-50:10]"), HasSubstr("2 pending, 2 running, 1 completed")));
  EXPECT_EQ(lines("status")[0]["jobs"]["pending"], 2);
}

TEST_P(Instance, AJobFileIsSubmittedWholeOrNotAtAll) {
  start();
  write("good",
        "{\"command\": [\"echo\", \"a\"]}\n{\"command\": [\"echo\", \"{index}\"], \"array\": "
        "\"1-2\"}\n");
  write("bad", read("good") + "{\"command\": [\"true\"], \"mem\": \"4\"}\n");
  write("unknown", read("good") + "{\"command\": [\"true\"], \"after-ok\": 77}\n");
  EXPECT_THAT(fails(2, "rota submit --file bad"), HasSubstr("bad:3: --mem 4 is ambiguous"));
  EXPECT_THAT(fails(2, "rota submit --file unknown"), HasSubstr("there is no job 77"));
  EXPECT_EQ(ok("rota submit --wait --file good"), "1\n2");
  EXPECT_EQ(ok("printf 'echo $((1+2))\\n\\necho b | tr b c' | rota submit --wait --commands -"),
            "3\n4");
  EXPECT_EQ(ok("for id in 1 2 3 4; do rota logs $id; done"), "a\n1\n2\n3\nc");
}

TEST_P(Instance, HoldReleaseAndCancelTakeEffectBeforeTheyReturn) {
  start_one("--cpus 1");
  ok("rota submit -- ./gate first; rota submit --array 1-4 -- true; rota hold 2; rota cancel 2_2");
  EXPECT_THAT(column("state", "2"), ElementsAre("held", "cancelled", "held", "held"));
  const pid_t first = await_file("first");
  EXPECT_THAT(fails(1, "rota hold 1"), HasSubstr("already running"));
  ok("rota cancel 1; rota release 2_3; rota wait 2_3");
  EXPECT_FALSE(is_alive(first));
  EXPECT_THAT(column("state", "--all"),
              ElementsAre("cancelled", "held", "cancelled", "completed", "held"));
  EXPECT_THAT(fails(1, "rota release 2; rota wait 2"), HasSubstr("task 2_2 was cancelled"));
}

TEST_P(Instance, ATaskIsRetriedAndEachAttemptKeepsItsOutput) {
  start();
  ok("rota submit --wait --retries 5 -- sh -c 'echo try $ROTA_ATTEMPT; [ $ROTA_ATTEMPT = 3 ]'");
  EXPECT_EQ(task("1")["attempts"], 3);
  EXPECT_EQ(ok("rota logs 1; rota logs 1 --attempt 1"), "try 3\ntry 1");
  EXPECT_THAT(fails(2, "rota logs 1 --attempt 4"), HasSubstr("has had 3 attempts"));
  fails(1, "rota submit --wait --retries 1 -- false >/dev/null");
  EXPECT_EQ(task("2")["attempts"], 2);
}

TEST_P(Instance, RetryRerunsWhatFailedAndRestoresItsDependants) {
  start();
  ok(R"(rota submit --array 1-3 -- sh -c 'echo $ROTA_INDEX >>ran; [ $ROTA_INDEX != 2 ] || [ -e mended ]'
        rota submit --array 1-3 --after-each 1 -- true; rota submit --after-ok 2 -- true
        rota submit --after-fail 1 -- true)");
  fails(1, "rota wait 1 2 3 4");
  EXPECT_THAT(column("reason", "--all"), ElementsAre("null", "exit-code", "null", "null",
                                                     "dependency", "null", "dependency", "null"));
  ok("touch mended; rota retry 1; rota wait 1 2 3 4");
  EXPECT_EQ(ok("sort ran"), "1\n2\n2\n3");
  EXPECT_EQ(task("1_2")["attempts"], 2);
  EXPECT_EQ(
      lines("status")[0]["jobs"],
      Json::parse(
          R"({"pending":0,"held":0,"running":0,"completed":8,"failed":0,"timeout":0,"cancelled":0})"));
}

TEST_P(Instance, RetryKeepsHoldsAndMakesDependantsWaitAgain) {
  start("--cpus 4");
  ok("rota submit -- ./gate g; rota submit --hold --after-ok 1 -- true; rota submit --hold "
     "--after-any 1 -- true");
  open_gate("g", 1);
  await_state("2", "cancelled");
  ok("rm g.open; rota retry 1; rota release 3");
  EXPECT_EQ(task("3")["reason"], "dependency");
  open_gate("g");
  ok("rota wait 3");
  EXPECT_THAT(column("state", "--all"), ElementsAre("completed", "held", "completed"));
}

TEST_P(Instance, RetryCanPickAStateAndRaiseTheLimit) {
  start();
  fails(
      1,
      R"(rota submit --wait --array 1-2 --time 2s -- sh -c '[ $ROTA_INDEX = 2 ] && ./gate g' >/dev/null)");
  EXPECT_THAT(column("state", "1"), ElementsAre("failed", "timeout"));
  ok("rota retry 1_1 --state cancelled --mem 1000P");
  open_gate("g");
  ok("rota retry 1 --state timeout --time 1h; rota wait 1_2");
  EXPECT_THAT(column("attempts", "1"), ElementsAre("1", "2"));
  EXPECT_EQ(task("1_2")["time"], 3600);
}

TEST_P(Instance, UpdateChangesTheOrderAndARunningJobsLimit) {
  start_one("--cpus 1");
  ok("rota submit -- ./gate g; for name in a b; do rota submit -- sh -c \"echo $name >>order\"; "
     "done");
  await_file("g");
  ok("rota update 3 --priority 1; rota update 1 --time 1ms; rota wait 2 3");
  EXPECT_EQ(task("1")["state"], "timeout");
  EXPECT_EQ(read("order"), "b\na\n");
}

TEST_P(Instance, FailFastCancelsTheRest) {
  start_one("--cpus 1");
  fails(1,
        "rota submit --wait --fail-fast --array 1-100 -- sh -c 'echo >>ran; [ $ROTA_INDEX != 5 ]' "
        ">/dev/null");
  EXPECT_EQ(read("ran").size(), 5U);
  EXPECT_EQ(column("id", "1 --state cancelled").size(), 95U);
}

TEST_P(Instance, AJobThatFitsNoWorkerWarnsAndBlocksNobody) {
  start("--cpus 2", "--preset fcfs");
  EXPECT_THAT(run("rota submit --resource licence=1 -- true").err,
              HasSubstr("no worker can hold a job that needs 1 CPU, 1 licence"));
  ok("rota submit --wait -- true");
  EXPECT_EQ(task("1")["state"], "pending");
  add_worker("big", "--resource licence=1");
  ok("rota wait 1");
}

TEST_P(Instance, AnUnknownIdIsRefusedAndChangesNothing) {
  start();
  ok("rota submit --hold --array 1-3 -- true");
  for (const std::string command : {"show", "jobs", "logs", "wait", "cancel 1", "hold", "release 1",
                                    "retry", "update --time 1h"}) {
    EXPECT_THAT(fails(2, "rota " + command + " 9"), HasSubstr("there is no job 9")) << command;
    EXPECT_THAT(fails(2, "rota " + command + " 1_4"), HasSubstr("job 1 has the indices 1-3"))
        << command;
  }
  EXPECT_THAT(column("state", ""), ElementsAre("held", "held", "held"));
}

TEST_P(Instance, LongListingsComeWholeAndUsersTextStaysText) {
  start();
  ok("rota submit --hold --array 1-12000 --name $'\\e[31m\\xff' -- true; rota cancel 1_6000");
  EXPECT_EQ(ok("rota jobs --json | cut -d'\"' -f4"), ok("seq -f 1_%g 12000 | grep -vx 1_6000"));
  EXPECT_THAT(ok("rota jobs; rota show 1"),
              AllOf(Not(HasSubstr("\x1b")), HasSubstr("\\x1b[31m\\xff")));
}

}  // namespace
}  // namespace rota::test
