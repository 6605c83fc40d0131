// These tests cover transfers that are cut off, frozen or short of room.
#include <sys/mount.h>

#include <csignal>

#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

class Transfers : public Instance {
 protected:
  /// Submits a job whose first attempt has an output so large that it is still on its way when the
  /// test acts.
  void submit_endless_output(const std::string& options = "") {
    ok("rota submit --stage-out x:out/x " + options +
       " -- sh -c 'echo $ROTA_WORKER >x; [ $ROTA_ATTEMPT != 1 ] || truncate -s 30G x'");
    await("the transfer to begin", [&] { return has_pending_outputs(); });
  }
  bool has_pending_outputs() const { return !run("find out -name '.rota-part-*'").out.empty(); }
};
INSTANTIATE_TEST_SUITE_P(Layouts, Transfers,
                         testing::Values(Layout::one_process, Layout::split, Layout::tcp));

TEST_P(Transfers, TheCpusAreFreeMeanwhileButDependantsWaitAndACancelLeavesNothing) {
  start_one("--cpus 1 --workdir work");
  submit_endless_output("--grace 0");
  ok("rota submit --after-any 1 -- true; rota run -- true");
  EXPECT_THAT(column("state", "1 2"), ElementsAre("running", "pending"));
  ok("rota cancel 1; rota wait 2");
  EXPECT_EQ(task("1")["state"], "cancelled");
  await("the pending output to go", [&] { return ok("ls -A out").empty(); });
}

TEST_P(Transfers, AKilledWorkerLeavesNoPartialFileAndTheNextRemovesItsFolder) {
  start_one("--cpus 1 --workdir work");
  submit_endless_output();
  const auto folder = "work/" + ok("ls work");
  kill_and_await(pid_of_worker("w1"));
  await("the pending output to go", [&] { return ok("ls -A out").empty(); });
  ok("rota preset use easy --set worker-timeout=2s");
  add_worker("w3", "--workdir work");
  ok("rota wait 1");
  EXPECT_EQ(task("1")["attempts"], 2);
  EXPECT_THAT(read("out/x"), testing::MatchesRegex("w[13]\n"));
  await("its folder to go", [&] { return !has(folder); });
}

TEST_P(Transfers, AKilledSchedulerLeavesNoPartialFileAndTheTaskDoesNotRunAgain) {
  start_one("--cpus 1 --workdir work");
  submit_endless_output();
  kill_scheduler();
  EXPECT_FALSE(has("out/x"));
  ok("truncate -s 3 work/*/task-*/x");
  restart();
  ok("rota wait 1");
  EXPECT_EQ(task("1")["attempts"], 1);
  EXPECT_EQ(read("out/x"), "w1\n");
  await("the pending outputs to go", [&] { return !has_pending_outputs(); });
}

TEST_P(Transfers, AFrozenWorkerDelaysNoOtherAndItsStaleAttemptReplacesNothing) {
  start_one("--cpus 1 --workdir work");
  submit_endless_output();
  const pid_t frozen = pid_of_worker("w1");
  kill(frozen, SIGSTOP);
  add_worker("w3", "--cpus 2 --workdir other");
  ok("rota submit --wait --require name=w3 --array 1-20 --stage-in gate --stage-out "
     "gate:out/{index} -- true");
  EXPECT_EQ(task("1")["attempts"], 1);
  ok("rota preset use easy --set worker-timeout=2s; rota wait 1; truncate -s 3 work/*/task-*/x");
  kill(frozen, SIGCONT);
  await("the stale attempt to go", [&] {
    return ok("find work -maxdepth 2 -name 'task-*'").empty() && !has_pending_outputs();
  });
  EXPECT_EQ(read("out/x"), "w3\n");
}

