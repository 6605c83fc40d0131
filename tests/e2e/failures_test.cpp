// What `logs`, `wait`, `show` and `jobs` say of tasks and their failures.
#include <fmt/format.h>

#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

TEST_F(Program, LogsCutsTagsAndJoinsTheStreamsWhereverTheyWent) {
  write("talk", "seq -f \"$1-%.0f\" 30000; echo oops >&2; printf 'end'\n");
  ok("rota start --cpus 2");
  for (const char* files : {"", "--output %j.out --error %j.err"}) {
    ok(std::string{"rota submit --wait --param n=a,b --name talk "} + files + " -- sh talk {n}");
    const auto id = lines("jobs last_1").at(0)["id"].get<std::string>().substr(0, 1);
    EXPECT_EQ(ok("rota logs last --tail 2 --tag"),
              fmt::format("{0}_1\ta-30000\n{0}_1\tend\n{0}_2\tb-30000\n{0}_2\tend", id));
    EXPECT_EQ(ok("rota logs last_2 --tail 20001 | wc -l"), "20000");
    EXPECT_EQ(ok("rota logs last --tail 0"), "");
    EXPECT_EQ(ok("rota logs last_1 --stderr --tail 5 2>&1"), "oops");
    EXPECT_EQ(ok("rota logs last --both | grep -c oops"), "2");
    EXPECT_EQ(run("rota logs last").err,
              "rota: this leaves out 10B of stderr: --stderr shows that, and --both shows all\n");
    EXPECT_EQ(run("rota logs last --both").err, "");
  }
  EXPECT_EQ(ok("rota logs 1_1 2_1 --tail 1 --tag"), "1_1\tend\n2_1\tend");
}

TEST_P(Instance, LogsFollowsAllTheRunningTasksOfASweep) {
  start("--cpus 4");
  ok("rota submit --array 1-2 -- ./gate a{index}; rota submit --array 1-2 --output %j.log -- "
     "./gate b{index}");
  auto& both = in_background("exec rota logs -f --tag 1 2", "followed");
  const auto await_line = [&](const std::string& line) {
    await(line, [&] { return read("followed").find(line + "\n") != std::string::npos; });
  };
  for (const std::string id : {"1_1", "1_2", "2_1", "2_2"}) await_line(id + "\tbefore");
  open_gate("a2");
  await_line("1_2\tafter");
  auto& late = in_background("exec rota logs -f --tail 1 --tag 1", "late");
  await("the tails", [&] {
    return read("late") == "1_1\tbefore\n1_2\tafter\n" ||
           read("late") == "1_2\tafter\n1_1\tbefore\n";
  });
  kill_scheduler();
  for (const char* gate : {"a1", "b1", "b2"}) open_gate(gate);
  restart();
  EXPECT_EQ(both.wait(), 0);
  EXPECT_EQ(late.wait(), 0);
  EXPECT_EQ(ok("grep -v ^rota: followed | sort | uniq -c | awk '$1 == 1' | wc -l"), "8");
  EXPECT_THAT(read("late"), EndsWith("1_1\tafter\n"));
}

TEST_F(Program, FollowingKeepsTheLinesOfTasksWhole) {
  write("half",
        "printf \"start$1-\"; echo $$ >half$1; until [ -e go ]; do sleep 0.02; done; echo end$1\n");
  ok("rota start --cpus 2; rota submit --array 1-2 -- sh half {index}");
  await("both halves", [&] { return ok("rota logs 1") == "start1-start2-"; });
  auto& follower = in_background("exec rota logs -f 1", "followed");
  write("go", "");
  EXPECT_EQ(follower.wait(), 0);
  EXPECT_EQ(ok("sort followed"), "start1-end1\nstart2-end2");
}

