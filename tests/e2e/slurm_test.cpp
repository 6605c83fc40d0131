// These tests run Rota inside a real Slurm, and try the other files of `deploy/` that start it.
#include "tests/support/slurm.hpp"

#include <csignal>

#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

class InSlurm : public Program {
 protected:
  void SetUp() override {
    if (!Slurm::is_installed(*this))
      GTEST_SKIP() << "needs Slurm and munge, which `./dev test` installs for root";
    if (!enter_private_network()) GTEST_SKIP() << "needs root, for a network namespace";
    slurm_.emplace(*this, 4);
  }
  void TearDown() override {
    if (provisioner_ != nullptr) provisioner_->signal(SIGKILL);
    if (HasFailure())
      std::cerr << read("slurm/log") << read("out") << read("instance/provision.log");
    slurm_.reset();
    Program::TearDown();
  }

  std::string slurm(const std::string& script) const { return ok(slurm_->with(script)); }
  int sbatch(const std::string& arguments) const {
    return run(slurm_->with("timeout 100 sbatch --wait --output=out --cpus-per-task=3 --mem=1G "
                            "--time=10 " ROTA_SOURCE_DIR "/deploy/slurm/instance.sbatch " +
                            arguments))
        .status;
  }
  std::string allocations() const {
    return slurm("squeue -h -o %i -S i -t pending,running | xargs");
  }
  /// Starts `rota provision`, with `./bin` first on its PATH.
  os::Child& provision(const std::string& options) {
    return *(provisioner_ = &in_background(slurm_->with(
                 "PATH=$PWD/bin:$PATH exec rota provision slurm --interval 200ms " + options)));
  }
  void await_log(const std::string& text) const {
    await(text, [&] { return read("background.log").find(text) != std::string::npos; });
  }

 private:
  std::optional<Slurm> slurm_;
  os::Child* provisioner_ = nullptr;
};

TEST_F(InSlurm, TheBatchScriptRunsAnInstanceUntilItsQueueIsEmpty) {
  write("work", R"(rota workers --json >workers
rota submit --array 1-20 -- sh -c 'echo $ROTA_INDEX ${SLURM_JOB_ID:-none} >>ran'
rota submit --after-ok 1 -- rota submit -- touch last)");
  const auto before = in_seconds(os::wall_now().time_since_epoch());
  EXPECT_EQ(sbatch("sh work"), 0);
  ok("sort -n ran | cmp - <(seq -f '%g none' 20) && test -e last");
  const auto worker = Json::parse(read("workers"));
  EXPECT_EQ(worker["cpus"], std::min(3, std::stoi(ok("nproc"))));
  EXPECT_EQ(worker["mem"], 1 << 30);
  EXPECT_GT(worker["end"], before + 600 - 30 - 2);
  EXPECT_LT(worker["end"], in_seconds(os::wall_now().time_since_epoch()) + 600 - 30 + 2);
  EXPECT_EQ(lines("instances").at(0)["state"], "stopped");

  EXPECT_EQ(sbatch("sh -c 'exit 7'"), 7);
  EXPECT_EQ(sbatch("rota submit -- false"), 1);
}

TEST_F(InSlurm, TheBatchScriptOutlastsExportNoneAndARequeueWithoutSubmittingTwice) {
  // The job has none of this environment, so it finds Rota from where the script is installed.
  ok("mkdir -p usr/share/doc/rota/deploy/slurm; ln -s " ROTA_BIN_DIR " usr/bin; cp " ROTA_SOURCE_DIR
     "/deploy/slurm/instance.sbatch usr/share/doc/rota/deploy/slurm");
  slurm(
      "sbatch --export=ROTA_DIR -o out -t 10 usr/share/doc/rota/deploy/slurm/instance.sbatch rota "
      "submit -- ./gate open");
  await_file("open");
  await("the command's end", [&] { return read("instance/slurm-1.command") == "0 0\n"; });
  slurm("scontrol requeue 1");
  await("the requeue", [&] { return slurm("squeue -h -j 1 -o %T") == "PENDING"; });
  open_gate("open");
  // Slurm refuses to launch a job in the same second in which it has revoked its credential.
  const auto requeued = std::time(nullptr);
  await("the next second", [&] { return std::time(nullptr) > requeued; });
  slurm("scontrol update JobId=1 StartTime=now");
  await("the second run", [&] { return slurm("squeue -h -t all -j 1 -o %T") == "COMPLETED"; });
  ok("rota start --no-worker");
  EXPECT_THAT(column("state", "--all"), ElementsAre("completed"));
}

