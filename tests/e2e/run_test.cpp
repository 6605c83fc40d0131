// These tests cover `rota run`, which works as a filter.
#include <csignal>

#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

TEST_F(Program, RunNeedsNoInstanceAndTakesAnyFileName) {
  for (const char* name :
       {"a b", "it's", "\"q\"", "new\nline", "$(touch hit)", "{}", "\xff", "-n"}) {
    write(Path{"files"} / name, name);
  }
  ok("unset ROTA_DIR; find files -type f -print0 | rota run -0 --each-line - -- sha256sum {} "
     ">through");
  EXPECT_EQ(read("through"), run("find files -type f -print0 | xargs -0 sha256sum").out);
  EXPECT_EQ(ok("wc -l <through"), "8");
  EXPECT_THAT(living_descendants(), IsEmpty());
  EXPECT_EQ(ok("ls -A tmp"), "");
}

TEST_F(Program, APrivateInstanceRefusesWhatCannotFitAndEndsWithItsRun) {
  EXPECT_THAT(fails(2, "rota run --private --cpus 100000 -- true"),
              HasSubstr("no worker can hold"));
  auto& run = in_background("exec rota run --private -- ./gate g");
  await_file("g");
  run.signal(SIGKILL);
  await("all to end", [] { return living_descendants().empty(); });
  EXPECT_EQ(ok("ls -A tmp"), "");
}

TEST_F(Program, APrivateRunMayNestAndFailsIfItsWorkerDies) {
  EXPECT_EQ(ok("rota run --private --cpus 1 --array 1-$(nproc) -- rota run -- echo inner | uniq"),
            "inner");
  auto& run = in_background(
      "exec rota run --private -- sh -c 'cut -d\" \" -f4 /proc/$PPID/stat >worker; ./gate g'");
  kill_and_await(await_file("worker"));
  EXPECT_EQ(run.wait(), 125);
}

TEST_F(Program, RunWithEmptyInputRunsNothingAndOwnFailuresAre125) {
  EXPECT_EQ(ok("rota run --each-line - -- false"), "");
  EXPECT_THAT(fails(125, "rota run -- true"), HasSubstr("no instance is running"));
}

TEST_P(Instance, RunReturnsItsJobsStatusAndStreams) {
  start();
  const auto result = run("rota run -- sh -c 'echo out; echo err >&2; exit 42'");
  EXPECT_EQ(result.status, 42);
  EXPECT_EQ(result.out, "out\n");
  EXPECT_EQ(result.err, "err\n");
  EXPECT_THAT(fails(128 + SIGSEGV, "rota run -- sh -c 'kill -SEGV $$'"), HasSubstr("signal 11"));
  EXPECT_THAT(fails(1, "rota run --array 1-3 -- test {index} != 2"),
              HasSubstr("task 3_2 failed: exit code 1"));
}

TEST_P(Instance, RunFeedsASingleJobAndNoSweep) {
  start();
  EXPECT_EQ(ok("seq 300000 | rota run -- cat | cksum"), ok("seq 300000 | cksum"));
  EXPECT_EQ(ok("echo text | rota run --retries 1 -- sh -c 'cat; [ $ROTA_ATTEMPT = 2 ]'"),
            "text\ntext");
  EXPECT_EQ(ok("rota run --array 1-2 -- cat <<<text"), "");
}

TEST_P(Instance, RunKeepsInputOrderUnlessUnordered) {
  start();
  auto& ordered = in_background(
      "exec rota run --array 1-2 -- sh -c 'echo $ROTA_INDEX; ./gate a$ROTA_INDEX'", "ordered");
  await_file("a2");
  open_gate("a2");
  await_state("1_2", "completed");
  open_gate("a1");
  EXPECT_EQ(ordered.wait(), 0);
  EXPECT_EQ(read("ordered"), "1\nbefore\nafter\n2\nbefore\nafter\n");

  open_gate("b2");
  auto& unordered = in_background(
      "exec rota run --unordered --array 1-2 -- sh -c 'echo $ROTA_INDEX; ./gate b$ROTA_INDEX'",
      "unordered");
  await("the second task's output", [&] { return read("unordered") == "2\nbefore\nafter\n"; });
  open_gate("b1");
  EXPECT_EQ(unordered.wait(), 0);
  EXPECT_EQ(read("unordered"), "2\nbefore\nafter\n1\nbefore\nafter\n");
}

