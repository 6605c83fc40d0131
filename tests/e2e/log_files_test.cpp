// These tests cover the files of `--output` and `--error`: who empties them, who appends, and what
// a retry keeps.
#include <sys/mount.h>

#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

enum class LogRoute { direct, staged, without_attributes };

std::ostream& operator<<(std::ostream& stream, LogRoute route) {
  return stream << std::array{"direct", "staged", "without_attributes"}.at(
             static_cast<std::size_t>(route));
}

/// Logs go to the folder `logs`. They are written by the task's keeper, or travel from a sandbox,
/// or are on a file system that has no extended attributes, like NFS version 3.
class LogFiles : public Program, public testing::WithParamInterface<LogRoute> {
 protected:
  void SetUp() override {
    ok("mkdir logs");
    if (GetParam() == LogRoute::without_attributes &&
        mount("ramfs", (path() / "logs").c_str(), "ramfs", 0, "") != 0)
      GTEST_SKIP() << "cannot mount a file system, which needs root: " << os::system_error_text();
    ok("rota start --cpus 4 --workdir work");
  }
  void TearDown() override {
    Program::TearDown();
    umount2((path() / "logs").c_str(), MNT_DETACH);
  }

  static std::string submit() {
    return GetParam() == LogRoute::staged ? "rota submit --stage-in gate " : "rota submit ";
  }
  std::string sorted(const std::string& name) const { return ok("sort " + name + " | xargs"); }
};
INSTANTIATE_TEST_SUITE_P(Routes, LogFiles,
                         testing::Values(LogRoute::direct, LogRoute::staged,
                                         LogRoute::without_attributes),
                         testing::PrintToStringParamName());

TEST_P(LogFiles, RowsThatNameOneFileAllKeepTheirOutputAndEachJobEmptiesItOnce) {
  write("runs.csv", "model,seed\na,1\nb,2\na,3\n");
  for (const std::string job : {"1", "2"}) {
    ok(submit() +
       "--wait --each-row runs.csv --output 'logs/{model}.txt' --error logs/errors -- "
       "sh -c 'echo $ROTA_JOB_ID; echo e$ROTA_JOB_ID >&2'");
    EXPECT_EQ(sorted("logs/a.txt"), ok("echo " + job + "_{1,3}"));
    EXPECT_EQ(read("logs/b.txt"), job + "_2\n");
    EXPECT_EQ(ok("grep -c '^e" + job + "' logs/errors; wc -l <logs/errors"), "3\n3");
  }
  EXPECT_EQ(ok("rota logs 2 | sort | xargs"), "2_1 2_2 2_3");
  if (GetParam() != LogRoute::without_attributes) {
    EXPECT_EQ(ok("ls -A logs | xargs"), "a.txt b.txt errors");
  }
}

TEST_P(LogFiles, ManyTasksThatStartTogetherLoseNothing) {
  ok("seq 1000 2000 >logs/all");
  ok(submit() + "--wait --array 1-60 --cpus 0.2 --bind none --output logs/all -- echo {index}");
  EXPECT_EQ(ok("sort -n logs/all"), ok("seq 60"));
}

TEST_P(LogFiles, PathsThatDifferInSpellingOrByALinkAreOneFile) {
  write("paths", "logs/x\n./logs//x\nlogs/../logs/x\nalias/x\nlogs/link\n");
  ok("ln -s logs alias; ln -s x logs/link");
  ok(submit() + "--wait --each-line paths --output {} -- printenv ROTA_INDEX");
  EXPECT_EQ(sorted("logs/x"), "1 2 3 4 5");
  ok(submit() + "--wait --output logs/x --error logs/link -- sh -c 'echo out; echo err >&2'");
  EXPECT_EQ(sorted("logs/x"), "err out");
  ok("test -L logs/link");
}

TEST_P(LogFiles, TheLinesOfOneFileOfJobsShareALog) {
  write("commands", "echo 1\necho 2\necho 3\n");
  write("jobs.jsonl", R"({"command": ["echo", "a"], "output": "logs/all"}
{"command": ["sh", "-c", "echo b >&2"], "error": "./logs/all", "priority": -1})");
  ok("echo old >logs/all; " + submit() + "--wait --commands commands --output logs/all");
  EXPECT_EQ(sorted("logs/all"), "1 2 3");
  ok(submit() + "--wait --file jobs.jsonl");
  EXPECT_EQ(sorted("logs/all"), "a b");
}