TEST_F(InSlurm, ProvisioningSaysThatAnAllocationIsOverItsPartitionsLimit) {
  slurm(
      "scontrol update PartitionName=main MaxTime=5; rota start --no-worker; rota submit -- true");
  provision("--mem 200M --time 10m");
  await_log("PartitionTimeLimit");
}

TEST_F(InSlurm, ProvisioningGrowsWithinItsMaximumAndShrinksToNothing) {
  ok("rota start --no-worker --listen 127.0.0.1:0 && rota submit --hold -- true && rota submit "
     "--time 1d -- true");
  auto& provisioner = provision(
      "--max 2 --cpus 1 --mem 200M --time 10m --idle 1s --label kind=\"it's \\$ome\" -- "
      "--partition=main");
  await_log("no worker is requested");
  EXPECT_EQ(allocations(), "");
  EXPECT_THAT(fails(1, "rota provision slurm"), HasSubstr("give this one its own --name"));

  ok("rota submit --array 1-6 -- ./gate open");
  await("two workers to be busy", [&] { return status()["jobs"]["running"] == 2; });
  EXPECT_EQ(allocations(), "1 2");
  EXPECT_EQ(lines("workers").at(1)["name"], "slurm-2");
  EXPECT_EQ(lines("workers").at(1)["labels"]["kind"], "it's $ome");
  EXPECT_THAT(lines("why 2").at(0)["message"], HasSubstr("ends too soon"));
  open_gate("open");
  ok("rota wait 3");
  await("the allocations to go", [&] { return allocations().empty() && lines("workers").empty(); });
  EXPECT_THAT(read("background.log"), Not(HasSubstr("allocation 3")));
  EXPECT_THAT(column("attempts", "3"), testing::Each("1"));
  ok("rota stop");
  EXPECT_EQ(provisioner.wait(), 0);
}

TEST_F(InSlurm, ProvisioningBacksOffAndReplacesWhatSlurmHasEndedOrForgotten) {
  write("bin/sbatch",
        "#!/bin/sh\necho >>tries\n[ -e mended ] && exec /usr/bin/sbatch \"$@\"\necho 'sbatch: "
        "error: over quota' >&2; exit 1\n");
  ok("chmod +x bin/sbatch; rota start --no-worker && rota submit -- ./gate open");
  slurm("scontrol update PartitionName=main State=DOWN");
  auto& first = provision("--mem 200M --time 10m");
  await_log("sbatch: error: over quota; asking for no other for 800ms");
  write("mended", "");
  await_log("requested allocation 1");
  slurm("scancel 1");
  await_log("requested allocation 2");
  EXPECT_THAT(read("background.log"), HasSubstr("ended before its worker joined"));

  // A later process takes over what a killed one has asked for.
  kill_and_await(first.pid());
  auto& second = provision("--mem 200M --time 10m");
  slurm("scontrol update PartitionName=main State=UP");
  await_file("open");
  EXPECT_EQ(allocations(), "2");
  slurm("scancel 2");
  await("the task to run again", [&] {
    return task("1")["workers"] == Json{"slurm-3"} && std::ranges::count(read("open"), '\n') == 2;
  });
  open_gate("open");
  ok("rota wait 1");

  slurm("scontrol update PartitionName=main State=DOWN; rota submit --array 1-2 -- sleep 600");
  await_log("requested allocation 4");
  second.signal(SIGINT);
  EXPECT_EQ(second.wait(), 0);
  EXPECT_EQ(allocations(), "3") << "the queued one is cancelled, and the one that runs stays";
}

TEST_F(Program, AWorkerLeavesBeforeItsAllocationEndsAndThatCostsNoRetry) {
  ok("rota start --no-worker && rota submit --time 1m -- true && rota submit -- ./gate open");
  ok("SLURM_JOB_ID=5 SLURM_JOB_END_TIME=$((EPOCHSECONDS + 6)) rota worker --cpus 2");
  EXPECT_THAT(column("state", "1 2"), ElementsAre("pending", "pending"));
  EXPECT_THAT(column("attempts", "1 2"), ElementsAre("0", "1"));
  open_gate("open");
  ok("rota worker --cpus 2 --idle-timeout 2s && rota wait 1 2");
  EXPECT_THAT(fails(2, "rota worker --lifetime 30"), HasSubstr("ambiguous"));
}