TEST_P(Transfers, ASweepThroughKillsOfTheSchedulerHasEveryOutputWhole) {
  start("--cpus 2");
  ok("mkdir in; for n in $(seq 80); do head -c 1200K /dev/urandom >in/$n; done");
  ok("rota submit --array 1-80 --stage-in in/{index}:a --stage-out b:out/{index} -- cp a b");
  for (const int done : {5, 25, 45}) {
    await("more outputs", [&] { return std::stoi(run("ls out | wc -l").out) >= done; });
    kill_scheduler();
    ok("for f in out/*; do cmp $f in/${f#out/}; done");
    restart();
  }
  ok("rota wait 1");
  await("the pending outputs to go", [&] { return !has_pending_outputs(); });
  ok("diff -r in out");
  EXPECT_THAT(column("attempts", "1"), testing::Each("1"));
}

TEST_F(Program, ASharedLogThatACrashCutsOffGetsEachPartOnce) {
  ok("rota start --cpus 1 --workdir work");
  ok("rota submit --array 1-2 --stage-in gate --output all -- sh -c 'yes $ROTA_INDEX | head -c "
     "40M'");
  await("the first log to arrive", [&] { return has("all"); });
  // Perhaps the second has arrived too by now, and then it must not be added again either.
  kill_and_await(status().at("pid"));
  ok("rota start --cpus 1 --workdir work; rota wait 1");
  EXPECT_EQ(ok("stat -c %s all; uniq all | sort"), std::to_string(80 << 20) + "\n1\n2");
  await("the receipts to go", [&] { return ok("ls instance/drafts/logs").empty(); });
}

TEST_F(Program, AKilledWorkersSandboxesAndCacheGoWithItsKeepers) {
  ok("rota start --no-worker");
  auto& worker = in_background("exec rota worker --cpus 1 --workdir work");
  ok("rota submit --no-requeue --stage-in gate -- ./gate $PWD/g");
  await_file("g");
  worker.signal(SIGKILL);
  await("its folder to go", [&] { return ok("ls work").empty(); });
}

TEST_F(Program, AWorkerThatStartsRemovesWhatAKilledOneHasLeft) {
  ok("rota start --no-worker");
  auto& worker = in_background("exec rota worker --cpus 1 --workdir work");
  ok("rota run --stage-in gate -- true; cp -a work copy");
  worker.signal(SIGTERM);
  in_background("exec rota worker --name next --cpus 1 --workdir copy");
  await("the folder to go", [&] { return ok("ls copy").empty(); });
}

class SmallDisk : public Program {
 protected:
  void SetUp() override {
    ok("mkdir small");
    if (mount("tmpfs", (path() / "small").c_str(), "tmpfs", 0, "size=12m") != 0)
      GTEST_SKIP() << "cannot mount a small disk, which needs root: " << os::system_error_text();
  }
  void TearDown() override {
    Program::TearDown();
    umount2((path() / "small").c_str(), MNT_DETACH);
  }
};

TEST_F(SmallDisk, AnOutputThatDoesNotFitIsTriedFiveTimesAndSpoilsNoFile) {
  ok("rota start; echo old >small/x");
  EXPECT_THAT(fails(1, "rota run --stage-out x:small/x -- sh -c 'head -c 13M /dev/zero >x'"),
              AllOf(HasSubstr("small/x': No space left"), HasSubstr("tried 5 times")));
  EXPECT_EQ(task("1")["reason"], "transfer-failed");
  await("the pending output to go", [&] { return ok("ls -A small") == "x"; });
  EXPECT_EQ(read("small/x"), "old\n");
  EXPECT_THAT(ok("rota metrics"),
              HasSubstr("rota_transfer_breaks_total{path=\"/\",result=\"retried\"} 4\n"));
}

TEST_F(SmallDisk, TasksCanWriteWhatTheyStateOrElseAsMuchAsTheyRead) {
  ok("rota start --cpus 4 --workdir small; head -c 4800K /dev/urandom >large; for n in $(seq 8); "
     "do head -c 2400K /dev/urandom >in$n; done");
  ok("rota run --disk 5M --stage-in large --stage-out copy -- cp large copy");
  for (const std::string size : {"", "--disk 2500K", "--disk 5M", "--size learn"})
    ok("rota run --array 1-8 " + size +
       " --stage-in in{index}:in --stage-out copy:out{index} -- sh -c 'cp in copy && sleep 0.1'");
}