TEST_P(LogFiles, AJobEmptiesItsFileWhenItBeginsAndNeverAgain) {
  ok("echo old >logs/all");
  ok(submit() +
     "--hold --array 1-3 --output logs/all -- sh -c 'echo $ROTA_INDEX.$ROTA_ATTEMPT; [ "
     "$ROTA_INDEX$ROTA_ATTEMPT != 21 ]'");
  EXPECT_EQ(read("logs/all"), "old\n");
  ok("rota release 1_1; rota wait 1_1");
  ok(submit() + "--wait --output logs/all -- echo other");
  ok("rota release 1_2; ! rota wait 1_2; rota stop; rota start --cpus 4 --workdir work");
  ok("rota release 1_3; rota retry 1_2; rota wait 1");
  EXPECT_EQ(sorted("logs/all"), "2.1 2.2 3.1 other");
  EXPECT_EQ(ok("ls logs"), "all");
}

TEST_P(LogFiles, EachEarlierAttemptIsKeptAndPrinted) {
  const auto job =
      submit() +
      "--wait --retries 1 --output logs/out --error logs/err -- sh -c "
      "'echo $ROTA_JOB_ID.$ROTA_ATTEMPT; echo e$ROTA_ATTEMPT >&2; [ $ROTA_ATTEMPT = 3 ]'";
  for (const std::string id : {"1", "2"}) {
    EXPECT_EQ(run(job).status, 1);
    ok("rota retry " + id);
    ok("rota wait " + id);
    EXPECT_EQ(ok("cat logs/out.attempt-1 logs/out.attempt-2 logs/out | cut -d. -f2 | xargs"),
              "1 2 3");
    EXPECT_EQ(ok("rota logs " + id + " --attempt 1 2>&1 | grep -v 'leaves out'"), id + ".1");
    EXPECT_EQ(ok("rota logs " + id + " --attempt 2 --stderr 2>&1"), "e2");
    EXPECT_EQ(ok("rota logs " + id + " 2>&1 | grep -v 'leaves out'"), id + ".3");
  }
}

TEST_P(LogFiles, InASweepOnlyATasksOwnFileIsSetAside) {
  write("names", "shared\nown\nshared\n");
  ok(submit() +
     "--wait --each-line names --retries 1 --output logs/{} -- sh -c 'echo "
     "$ROTA_INDEX.$ROTA_ATTEMPT; [ $ROTA_ATTEMPT = 2 ]'");
  EXPECT_EQ(ok("ls logs | xargs"), "own own.attempt-1 shared");
  EXPECT_EQ(sorted("logs/shared"), "1.1 1.2 3.1 3.2");
  EXPECT_EQ(ok("rota logs 1_2 --attempt 1"), "2.1");
}

TEST_P(LogFiles, AStopAndAStartKeepTheInterruptedAttempt) {
  ok(submit() +
     "--output logs/out -- sh -c 'echo $ROTA_ATTEMPT; [ $ROTA_ATTEMPT = 2 ] || exec ./gate $0' "
     "$PWD/g");
  await_file("g");
  ok("rota stop; rota start --cpus 4 --workdir work; rota wait 1");
  EXPECT_EQ(read("logs/out.attempt-1"), "1\nbefore\n");
  EXPECT_EQ(read("logs/out"), "2\n");
}