TEST_P(Instance, RunIsNotCutAtTheLimitAndKeepsNoMoreThanIt) {
  start("--cpus 2", "--set output-limit=64K");
  EXPECT_EQ(ok("rota run -- seq 3000000 | cksum"), ok("seq 3000000 | cksum"));
  EXPECT_EQ(ok("rota run --array 1-3 -- seq 1000000 | cksum"),
            ok("for _ in 1 2 3; do seq 1000000; done | cksum"));
  await("the spool to go", [&] { return run("rota logs 1").out.size() <= 128 << 10; });
  EXPECT_THAT(run("rota logs 1").err, HasSubstr("is cut here"));
}

TEST_P(Instance, AClosedStdoutCancelsTheRest) {
  start();
  EXPECT_EQ(run("rota run --array 1-1000000 -- echo {index} | head -n 2").out, "1\n2\n");
  EXPECT_EQ(run("rota run -- yes | head -n 1").out, "y\n");
  EXPECT_THAT(lines("jobs"), IsEmpty());
  EXPECT_EQ(task("1_1000000")["state"], "cancelled");
}

TEST_P(Instance, InterruptingRunCancelsButAHangUpOrAnInterruptedWaitDoesNot) {
  start();
  auto& interrupted = in_background("exec rota run -- ./gate a");
  await_file("a");
  interrupted.signal(SIGINT);
  EXPECT_EQ(interrupted.wait(), 128 + SIGINT);
  EXPECT_EQ(task("1")["state"], "cancelled");

  auto& hung_up = in_background("exec rota run -- ./gate b");
  await_file("b");
  hung_up.signal(SIGHUP);
  EXPECT_EQ(hung_up.wait(), 128 + SIGHUP);
  fails(124, "timeout -s INT 0.2 rota wait 2");
  open_gate("b");
  EXPECT_EQ(ok("rota wait 2; rota logs 2"), "before\nafter");
}

TEST_F(Program, TheDemoShowsBackfillingAndLeavesNothingBehind) {
  EXPECT_THAT(ok(ROTA_SOURCE_DIR "/deploy/demo.sh " ROTA_BIN_DIR "/rota"),
              AllOf(HasSubstr("; backfilled\n"), HasSubstr("All 400 lines are the same")));
  EXPECT_EQ(ok("ls -A tmp"), "");
}

TEST_F(Program, ATableAsASpreadsheetSavesItReachesTheTaskAsTyped) {
  ok(R"(printf 'Samples of May;\r\n;\r\nName ; N\r\n"Ünï; 日本";007\r\n מים ;1,50' | iconv -f UTF-8 -t UTF-16 >saved.csv)");
  const auto result =
      run("rota run --private --each-row saved.csv -- sh -c 'echo \"$0|$ROTA_COL_n\"' {name}");
  EXPECT_EQ(result.out, "Ünï; 日本|007\nמים|1,50\n");
  EXPECT_THAT(result.err, HasSubstr("saved.csv:1: passed over 'Samples of May'"));
  write("odd.csv", "Group,Count\nname,n\na,1\nTotal,1\n");
  EXPECT_THAT(fails(2, "rota submit --each-row odd.csv -- echo {name}"),
              HasSubstr("remove the lines above the header"));
  EXPECT_THAT(run("rota run --private --each-row odd.csv -- echo {count}").err,
              HasSubstr("looks like a total"));
  write("alike.csv", "a b,a_b\n1,2\n");
  EXPECT_THAT(run("rota run --private --each-row alike.csv -- echo {a_b}").err,
              HasSubstr("would both set $ROTA_COL_a_b"));
  write("titled.csv", "Runs, 2024\na,b,c\n1,2,3\n");
  EXPECT_THAT(fails(2, "rota submit --each-row titled.csv -- echo {a}"),
              HasSubstr("titled.csv:1: 2 fields, but the lines below have 3 (if this is a title"));
  write("unsure.csv", "name\nSmith, J\nDoe, A\n");
  EXPECT_THAT(fails(2, "rota submit --each-row unsure.csv -- echo {name}"),
              HasSubstr("unsure.csv:1: 'name' looks like a title"));
}

}  // namespace
}  // namespace rota::test
