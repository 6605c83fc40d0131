// These tests cover Slurm jobs of several nodes: their steps, their limits, their ends, and
// `salloc`.
#include <csignal>

#include "tests/e2e/slurm_fixture.hpp"

namespace rota::test {
namespace {

TEST_F(TwoNodes, ScriptsGiveTheFilesVariablesAndStatesThatARealSlurmDoes) {
  if (!Slurm::is_installed(*this))
    GTEST_SKIP() << "needs Slurm and munge, which `./dev test` installs for root";
  if (is_sanitized) GTEST_SKIP() << "sanitized commands need more memory than the scripts ask for";
  const Slurm real{*this, 32, {"n1", "n2"}};
  start("--cpus 32 --mem 4G");
  ok("mkdir real own");
  // Slurm holds a requeued job back for two minutes, unless it is told otherwise.
  auto& hurrier =
      in_background(real.with("while sleep 2; do for id in $(squeue -h -t PD -n requeue.sh -o %i); "
                              "do scontrol update JobId=$id StartTime=now; done; done"));
  auto& under_slurm =
      in_background(real.with("cd real; exec " ROTA_SOURCE_DIR "/tests/batch/run-all two-nodes"));
  slurm("cd own; " ROTA_SOURCE_DIR "/tests/batch/run-all two-nodes");
  ASSERT_EQ(under_slurm.wait(), 0) << read("background.log");
  kill(-hurrier.pid(), SIGTERM);
  EXPECT_EQ(run("diff -r real own").out, "");
  EXPECT_GE(std::stoi(ok("ls own/*/summary | wc -l")), 12);
  EXPECT_THAT(read("own/requeue/slurm-ID.out"),
              testing::EndsWith("1: SLURM_RESTART_COUNT=1\nRestarts=1\n"));
  EXPECT_EQ(read("own/signals/task-1"), "USR1\n");
}

TEST_F(TwoNodes, AStepOutlastsCrashesOfTheSchedulerAndLosesNoByte) {
  start();
  write("job", R"sh(#!/bin/sh
#SBATCH -N 2 -o out
seq 600000 | srun -N1 -n1 -w n2 sh -c 'head -c 1000000 >early; ./gate first >/dev/null; cat early -' | cksum
./gate second >/dev/null
srun sh -c 'echo $SLURMD_NODENAME >>ran; exit $((SLURM_NODEID * 3))'
)sh");
  slurm("sbatch job");
  for (const char* gate : {"first", "second"}) {
    await_file(gate);
    kill_and_await(status().at("pid"));
    open_gate(gate);
    ok(start_command);
  }
  await_state("1", "failed");
  EXPECT_EQ(read("out"), ok("seq 600000 | cksum") + "\n");
  EXPECT_EQ(ok("sort ran | xargs"), "n1 n2");
  EXPECT_EQ(task("1")["exit_code"], 3);
  EXPECT_EQ(task("1")["attempts"], 1);
}

TEST_F(TwoNodes, AScriptThatEndsWhileTheSchedulerIsAwayHasItsOwnResult) {
  start();
  slurm("sbatch -N 2 --wrap 'srun -N1 -n1 -w n2 ./gate left & ./gate script'");
  const pid_t left = await_file("left");
  const pid_t script = await_file("script");
  kill_and_await(status().at("pid"));
  open_gate("script");
  await("the script's end", [&] { return !is_alive(script); });
  ok(std::string{start_command} + "; rota wait 1");
  EXPECT_FALSE(is_alive(left));
  EXPECT_EQ(task("1")["attempts"], 1);
}

TEST_F(TwoNodes, AStepElsewhereEndsWithItsSrunAndWithItsJob) {
  start();
  slurm(
      "sbatch -N 2 --wrap 'srun -N1 -n1 -w n2 ./gate killed & echo $! >srun; wait; srun -N1 -n1 -w "
      "n2 ./gate cancelled'");
  const pid_t killed = await_file("killed");
  // `pkill srun` would end every process of that name.
  const pid_t srun = await_file("srun");
  for (const pid_t helper : os::descendants_of(srun))
    EXPECT_EQ(ok("cat /proc/" + std::to_string(helper) + "/comm"), "rota-step");
  kill(srun, SIGKILL);
  await("the task of the killed srun to end", [&] { return !is_alive(killed); });
  const pid_t cancelled = await_file("cancelled");
  slurm("scancel 1");
  await_state("1", "cancelled");
  EXPECT_FALSE(is_alive(cancelled));
}

TEST_F(TwoNodes, AStepElsewhereObeysTheJobsLimitsAndItsOwn) {
  start("--cpus 4 --mem 4G");
  write("eat", "#!/usr/bin/perl\n$x = 'x' x 300e6; sleep 1000\n");
  slurm("chmod +x eat; sbatch -N 2 --mem 100 --wrap 'srun -N1 -n1 -w n2 ./eat; true'");
  slurm("sbatch -N 2 -t 0:02 --wrap 'srun sleep 1000'");
  slurm(
      "sbatch -N 2 -o out --wrap 'ulimit -S -n 99; srun -w n2 -N1 -n1 sh -c \"ulimit -n\"; srun -t "
      "0:01 sleep 1000 2>/dev/null; echo $?'");
  run("rota wait");
  EXPECT_EQ(slurm("sacct -nP -o state"), "OUT_OF_MEMORY\nTIMEOUT\nCOMPLETED");
  EXPECT_EQ(read("out"), "99\n143\n");
}

TEST_F(TwoNodes, AJobRunsAgainWhenAnotherOfItsNodesLeavesOrIsLost) {
  ok(std::string{start_command} + " --set worker-timeout=2s");
  add_node("n1", "--cpus 2");
  add_node("n2", "--cpus 2");
  slurm("sbatch -N 2 -w n1,n2 --wrap 'set -e; srun -N1 -n1 -r1 ./gate g'");
  for (int attempt = 1; const int signal : {SIGTERM, SIGKILL}) {
    await("the step", [&] { return std::ranges::count(read("g"), '\n') == attempt; });
    const std::string host = task("1")["workers"][1];
    kill(pid_of(host), signal);
    await_state("1", "pending");
    await("the worker to go", [&] { return slurm("sinfo -h -t down -o %N") == host; });
    add_node(host, "--cpus 2");
    ++attempt;
  }
  open_gate("g");
  ok("rota wait 1");
  EXPECT_EQ(task("1")["attempts"], 3);
}

TEST_F(TwoNodes, ANodeNeedsNoSharedFolderAndHasItsOwnTemporaryOne) {
  ok("mkdir -p project/here");
  start("--cpus 2", "mount -t tmpfs none project");
  write("project/here/job", R"sh(#!/bin/sh
#SBATCH -N 2 -o out -e errors
echo data >data
sbcast data $SLURM_TMPDIR/copy
srun -o all -i data cat - $SLURM_TMPDIR/copy
srun -N1 -n1 -w n2 sh -c 'test $PWD = $SLURM_TMPDIR && echo elsewhere'
echo $SLURM_TMPDIR >folder
)sh");
  slurm("cd project/here; sbatch -W job");
  EXPECT_EQ(read("project/here/all") + read("project/here/out"),
            "data\ndata\ndata\ndata\nelsewhere\n");
  EXPECT_THAT(read("project/here/errors"), HasSubstr("n2: cannot enter"));
  EXPECT_EQ(ok("find tmp/n1 tmp/n2 -mindepth 1 ! -path '*/rota-results-*'; test ! -L $(cat "
               "project/here/folder)"),
            "");
}

TEST_F(TwoNodes, StepsGetTheGpusOfTheirOwnNode) {
  start("--cpus 4 --gpus 3");
  ok("rota submit --require name=n2 --gpus 1 -- ./gate g");
  await_file("g");
  write("job", R"sh(#!/bin/sh
#SBATCH -N 2 --gpus-per-node=2 --ntasks-per-gpu=1 -o out
gpus() { srun "$@" sh -c 'echo $SLURMD_NODENAME:$CUDA_VISIBLE_DEVICES' | sort | xargs; }
gpus; gpus --ntasks-per-node=1; gpus -n2 -G2; gpus --gpu-bind=mask_gpu:0x3,0x2
)sh");
  slurm("sbatch -W job");
  EXPECT_EQ(read("out"),
            "n1:0 n1:1 n2:1 n2:2\nn1:0,1 n2:1,2\nn1:0 n2:1\nn1:0,1 n1:1 n2:1,2 n2:2\n");
  open_gate("g");
}

TEST_F(TwoNodes, AFolderThatTwoNodesShareLastsAsLongAsEither) {
  start();
  write("job", R"sh(#!/bin/bash
#SBATCH -N 2 -o out
trap './gate g >/dev/null; cat $SLURM_TMPDIR/checkpoint; exit' TERM
srun true; echo kept >$SLURM_TMPDIR/checkpoint
touch ready; sleep 1000 & wait
)sh");
  // The script's node is held back, so that the other one makes the folder.
  kill(pid_of("n1"), SIGSTOP);
  slurm("sbatch -w n1,n2 job");
  await("the other node's folder", [&] { return run("test -L tmp/n2/*/link").status == 0; });
  const pid_t other_keeper = os::children_of(pid_of("n2")).at(0);
  kill(pid_of("n1"), SIGCONT);
  await("the script", [&] { return run("test -e ready").status == 0; });
  slurm("scancel 1");
  await("the other node's end", [&] { return os::children_of(other_keeper).empty(); });
  open_gate("g");
  await_state("1", "cancelled");
  EXPECT_EQ(read("out"), "kept\n");
  EXPECT_EQ(ok("find tmp/n1 tmp/n2 -mindepth 1 ! -path '*/rota-results-*'"), "");
}

TEST_F(TwoNodes, ASizeThatUnlikeWorkersCannotGiveDrawsAWarning) {
  ok(start_command);
  add_node("n1", "--cpus 8 --gpus 2");
  add_node("n2", "--cpus 2");
  const auto said_of = [&](const std::string& options) {
    return slurm("sbatch --test-only " + options + " --wrap true 2>&1");
  };
  EXPECT_THAT(said_of("-N 2 --exclusive"), HasSubstr("what each has, which is 2 CPUs and 0 GPUs"));
  EXPECT_THAT(said_of("-n 10"), HasSubstr("equal shares"));
  for (const char* options : {"--exclusive", "-n 8", "-n 11", "-n 4 --mem=900T"})
    EXPECT_THAT(said_of(options), testing::Not(HasSubstr("warning"))) << options;
}

TEST_F(TwoNodes, AWorkerThatIsStartedAgainUnderANewNameIsTheSameNode) {
  start();
  const pid_t old = pid_of("n1");
  add_node("n1", "--cpus 2");
  kill(old, SIGTERM);
  await("the old worker to go", [&] { return slurm("sinfo -h -N -o %N") == "n1\nn2"; });
  EXPECT_EQ(slurm("sinfo -h -N -o '%N %c %t'"), "n1 2 idle\nn2 4 idle");
}

TEST_F(TwoNodes, AFileNamesNodesAndMustNameOne) {
  start();
  write("second", "# The one with the data\r\nn2\r\n");
  write("none", "# n2\n");
  EXPECT_EQ(slurm("srun -F second hostname; srun -w ./second -x ./none hostname"), "n2\nn2");
  EXPECT_EQ(slurm("srun -x ./second hostname"), "n1");
  for (const std::string option : {"-F none", "-w ./none"})
    EXPECT_THAT(refused("sbatch " + option + " --wrap true"), HasSubstr("names no node"));
}

TEST_F(TwoNodes, AFileGoesToEveryNodeWithoutACopyInTheTemporaryFolder) {
  start();
  ok("seq 900000 >data; mkdir small");
  write("job", R"sh(mount -t tmpfs -o size=4k none small
TMPDIR=$PWD/small srun sh -c '[ $SLURM_NODEID = 0 ] || ./gate g >/dev/null; cksum; echo 0 >g.open' <data
)sh");
  EXPECT_EQ(slurm("salloc -Q -N 2 unshare -m sh job | uniq -c | xargs"), "2 " + ok("cksum <data"));
}

TEST_F(TwoNodes, AnAllocationEndsWithItsCommandOrItsSalloc) {
  start();
  EXPECT_EQ(run(with_stand_ins + std::string{"salloc -N 2 sh -c 'srun true && exit 4'"}).status, 4);
  EXPECT_EQ(slurm("sacct -nP -o state,exitcode,nodelist"), "FAILED|4:0|n[1-2]");
  auto& killed =
      in_background(with_stand_ins + std::string{"exec salloc -N 2 srun -N1 -n1 ./gate killed"});
  const pid_t of_killed = await_file("killed");
  kill_and_await(killed.pid());
  await_state("2", "failed");
  EXPECT_FALSE(is_alive(of_killed));

  auto& revoked =
      in_background(with_stand_ins + std::string{"exec salloc -K --exclusive -N 2 ./gate revoked"});
  await_file("revoked");
  EXPECT_THAT(refused("salloc --immediate true"), HasSubstr("--immediate"));
  auto& waiting = in_background(with_stand_ins + std::string{"exec salloc true"});
  await("the wait",
        [&] { return read("background.log").find("job 5 queued") != std::string::npos; });
  waiting.signal(SIGINT);
  EXPECT_EQ(waiting.wait(), 1);
  slurm("scancel 3");
  EXPECT_EQ(revoked.wait(), 128 + SIGTERM);
  EXPECT_THAT(read("background.log"), HasSubstr("allocation 3 has been revoked"));
  EXPECT_THAT(column("state", "3 4 5"), testing::Each("cancelled"));
}

TEST_F(TwoNodes, SrunOutsideAJobMakesOneAndEndsIt) {
  start("--cpus 2");
  EXPECT_EQ(slurm("echo in | srun -l -n 4 sh -c 'echo $(cat) $SLURMD_NODENAME $OMP_NUM_THREADS' | "
                  "sort | xargs"),
            "0: in n1 1 1: in n1 1 2: in n2 1 3: in n2 1");
  EXPECT_EQ(run(with_stand_ins + std::string{"srun absent"}).status, 127);
  EXPECT_THAT(refused("srun --gpu-bind=odd -m sideways true"), HasSubstr("sideways"));
  await_state("3", "failed");
  EXPECT_THAT(column("name", "1 2"), ElementsAre("sh", "absent"));
}

TEST_F(TwoNodes, StepsWorkInAChildThroughItsRestart) {
  start();
  write("job",
        "#!/bin/sh\n#SBATCH -N 2 -o out\nsrun sh -c './gate g >/dev/null; echo $ROTA_INSTANCE'\n");
  ok("rota nest --name c --nodes 2 --cpus 2");
  slurm("rota run --at c -- sbatch job");
  await("both tasks", [&] { return std::ranges::count(read("g"), '\n') == 2; });
  kill_and_await(lines("status --at c").at(0).at("pid"));
  open_gate("g");
  ok("rota wait --at c 2");
  EXPECT_EQ(read("out"), "/c\n/c\n");
}

TEST_F(AsSlurm, TwoWorkersOnOneHostAreNodesWithDifferentNames) {
  ok("rota start --cpus 1 --name a");
  in_background("exec rota worker --cpus 1 --name b");
  await("both workers", [&] { return lines("workers").size() == 2; });
  slurm(
      "sbatch -W -N 2 -o out --wrap 'for node in $(scontrol show hostnames) a; do echo $node "
      "$(srun -N1 -n1 -w $node "
      "printenv ROTA_WORKER); done'");
  EXPECT_EQ(read("out"), os::host_name() + " a\nb b\na a\n");
  EXPECT_EQ(slurm("squeue -h -t all -o %N"), os::host_name() + ",b");
}

}  // namespace
}  // namespace rota::test