TEST_F(Program, ASignalToAWholeAllocationIsNoFailureOfItsTasks) {
  ok("rota start --cpus 1 && rota submit -- ./gate open");
  const pid_t process = await_file("open");
  const pid_t keeper = os::children_of(lines("workers").at(0)["pid"]).at(0);
  kill(keeper, SIGTERM);
  kill(process, SIGTERM);
  await("a second attempt", [&] { return task("1")["attempts"] == 2; });
  await("its process", [&] { return std::ranges::count(read("open"), '\n') == 2; });
  ok("kill $(tail -n 1 open)");
  await_state("1", "failed");
}

TEST_F(Program, ATaskOutlastsAnyNumberOfCancelledAllocations) {
  ok("rota start --no-worker && rota submit -- ./gate open");
  for (int round = 1; round <= 8; ++round) {
    auto& worker = in_background("exec rota worker --cpus 1");
    await("the next attempt", [&] { return std::ranges::count(read("open"), '\n') == round; });
    // `scancel` signals every process, and the worker may be the last to run after that.
    const auto processes = os::descendants_of(worker.pid());
    const pid_t running = std::stoi(ok("tail -n 1 open"));
    worker.signal(SIGSTOP);
    worker.signal(SIGTERM);
    for (const pid_t process : processes) kill(process, SIGTERM);
    await("the task to die", [&] { return !is_alive(running); });
    worker.signal(SIGCONT);
    worker.wait();
  }
  await_state("1", "pending");
}

TEST_F(Program, ProvisioningChecksItsOptionsAndCanShowItsScript) {
  ok("rota start --no-worker");
  EXPECT_THAT(
      ok("rota provision slurm --dry-run --cpus 8 --gpus 2 --mem 1.5G --time 90s -- -A lab"),
      AllOf(HasSubstr("'--cpus-per-task=8' '--time=2' '--mem=1536M' '--gres=gpu:2'"),
            HasSubstr("'-A' 'lab'"), HasSubstr("'--gpus=2'")));
  EXPECT_THAT(fails(2, "rota provision"), HasSubstr("rota provision slurm"));
  EXPECT_THAT(fails(2, "rota provision slurm --cpus 0.5"), HasSubstr("whole CPUs"));
  EXPECT_THAT(fails(2, "rota provision slurm --name a,b"), HasSubstr("only letters"));
  EXPECT_THAT(fails(2, "rota provision slurm --max 0"), HasSubstr("--max"));
  EXPECT_THAT(fails(2, "rota provision slurm short"), HasSubstr("only options of sbatch"));
  EXPECT_THAT(fails(1, "PATH=" ROTA_BIN_DIR " rota provision slurm"),
              HasSubstr("sbatch is not on the PATH"));
}

TEST_F(Program, TheSystemdUnitsAreSoundAndTheirCommandsWork) {
  if (run("command -v systemd-analyze").status != 0) GTEST_SKIP() << "needs systemd-analyze";
  ok("cp " ROTA_SOURCE_DIR
     "/deploy/systemd/* . && sed -i -E 's|^(Exec[A-Za-z]+=-?)|\\1" ROTA_BIN_DIR "/|' *.service");
  const auto verified =
      run("XDG_RUNTIME_DIR=$PWD/tmp systemd-analyze verify --user --man=no ./*.service");
  EXPECT_EQ(verified.status, 0);
  EXPECT_EQ(verified.out + verified.err, "");

  const auto line = [&](const std::string& key, const std::string& unit) {
    return "exec " + ok("sed -n 's/^" + key + "=-*//p' " + unit + ".service");
  };
  in_background(line("ExecStart", "rota-worker"));
  auto& instance = in_background(line("ExecStart", "rota"));
  await("the instance", [&] { return run("rota status").status == 0; });
  ok("rota submit -- ./gate open");
  await_file("open");
  ok(line("ExecStop", "rota"));
  EXPECT_EQ(instance.wait(), 0);
  in_background(line("ExecStart", "rota"));
  await("the instance again", [&] { return run("rota status").status == 0; });
  open_gate("open");
  ok("rota wait 1");
  EXPECT_EQ(task("1")["attempts"], 1) << "a restart of the unit touches no task";
}

}  // namespace
}  // namespace rota::test