TEST_F(SmallDisk, AWorkerThatDeclaresTooMuchStillGetsThroughItsInputs) {
  ok("rota start --cpus 4 --disk 1T --workdir small; for n in $(seq 12); do head -c 3M "
     "/dev/urandom >in$n; done");
  ok("rota submit --wait --array 1-12 --stage-in in{index}:in --stage-out sum:sum{index} -- sh -c "
     "'cksum <in >sum'");
  ok("for n in $(seq 12); do cksum <in$n | cmp - sum$n; done");
}

TEST_F(SmallDisk, ATaskThatMustWaitForRoomHoldsNoCpuAndUsesNoAttempt) {
  ok("rota start --cpus 2 --workdir small; for n in 1 2; do head -c 5M /dev/urandom >in$n; done");
  ok("rota submit --stage-in gate --stage-in in1 -- ./gate $PWD/g");
  await_file("g");
  ok("rota submit --no-requeue --stage-in in2 -- true; timeout 60 rota run -- true");
  EXPECT_EQ(task("2")["end"], nullptr);
  open_gate("g");
  ok("rota wait 1 2");
  EXPECT_EQ(task("2")["attempts"], 1);
}

TEST_F(SmallDisk, AFullOrUnusableWorkdirIsNamedAndItsCacheGivesWayFirst) {
  ok("rota start --cpus 1 --workdir small; head -c 3M /dev/urandom >in; rota run --stage-in in -- "
     "true");
  const std::string fill = "cat /dev/zero >>small/foreign || true; ";
  ok(fill + "rota run --stage-out x -- sh -c 'echo x >x'");
  ok("head -c 1M /dev/zero >>small/foreign");
  EXPECT_THAT(fails(125, "rota run --stage-in in -- true"), HasSubstr("free in its --workdir"));
  EXPECT_THAT(fails(1, "rota run --stage-out x -- sh -c 'cat /dev/zero >scratch'"),
              HasSubstr("it was full when the task failed"));
  EXPECT_THAT(fails(125, fill + "rota run --stage-out x -- touch x"),
              AllOf(HasSubstr("--workdir cannot be used"), HasSubstr("No space left")));
  ok("rota stop; rota start --workdir gone/work; rm -rf gone; touch gone");
  EXPECT_THAT(fails(125, "rota run --stage-in gate -- true"),
              HasSubstr("--workdir cannot be used"));
}

TEST_F(SmallDisk, ARetriedTaskSeeksOnlyWorkersThatFitItsNewSize) {
  ok("rota start --name full --cpus 2 --workdir small; cat /dev/zero >small/foreign || true");
  in_background("exec rota worker --name narrow --cpus 1 --workdir work");
  await("the second worker", [&] { return status()["workers"] == 2; });
  ok("rota submit --hold --array 1-2 --stage-out x:out/{index} -- touch x; rota cancel 1");
  fails(1, "rota retry 1_1 --cpus 2; rota release 1; rota wait 1_1");
  EXPECT_EQ(task("1_1")["attempts"], 1);
}

TEST_F(SmallDisk, TheTasksOfAWorkerWithAFullWorkdirRunOnAnother) {
  ok("rota start --name full --cpus 2 --workdir small; cat /dev/zero >small/foreign || true");
  in_background("exec rota worker --name roomy --cpus 2 --workdir work");
  await("the second worker", [&] { return status()["workers"] == 2; });
  for (const std::string input : {"--stage-in gate", ""}) {
    ok("rm -rf out; rota submit --wait --array 1-20 " + input +
       " --stage-out x:out/{index} -- sh -c 'echo $ROTA_WORKER >x'");
    EXPECT_EQ(ok("cat out/* | uniq -c | xargs"), "20 roomy");
  }
}

}  // namespace
}  // namespace rota::test
