// These tests cover what a task gets and how it ends.
#include <sched.h>

#include <algorithm>
#include <csignal>

#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

/// This script leaves a process that ignores TERM, in a session of its own, whose parent has gone.
constexpr const char* escape =
    R"sh((setsid sh -c 'trap "" TERM; echo $$ >escaped; exec sleep 600' &)
until [ -s escaped ]; do sleep 0.01; done
)sh";

TEST_P(Instance, AProgramThatCannotStartFailsItsJobAndSaysWhy) {
  start();
  EXPECT_THAT(fails(1, "rota submit --wait -- no-such-program >/dev/null"),
              HasSubstr("no such program on the PATH"));
  EXPECT_EQ(task("1")["exit_code"], 127);
  EXPECT_THAT(ok("rota logs 1 --stderr"), HasSubstr("cannot run 'no-such-program'"));
  write("plain", "");
  EXPECT_THAT(fails(126, "rota run -- ./plain"), HasSubstr("Permission denied"));
  EXPECT_THAT(fails(126, "rota run --cwd nowhere -- true"), HasSubstr("cannot enter the folder"));
  EXPECT_THAT(fails(126, "rota run --output plain/x -- true"),
              HasSubstr("cannot write the output"));
}

TEST_P(Instance, AProgramIsFoundOnTheSubmittersPath) {
  start();
  EXPECT_EQ(ok("mkdir bin; echo 'echo mine' >bin/mine; chmod +x bin/mine; PATH=$PWD/bin:$PATH rota "
               "run -- mine"),
            "mine");
}

TEST_P(Instance, TheTimeLimitSendsTermAndThenKill) {
  start();
  write("stubborn", "trap 'echo term' TERM; while :; do sleep 0.01; done");
  fails(1, "rota submit --wait --time 2s --grace 1s -- sh stubborn >/dev/null");
  const auto job = task("1");
  EXPECT_EQ(job["state"], "timeout");
  EXPECT_EQ(job["exit_code"], 128 + SIGKILL);
  EXPECT_GE(job["end"].get<double>() - job["start"].get<double>(), 3.0);
  EXPECT_EQ(ok("rota logs 1"), "term");
}

TEST_P(Instance, TheLimitCountsFromTheStartOfTheProcess) {
  start_one("--cpus 1");
  ok("rota submit --time 3s -- ./gate never; rota submit --time 2s -- true; rota wait 2");
  EXPECT_EQ(task("1")["state"], "timeout");
}

TEST_P(Instance, NothingOutlivesATaskThatExitsOrIsCancelled) {
  start();
  write("exits", escape);
  ok("rota submit --wait -- sh exits");
  EXPECT_FALSE(is_alive(await_file("escaped")));
  write("stays", std::string{escape} + "sleep 600");
  ok("rm escaped; rota submit --grace 100ms -- sh stays");
  const pid_t escaped = await_file("escaped");
  fails(1, "rota cancel 2; rota wait 2");
  EXPECT_FALSE(is_alive(escaped));
}

TEST_P(Instance, NothingOutlivesAKilledWorkerOrKeeper) {
  start_one("--cpus 1");
  write("stays", std::string{"echo $PPID >keeper\n"} + escape + "sleep 600");
  ok("rota submit --no-requeue -- sh stays");
  const pid_t first = await_file("escaped");
  kill_and_await(await_file("keeper"));
  await_state("1", "failed");
  EXPECT_FALSE(is_alive(first));
  ok("rm escaped; rota submit -- sh stays");
  const pid_t second = await_file("escaped");
  kill_and_await(pid_of_worker("w1"));
  await("the escaped process to end", [&] { return !is_alive(second); });
}

TEST_P(Instance, TasksStartWithDefaultSignalsAndNoStrayDescriptors) {
  start();
  EXPECT_EQ(ok("rota run -- ls /proc/self/fd"), "0\n1\n2\n3");
  EXPECT_EQ(ok("rota run -- grep SigBlk /proc/self/status"), "SigBlk:\t0000000000000000");
  fails(128 + SIGPIPE, "rota run -- sh -c 'kill -PIPE $$'");
}

TEST_P(Instance, EachTaskGetsItsOwnGpus) {
  start_one("--cpus 4 --gpus 3");
  ok(R"(for gpus in 1 2; do rota submit --gpus $gpus -- sh -c "echo \$CUDA_VISIBLE_DEVICES; ./gate g$gpus >/dev/null"; done)");
  await_file("g1");
  await_file("g2");
  EXPECT_EQ(lines("workers")[0]["allocated"]["gpus"], 3);
  ok("echo 0 | tee g1.open g2.open; rota wait");
  EXPECT_EQ(ok("rota logs 1; rota logs 2"), "0\n1,2");
}