TEST_F(Program, WaitAndShowGroupFailuresByTheirCause) {
  write("try", R"(case $1 in
1|2|3|7) echo first >&2; printf '\033[31mValueError\033[0m: step %s\n' $(($1 * 7)) >&2; exit 1;;
4) echo 'KeyError: model' >&2; exit 1;;
5|6) sleep 1000;;
esac
)");
  ok("rota start --cpus 8; rota submit --hold --array 1-8 --time 2s -- sh try {index}");
  ok("rota submit --array 1-8 --after-each 1 -- true; rota submit --after-ok 2_4 -- true; rota "
     "release 1");
  const auto waited = fails(1, "rota wait 1");
  EXPECT_EQ(waited, R"(rota: 4 tasks failed: exit code 1 (1_[1-3,7])
rota:   the stderr of 1_1 ends:
rota:     | first
rota:     | ValueError: step 7
rota: 2 tasks timed out: reached its time limit (1_[5-6])
rota: task 1_4 failed: exit code 1
rota:   the stderr of 1_4 ends:
rota:     | KeyError: model
rota: of 8 tasks: 1 completed, 5 failed, 2 timeout
)");
  EXPECT_THAT(ok("rota show 1"), AllOf(HasSubstr("\n4 tasks failed: exit code 1 (1_[1-3,7])\n"),
                                       HasSubstr("| KeyError: model")));
  EXPECT_THAT(ok("rota show 1_7"), EndsWith("| ValueError: step 49"));
  EXPECT_EQ(ok("rota logs 1 --state failed --stderr --tail 1 --tag | cut -f1 | xargs"),
            "1_1 1_2 1_3 1_4 1_7");
  EXPECT_EQ(fails(1, "rota wait 3"), "rota: job 3 was cancelled: its dependency 1_4 failed\n");
  EXPECT_THAT(ok("rota jobs 2_5"), HasSubstr("its dependency 1_5 timed out"));
  EXPECT_EQ(task("2_7")["failed_dependency"], "1_7");
}

TEST_F(Program, NoGroupHidesADifferentCause) {
  write("try",
        "echo \"$1\" >&2; for n in 1 2 3 4 5 6 7; do echo \"tracker: synced $n files\" >&2; done; "
        "exit 1\n");
  write("causes",
        "CUDA out of memory\nKeyError: model\nOSError: disk full\nValueError: nan\nTypeError: "
        "none\n");
  ok("rota start --cpus 2; rota submit --array 1-5 -- sh -c 'sh try \"$(sed -n ${ROTA_INDEX}p "
     "causes)\"'");
  ok("rota submit -- no-such-one; rota submit -- no-such-other; rota submit --param "
     "p=missing1,missing2 -- {p}");
  const auto text = fails(1, "rota wait 1-4");
  for (const char* cause :
       {"| CUDA", "| KeyError", "| OSError", "| ValueError", "| TypeError", "(and 7 more lines)",
        "'no-such-one'", "'no-such-other'", "2 tasks failed, for example 4_1: "})
    EXPECT_THAT(text, HasSubstr(cause));
}

TEST_F(Program, ManyUnlikeFailuresStillFitOnAScreen) {
  ok("rota start --cpus 2");
  const auto text = run("rota submit --wait --array 1-300 -- sh -c 'echo $ROTA_INDEX | tr 0-9 a-j "
                        ">&2; exit $((ROTA_INDEX % 20 + 1))'")
                        .err;
  EXPECT_LE(std::ranges::count(text, '\n'), 30);
  EXPECT_THAT(text, AllOf(HasSubstr("15 tasks failed in several ways, for example 1_"),
                          HasSubstr("180 tasks ended in other ways")));
}

TEST_F(Program, JobsShowsGpusAndMemoryOnlyIfAJobHasThemAndASweepsTimes) {
  ok("rota start --cpus 2 --gpus 1; rota submit --wait --array 1-2 -- true");
  EXPECT_THAT(ok("rota jobs --all"),
              testing::ContainsRegex(
                  "CPUS +LIMIT.*\n1_\\[1-2\\] +true +completed +1 +- +[0-9:]{8} +[0-9.]+m?s "));
  ok("rota submit --hold --gpus 0.5 --mem 2G -- true");
  EXPECT_THAT(ok("rota jobs --all"),
              testing::ContainsRegex("CPUS +GPUS +MEM +LIMIT.*held +1 +0.5 +2G "));
}

}  // namespace
}  // namespace rota::test
