// These tests cover the keepers' timers, clean-up, control groups and measurements.
#include <unistd.h>

#include <csignal>

#include "keeper/task_timer.hpp"
#include "os/files.hpp"
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

class Keepers : public Program {};

TEST(KeeperTimer, HoldsCenturiesAndFollowsANewLimit) {
  EXPECT_EQ(keeper::TaskTimer(5s, longest_length, {}).next_deadline(), longest_length + 5s);
  EXPECT_EQ(keeper::TaskTimer(5s, endless - 1s, {}).next_deadline(), endless);
  keeper::TaskTimer timer{5s, 10s, Forewarning{SIGUSR1, 60s}};
  EXPECT_EQ(timer.next_deadline(), 6s);
  EXPECT_TRUE(timer.take_warning());
  EXPECT_EQ(timer.next_deadline(), 15s);
  timer.set_limit(100s);
  EXPECT_EQ(timer.next_deadline(), 45s);
  EXPECT_TRUE(timer.take_warning());
  EXPECT_FALSE(timer.take_warning());
}

TEST_F(Keepers, AKeeperRunsATaskWithALimitOfCenturies) {
  ok("rota start --cpus 1; $(rota slurm-path)/sbatch --wait -t 120000-0 --wrap 'sleep 0.2'");
  ok("rota run --time 36000d --grace 36000d -- sleep 0.2");
}

TEST_F(Keepers, AKeeperThatIsKilledWithItsWorkerLeavesNoProcess) {
  ok("rota start --cpus 1");
  write("family", R"(echo $PPID >keeper; trap '' TERM HUP IO
sleep 600 & echo $! >child
(setsid sh -c 'echo $$ >daemon; exec sleep 600' &)
wait)");
  ok("rota submit --no-requeue -- sh family");
  const std::array left{await_file("child"), await_file("daemon")};
  const pid_t keeper = await_file("keeper");
  // One socket leads to the worker, and the keeper has a pair for each of the two groups.
  await("the keeper to see both groups", [&] {
    return run("ls -l /proc/" + std::to_string(keeper) + "/fd | grep -c socket").out == "5\n";
  });
  const pid_t worker = lines("workers").at(0).at("pid");
  kill(worker, SIGSTOP);  // Neither process can then react to the other's death.
  kill_and_await(keeper);
  kill_and_await(worker);
  for (const pid_t process : left) await("an orphan to end", [&] { return !is_alive(process); });
}

TEST_F(Keepers, MappedFilesDoNotCountInThePeak) {
  if (run("command -v python3").status != 0) GTEST_SKIP() << "this needs python3";
  write("reader.py", R"(import mmap, sys, time
own = b"x" * (40 << 20)
with open("data", "rb") as file:
    data = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
data[::4096]
time.sleep(float(sys.argv[1]))
)");
  ok("rota start --cpus 1; head -c 300M /dev/zero >data");
  if (ok("stat -f -c %T .") == "tmpfs") GTEST_SKIP() << "files in this folder are memory";
  ok("rota submit --wait --mem 1G -- python3 reader.py 1");
  EXPECT_THAT(task("1")["peak_mem"].get<double>(), AllOf(testing::Gt(40e6), testing::Lt(150e6)));
}

TEST_F(Keepers, AWorkerSaysHowItEnforcesMemory) {
  ok("rota start --cgroup none");
  EXPECT_EQ(lines("workers").at(0)["memory_method"], "polling");
  EXPECT_THAT(ok("rota workers"), HasSubstr("--mem by polling"));
}

TEST_F(Keepers, AKeeperSaysWhenItCannotUseItsControlGroup) {
  // A plain folder stands in for a group of version 2. No group can be made in it.
  write("group/cgroup.controllers", "cpu pids\n");
  write("group/cgroup.subtree_control", "");
  write("group/cgroup.procs", "");
  EXPECT_THAT(fails(2, "rota start --cgroup group"), HasSubstr("memory controller"));
  write("group/cgroup.controllers", "cpu memory pids\n");
  ok("rota start --cgroup group");
  EXPECT_EQ(read("group/cgroup.subtree_control"), "+memory");
  EXPECT_EQ(lines("workers").at(0)["memory_method"], "cgroup v2");
  fails(128 + SIGKILL,
        "rota run --mem 20M -- sh -c '{ head -c 60M /dev/zero; sleep 600; } | tail'");
  EXPECT_THAT(read("instance/log"), HasSubstr("enforcing --mem by polling"));
}

/// Starts an instance in a new group of version 2, as systemd does for a service.
class CgroupV2 : public Program {
 protected:
  void SetUp() override {
    const auto enabled = os::try_read_file("/sys/fs/cgroup/cgroup.subtree_control").value_or("");
    if (enabled.find("memory") == std::string::npos || run("mkdir " + group).status != 0)
      GTEST_SKIP() << "this needs root, and the memory controller on cgroup v2";
  }
  void TearDown() override {
    Program::TearDown();
    run("find " + group + " -depth -type d -delete");
  }

  const std::string group = "/sys/fs/cgroup/rota-test-" + std::to_string(getpid());
  const std::string enter = "echo $$ >" + group + "/cgroup.procs; ";
};

TEST_F(CgroupV2, AWorkerMovesIntoALeafAndTheKernelStopsATask) {
  ok(enter + "exec rota start --cpus 2 --mem 8G");
  EXPECT_EQ(lines("workers").at(0)["memory_method"], "cgroup v2");
  EXPECT_EQ(ok("cat " + group + "/cgroup.procs"), "");
  const std::string limit = "sh -c 'cat /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/memory.max'";
  EXPECT_EQ(ok("rota run --mem 64M -- " + limit), std::to_string(64 << 20));
  // Files in memory belong to no process, so only the kernel can count them.
  run("rota run --mem 32M -- sh -c 'exec 3>/dev/shm/$$; rm /dev/shm/$$; head -c 64M /dev/zero "
      ">&3'");
  EXPECT_EQ(task("2")["reason"], "out-of-memory");

  // An instance in a task divides that task's group, which the next task then cannot join.
  ok("rota run --mem 400M -- rota run --private --mem 64M -- true");
  EXPECT_EQ(ok("rota run --mem 400M -- " + limit), std::to_string(400 << 20));
  EXPECT_THAT(read("instance/log"), Not(HasSubstr("polling")));
}

TEST_F(CgroupV2, AChildOutlivesItsTask) {
  ok(enter + "exec rota start --cpus 2 --mem 8G");
  ok("rota nest --name c --cpus 1 --mem 200M");
  run("rota --at /c run --mem 50M -- tail /dev/zero");
  EXPECT_EQ(lines("jobs --at /c 1").at(0)["reason"], "out-of-memory");
  EXPECT_EQ(lines("workers --at /c").at(0)["memory_method"], "cgroup v2");
  ok("rota --at /c run --mem 50M -- sleep 1");
  EXPECT_EQ(task("1")["state"], "running");
}

TEST_F(CgroupV2, AGroupWithOtherProgramsIsLeftAsItIs) {
  ok(enter + "rota start; true");
  EXPECT_EQ(lines("workers").at(0)["memory_method"], "polling");
  EXPECT_EQ(ok("cat " + group + "/cgroup.subtree_control"), "");
}

}  // namespace
}  // namespace rota::test