TEST_P(Instance, ShortTasksNeverShareAGpuAndStartInOrder) {
  start_one("--cpus 4 --gpus 2", "--preset fcfs");
  write("task",
        "set -e; mkdir gpu$CUDA_VISIBLE_DEVICES; rmdir gpu$CUDA_VISIBLE_DEVICES; echo "
        "$CUDA_VISIBLE_DEVICES");
  EXPECT_EQ(ok("rota run --gpus 1 --array 1-300 -- sh task | sort -u"), "0\n1");
  const auto starts = lines("jobs 1");
  EXPECT_TRUE(std::ranges::is_sorted(starts, {},
                                     [](const Json& one) { return one["start"].get<double>(); }));
}

TEST_P(Instance, OnlyTasksThatStateTheirCpusGetTheirOwnCores) {
  if (std::stoi(ok("nproc")) < 2) GTEST_SKIP() << "this needs two CPUs";
  start_one("--cpus 2");
  const std::string cores = " grep Cpus_allowed_list /proc/self/status";
  const auto all = ok(cores);
  ok("rota submit --cpus 1 --array 1-2 -- sh -c '" + cores + "; ./gate g$ROTA_INDEX >/dev/null'");
  await_file("g1");
  await_file("g2");
  ok("echo 0 | tee g1.open g2.open; rota wait");
  EXPECT_THAT(ok("rota logs 1 | sort -u"),
              testing::MatchesRegex("(Cpus_allowed_list:\t[0-9]+\n?){2}"));
  EXPECT_EQ(ok("rota run --" + cores), all);
  EXPECT_EQ(ok("rota run --cpus 1 --bind none --" + cores), all);
  ok("rota drain w1");
  add_worker("overdeclared", "--cpus 100000");
  EXPECT_EQ(ok("rota run --cpus 1 --" + cores), all);
}

TEST_F(Program, AWorkerOffersOnlyWhatItMayUse) {
  ok("CUDA_VISIBLE_DEVICES=5,3 SLURM_MEM_PER_NODE=64 taskset -c " + std::to_string(sched_getcpu()) +
     " rota start");
  const auto worker = lines("workers").at(0);
  EXPECT_EQ(worker["cpus"], 1);
  EXPECT_EQ(worker["gpus"], 2);
  EXPECT_EQ(worker["mem"], 64 << 20);
  EXPECT_EQ(ok("rota run --gpus 1 -- printenv CUDA_VISIBLE_DEVICES"), "5");
}

TEST_P(Instance, AJobOnSeveralWorkersStartsTogetherAndFailsTogether) {
  start("--cpus 1");
  add_worker("w3", "--cpus 1");
  ok("rota submit --nodes 2 -- sh -c 'echo $ROTA_RANK/$ROTA_SIZE; exec ./gate rank$ROTA_RANK "
     ">/dev/null'");
  const pid_t other = await_file("rank0");
  await_file("rank1");
  open_gate("rank1", 7);
  EXPECT_THAT(fails(1, "rota wait 1"), HasSubstr("exit code 7"));
  EXPECT_FALSE(is_alive(other));
  EXPECT_EQ(task("1")["workers"].size(), 2U);
  EXPECT_EQ(ok("rota logs 1 | sort"), "0/2\n1/2");
}

TEST_P(Instance, OutputPastTheLimitIsMarkedAsCut) {
  start("--cpus 2", "--set output-limit=100K");
  ok("rota submit --wait -- sh -c 'seq 1000000; echo last words >&2'");
  const auto logs = run("rota logs 1");
  EXPECT_EQ(logs.out, run("seq 1000000 | head -c 100K").out);
  EXPECT_THAT(logs.err, HasSubstr("the output of 1 is cut here"));
  EXPECT_EQ(ok("rota logs 1 --stderr 2>&1"), "last words");
}

TEST_P(Instance, LogsFollowsARunningJob) {
  start();
  ok("rota submit -- ./gate g");
  auto& follower = in_background("exec rota logs --follow 1", "followed");
  await("the first line", [&] { return read("followed") == "before\n"; });
  open_gate("g");
  EXPECT_EQ(follower.wait(), 0);
  EXPECT_EQ(read("followed"), "before\nafter\n");
}

}  // namespace
}  // namespace rota::test
