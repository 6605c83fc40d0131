// These tests cover input that Rota could misread without a message: other schedulers' logs, TOML,
// options and commands.
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

class Readers : public Program {
 protected:
  /// Returns each job of the log as `ID:CPUSxSECONDS`. The CPUs are those of the smallest machine
  /// on which the job fits.
  std::string jobs_of(const std::string& log) const {
    write("log", log);
    return ok(R"(for cpus in 1 2 4 8 1000; do rota sim log --procs $cpus --schedule - |
        awk -F, -v cpus=$cpus 'NR > 1 {print $1 ":" cpus "x" $4 - $3}'; done |
        awk -F: '!seen[$1]++' | sort -n | paste -sd' ')");
  }
  std::string warnings() const { return run("rota sim log --procs 8").err; }
  /// Returns what `rota submit` prints on stderr.
  std::string said_of(const std::string& arguments) const {
    return run("rota submit " + arguments).err;
  }
};

TEST_F(Readers, AnyFreeTextOfSacctMayHoldBarsAndLineBreaks) {
  EXPECT_EQ(jobs_of("JobID|Submit|Elapsed|JobName|NCPUS|Priority|Constraints\n"
                    "1|2025-05-05T10:00:00|00:10|x|2|900|fast|slow\n"
                    "2|2025-05-05T10:00:00|00:20|x|y|4|900|\n"
                    "3|2025-05-05T10:00:00|00:30|two\n\nlines|8|900|a\nb|c\n"
                    "4|2025-05-05T10:00:00|00:40|x|1|900|\n"),
            "1:2x10 2:4x20 3:8x30 4:1x40");
  EXPECT_THAT(warnings(), Not(HasSubstr("skipped")));
  EXPECT_EQ(jobs_of("Comment|JobID|Submit|Elapsed|SubmitLine|NCPUS\n"
                    "a\nb|c|1|2025-05-05T10:00:00|00:10|sbatch --wrap 'ls|wc'|2\n"
                    "|2|2025-05-05T10:00:00|00:20|sbatch|4\n"),
            "1:2x10 2:4x20");
  EXPECT_EQ(jobs_of("JobID|Submit|Elapsed|JobName|NCPUS\n1|1700000000|00:10|a|4\nb|2\n"), "1:2x10");
}

TEST_F(Readers, ASpreadsheetsTotalOrEmptyRowIsNoPartOfTheJobAboveIt) {
  EXPECT_EQ(jobs_of("JobID|Submit|Elapsed|JobName|NCPUS\n1|1700000000|00:10|a|2\n||||\n"
                    "2|1700000000|00:20|a|4\nTotal||||6\n"),
            "1:2x10 2:4x20");
}

TEST_F(Readers, SweepFilesMayEndTheirLinesInCrAndARowOfUnitsDrawsAWarning) {
  write("items", "a\rb\r");
  write("table", "n,time\n-,(s)\n1,2\n");
  EXPECT_EQ(ok("rota start --cpus 1; rota run --each-line items -- echo '<{}>'"), "<a>\n<b>");
  EXPECT_THAT(said_of("--each-row table -- echo {n}"), HasSubstr("looks like units"));
}

TEST_F(Readers, ASacctRowThatStaysAmbiguousIsSkippedAndNamed) {
  EXPECT_EQ(jobs_of("JobID|Submit|Elapsed|JobName|NCPUS|Comment\n"
                    "1|2025-05-05T10:00:00|00:10|x|2|4|y\n"
                    "2|2025-05-05T10:00:00|00:20|cut\n"
                    "3|2025-05-05T10:00:00|00:30|x|8|y\n"),
            "3:8x30");
  EXPECT_THAT(warnings(), HasSubstr("log:2, log:3: skipped"));
}

TEST_F(Readers, SacctInColumnsOfFixedWidthIsRead) {
  EXPECT_EQ(jobs_of("       JobID    JobName              Submit    Elapsed      NCPUS \n"
                    "------------ ---------- ------------------- ---------- ---------- \n"
                    "           7   my job|+ 2025-05-05T10:00:00   00:00:10          2 \n"
                    "     7.batch      batch 2025-05-05T10:00:00   00:00:10          2 \n"
                    "12345678_10+      batch 2025-05-05T10:00:00   00:00:10          2 \n"
                    "           8            2025-05-05T10:00:00   00:00:20          4\n"),
            "7:2x10 8:4x20");
  EXPECT_THAT(warnings(), HasSubstr("log:5: skipped"));
}

TEST_F(Readers, APreemptedJobOfAnSwfLogCountsOnce) {
  EXPECT_EQ(
      jobs_of(
          "; MaxProcs: 8\n"
          "1 0 0 30 2 -1 -1 2 99 -1 1\n1 0 0 10 2 -1 -1 2 99 -1 2\n1 -1 5 20 2 -1 -1 2 99 -1 3\n"
          "2 0 0 15 4 -1 -1 4 -1 -1 2\n2 -1 5 25 4 -1 -1 4 -1 -1 4\n"
          "3 0 0 50 1 -1 -1 1 99 -1 5\n"),
      "1:2x30 2:4x40 3:1x50");
}

TEST_F(Readers, AnSwfLogMayHaveNoHeaderAndFieldsOfItsOwn) {
  EXPECT_EQ(jobs_of("1 0 0 30 2 -1 -1 2 99 -1 1 1 1 1 1 1 -1 -1 n1|n2 long queue\n"
                    "2 0 0 40 4 -1 -1 4 99 -1 1 1 1 1 1 1 -1 -1 n3"),
            "1:2x30 2:4x40");
}