TEST_P(LogFiles, TheRanksOfAnAttemptShareItsFile) {
  in_background("exec rota worker --name second --cpus 1 --workdir work");
  await("the second worker", [&] { return status()["workers"] == 2; });
  ok("mkdir met; echo old >logs/out");
  ok(submit() +
     R"sh(--wait --nodes 2 --retries 1 --output logs/out -- sh -c 'echo $ROTA_ATTEMPT.$ROTA_RANK; touch $0/$ROTA_ATTEMPT.$ROTA_RANK
until [ $(ls $0 | wc -l) = $((2 * ROTA_ATTEMPT)) ]; do sleep 0.02; done; [ $ROTA_ATTEMPT = 2 ]' $PWD/met)sh");
  EXPECT_EQ(sorted("logs/out.attempt-1"), "1.0 1.1");
  EXPECT_EQ(sorted("logs/out"), "2.0 2.1");
}

TEST_P(LogFiles, ASpreadSweepEmptiesItsFileOnceAndKeepsEarlierAttempts) {
  ok("rota nest --name a --cpus 2; rota nest --name b --cpus 2; echo old >logs/all");
  ok(submit() +
     "--wait --spread --array 1-8 --retries 1 --output logs/all --error logs/%a -- sh -c "
     "'echo $ROTA_INDEX; echo $ROTA_ATTEMPT >&2; [ $ROTA_INDEX$ROTA_ATTEMPT != 51 ]'");
  EXPECT_EQ(sorted("logs/all"), "1 2 3 4 5 5 6 7 8");
  EXPECT_EQ(read("logs/5.attempt-1") + read("logs/5"), "1\n2\n");
  EXPECT_EQ(ok("rota logs 3_5 --attempt 1 --stderr"), "1");
}

TEST_P(LogFiles, DevicesAndFifosAreOnlyWrittenTo) {
  ok("mkfifo logs/fifo; ln -s /dev/null logs/null");
  const std::string twice =
      " --wait --retries 1 -- sh -c 'echo $ROTA_ATTEMPT; [ $ROTA_ATTEMPT = 2 ]'";
  ok(submit() + "--output /dev/null --error logs/null" + twice);
  EXPECT_EQ(ok("exec 3<>logs/fifo; " + submit() + "--output logs/fifo" + twice +
               " >/dev/null; timeout 60 head -n 2 <&3"),
            "1\n2");
  EXPECT_EQ(ok("ls -A logs | xargs"), "fifo null");
  EXPECT_FALSE(std::filesystem::exists("/dev/null.attempt-1"));
}

TEST_F(Program, EachWorkerThatHasAFolderOfItsOwnEmptiesItsLogOnce) {
  if (run("unshare --mount true").status != 0) GTEST_SKIP() << "needs root, for a mount namespace";
  ok("mkdir logs apart; echo old | tee logs/all >apart/all; rota start --name near --cpus 1 "
     "--listen 127.0.0.1:0");
  in_background(
      "exec unshare --mount sh -c 'mount --bind apart logs && exec rota worker --access "
      "instance/access --name far --cpus 1'");
  await("the second worker", [&] { return status()["workers"] == 2; });
  ok("rota submit --hold --array 1-4 --output logs/all -- echo {index}");
  ok("rota drain far; rota release 1_1 1_2; rota wait 1_1 1_2");
  ok("rota drain near; rota resume far; rota release 1_3 1_4; rota wait 1");
  EXPECT_EQ(read("logs/all"), "1\n2\n");
  EXPECT_EQ(read("apart/all"), "3\n4\n");
}

TEST_F(Program, ALinkThatAppearsAfterTheSubmissionStillSharesTheLog) {
  ok("rota start --cpus 1; rota submit --hold --array 1-2 --output log{index} -- echo {index}");
  ok("echo old >log1; ln -s log1 log2; rota release 1; rota wait 1");
  EXPECT_EQ(read("log1"), "1\n2\n");
}

TEST_F(Program, BatchJobsLoseNoOutput) {
  const std::string sbatch = "$(rota slurm-path)/sbatch -QW ";
  ok("rota start --cpus 2; echo old | tee all kept >slurm-3.out");
  ok(sbatch + "-a 1-4 -o all --wrap 'echo $SLURM_ARRAY_TASK_ID'");
  EXPECT_EQ(ok("sort all | xargs"), "1 2 3 4");
  ok("! " + sbatch +
     "-o kept --open-mode=append --wrap 'echo run$ROTA_ATTEMPT; [ $ROTA_ATTEMPT = 2 ]'; rota retry "
     "2; rota wait 2");
  EXPECT_EQ(read("kept"), "old\nrun1\nrun2\n");
  ok(sbatch + "--wrap 'echo new'");
  EXPECT_EQ(read("slurm-3.out.earlier-1") + read("slurm-3.out"), "old\nnew\n");
  in_background("exec rota worker --name named --cpus 3");
  ok(sbatch + "-c 3 -o %N.out --wrap 'echo found'");
  EXPECT_EQ(ok("rota logs 4"), "found");
}

}  // namespace
}  // namespace rota::test