TEST_F(Readers, EveryTomlFileIsRefusedPastTheStatedDepth) {
  const auto repeated = [](const std::string& text, int times) {
    std::string result;
    for (int nth = 0; nth < times; ++nth) result += text;
    return result;
  };
  const auto key = repeated("a.", 100'000) + "a";
  write("jobs", R"({"runtime": "1s"})");
  for (const auto& text :
       {key + " = 1", "[" + key + "]", "[[" + key + "]]", "x = {" + key + " = 1}",
        repeated("\"a\" . ", 100'000) + "a = 1", "x = '''''''\n" + key + " = 1",
        "x = " + repeated("[", 100'000),
        "x = " + repeated("{" + repeated("a.", 200) + "a = ", 200) + "1" + repeated("}", 200)}) {
    write("deep.toml", text);
    for (const std::string command : {"preset list --config", "sim jobs --cluster", "deploy"})
      EXPECT_THAT(fails(2, "rota " + command + " deep.toml"), HasSubstr("256 levels")) << command;
  }
  write(
      "flat.toml",
      "# " + key + "\n" +
          repeated("[[worker]]\ncpus = 1.5\nlabels = {a = '" + repeated("[.", 300) + "'}\n", 300));
  ok("rota sim jobs --cluster flat.toml");
}

TEST_F(Readers, AnOptionThatTakesOneValueIsRefusedTwiceButAJobFileOverridesIt) {
  for (const std::string arguments :
       {"submit --each-line a --each-line b -- true", "run -j 1 --max-running=2 -- true",
        "--dir a status --dir b", "start --cpus 1 --cpus 2"})
    EXPECT_THAT(fails(2, "rota " + arguments), HasSubstr("is given twice")) << arguments;
  write("jobs", R"({"command": ["true"], "cpus": 3})");
  ok("rota start --no-worker; rota submit --cpus 2 --env A=1 --env B=2 --hold --hold --file jobs");
  EXPECT_EQ(task("1")["cpus"], 3);
}

TEST_F(Readers, PlaceholdersThatMatchNothingDrawAWarning) {
  ok("rota start --cpus 1");
  write("runs.csv", "lr,seed\n0.1,7\n");
  EXPECT_THAT(said_of("--array 1-2 -- echo {idx}"),
              AllOf(HasSubstr("{idx}"), HasSubstr("{index}")));
  EXPECT_THAT(said_of("--array 1-2 --output 'o.{task}' -- echo {1}"),
              AllOf(HasSubstr("{task}"), HasSubstr("{1}")));
  EXPECT_THAT(said_of("--each-row runs.csv -- echo {seed} --rate={learning_rate}"),
              AllOf(HasSubstr("{learning_rate}"), HasSubstr("{lr}, {seed}")));
  EXPECT_THAT(said_of("-- echo ::: a b"), HasSubstr("--each-line"));
  EXPECT_THAT(said_of("-- echo {index}"), HasSubstr("--array"));
  for (const std::string fine :
       {"-- find . -maxdepth 0 -exec echo {} +", "-- true parallel echo ::: a",
        "--array 1-2 -- echo {index} '${HOME}' 'a{3}' '{a,b}' '{1..3}' '{print $1}' '{\"a\": 1}'"})
    EXPECT_EQ(said_of(fine), "") << fine;
}

TEST_F(Readers, AScriptWithSbatchLinesIsRefusedUnlessASizeIsStated) {
  write("sub/s.sh", "#!/bin/sh\n\n# Training.\n#SBATCH --gres=gpu:1\necho ran\n");
  write("late.sh", "#!/bin/sh\necho ran\n#SBATCH --gres=gpu:1\n");
  write("jobs", R"({"command": ["sub/s.sh"]})");
  write("list", "sub/s.sh\n");
  ok("chmod +x sub/s.sh late.sh; rota start --cpus 1");
  for (const std::string command :
       {"rota submit sub/s.sh", "rota run -- bash -e sub/s.sh", "rota submit --file jobs",
        "rota submit --commands list", "rota submit --cwd sub ./s.sh",
        "rota submit --each-line list -- sh {}", "PATH=$PWD/sub:$PATH rota submit s.sh"})
    EXPECT_THAT(fails(2, command), HasSubstr("sbatch")) << command;
  EXPECT_EQ(ok("rota run --cpus 1 sub/s.sh; rota run ./late.sh; rota run -- wc -l sub/s.sh"),
            "ran\nran\n5 sub/s.sh");
  ok("$(rota slurm-path)/sbatch --hold sub/s.sh");
}

TEST_F(Readers, NoQuantityOverflowsOrRoundsToNothing) {
  for (const std::string option :
       {"--time 120000d", "--time 9223372036854775807:00:00", "--grace 999999999999999999999s",
        "--time 0.0000001s", "--mem 18446744073709551617B", "--mem 0.1B", "--cpus 4294967297",
        "--retries 4294967296", "--priority 4294967297", "--nodes 4294967297", "-j 4294967297",
        "--array 4294967297", "--resource a=9223372036854775807"})
    EXPECT_THAT(fails(2, "rota submit " + option + " -- true"),
                HasSubstr(option.substr(0, option.find(' '))));
  ok("rota start --cpus 1 --mem 1024P --set mem-overcommit=100 --set worker-timeout=36500d");
  ok("rota run --time 36500d --grace 36500d --mem 1024P -- sleep 0.1");
}

}  // namespace
}  // namespace rota::test
