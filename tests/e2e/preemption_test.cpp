// These tests cover preemption, `rota requeue` and `rota signal`, with real processes.
#include "tests/e2e/slurm_fixture.hpp"

namespace rota::test {
namespace {

/// The first attempt of `./stubborn NAME` notes its signals in NAME.got, and ends only by KILL.
void write_stubborn(const Shell& shell) {
  shell.write("stubborn", R"(#!/bin/bash
[[ $ROTA_ATTEMPT == 1 ]] || exit 0
for signal in USR1 TERM; do trap "echo $signal >>$1.got" $signal; done
echo $$ >>$1
while :; do sleep 0.02; done
)");
  shell.run("chmod +x stubborn");
}

class Preempting : public Instance {
 protected:
  Preempting() { write_stubborn(*this); }
};
INSTANTIATE_TEST_SUITE_P(Layouts, Preempting,
                         testing::Values(Layout::one_process, Layout::split, Layout::tcp));

TEST_P(Preempting, StopsOnlyTheYoungestTaskWhichCompletesLater) {
  start_one("--cpus 2");
  ok("rota submit --preemptible -- ./gate old");
  const auto old = await_file("old");
  ok("rota submit --preemptible --grace 0.3s -- ./stubborn young");
  await_file("young");
  ok("rota submit --priority 1 -- ./gate urgent");
  await_file("urgent");
  EXPECT_TRUE(is_alive(old));
  EXPECT_EQ(read("young.got"), "TERM\n");
  EXPECT_EQ(lines("why 2").at(0)["preempted_by"], "3");
  EXPECT_THAT(ok("rota why 2"), HasSubstr("preempted by job 3"));
  EXPECT_THAT(ok("rota show 3"), HasSubstr("it preempted 2"));

  kill_scheduler();
  restart();
  for (const char* gate : {"old", "urgent"}) open_gate(gate);
  ok("rota wait 1 2 3");
  EXPECT_THAT(column("attempts", "--all"), ElementsAre("1", "2", "1"));
  EXPECT_THAT(ok("rota show 2"), HasSubstr("preempted by job 3"));
}

TEST_P(Preempting, ACrashDuringTheGraceStopsNoFurtherTask) {
  start_one("--cpus 2");
  ok("rota submit --preemptible --grace 1h --array 1-2 -- ./stubborn v{index}");
  const std::array victims{await_file("v1"), await_file("v2")};
  ok("rota submit --priority 1 -- true");
  await("a TERM", [&] { return has("v1.got") || has("v2.got"); });
  EXPECT_THAT(ok("rota why 2"), HasSubstr("it has preempted job 1_"));
  const std::size_t stopped = has("v1.got") ? 0 : 1;
  kill_scheduler();
  restart();
  await("the urgent job to be planned again", [&] { return task("2")["reason"] == "preempting"; });
  kill_and_await(victims.at(stopped));
  ok("rota wait 2 1_" + std::to_string(stopped + 1));
  EXPECT_FALSE(has(stopped == 0 ? "v2.got" : "v1.got"));
  kill_and_await(victims.at(1 - stopped));
}

TEST_P(Preempting, AChildReclaimsItsShareFromPreemptibleTasksAlone) {
  start_one("--cpus 4");
  ok("rota nest --name a --share cpus=2 && rota nest --name b --share cpus=2");
  ok("rota --at /a submit --cpus 2 -- ./gate firm");
  const auto firm = await_file("firm");
  ok("rota --at /a submit --preemptible --grace 0.1s --array 1-2 -- ./stubborn v{index}");
  for (const char* victim : {"v1", "v2"}) await_file(victim);
  ok("rota --at /b submit --wait --cpus 2 -- true && rota --at /a wait 2");
  EXPECT_TRUE(is_alive(firm));
  EXPECT_EQ(task("2_1 --at /a")["history"][0]["interruption"], "reclaimed");
  open_gate("firm");
}

TEST_P(Preempting, RequeueRunsATaskAgainAndSignalLeavesItRunning) {
  start_one("--cpus 2");
  ok("rota submit --grace 0.1s -- ./stubborn task && rota submit --no-requeue -- ./gate once");
  const auto pid = await_file("task");
  await_file("once");
  ok("rota signal USR1 1");
  await("the signal", [&] { return read("task.got") == "USR1\n"; });
  EXPECT_TRUE(is_alive(pid));
  ok("rota requeue 1 && rota wait 1");
  EXPECT_EQ(task("1")["history"][0]["interruption"], "requeued");
  EXPECT_THAT(run("rota requeue 1").err, HasSubstr("not running"));
  EXPECT_THAT(run("rota requeue 2").err, HasSubstr("--no-requeue"));
  open_gate("once");
  ok("rota wait 2");
  EXPECT_THAT(fails(2, "rota signal NOISE 2"), HasSubstr("names no signal"));
  EXPECT_THAT(fails(2, "rota submit --preemptible --no-requeue -- true"),
              HasSubstr("--no-requeue"));
}

TEST_P(Preempting, RequeueAndSignalReachASpreadTaskInAChild) {
  start_one("--cpus 2");
  ok("rota nest --name a --cpus 2 && rota --at /a status");
  ok("rota submit --spread --grace 0.1s --array 1 -- ./stubborn task");
  await_file("task");
  await_state("2_1", "running");
  ok("rota signal USR1 2");
  await("the signal", [&] { return read("task.got") == "USR1\n"; });
  ok("rota requeue 2 && rota wait 2");
  // In the parent, only the child's own job is charged for that room.
  for (const std::string options : {"", "--since 1h"})
    EXPECT_EQ(lines("usage " + options).at(0)["tasks"], 1) << options;
  EXPECT_GT(lines("usage --at /a").at(0)["cpu_s"], 0.1);
}

TEST_F(AsSlurm, ARequeuedScriptGetsItsWarningSignalFirstAndScancelSignalsIt) {
  write_stubborn(*this);
  ok("rota start --cpus 1");
  slurm("sbatch --time 60 --signal B:USR1@1 --wrap 'exec ./stubborn task'");
  const auto pid = await_file("task");
  slurm("scancel --full --signal USR1 1");
  await("the signal", [&] { return read("task.got") == "USR1\n"; });
  ok("rota requeue 1");
  await("the warning and TERM", [&] { return read("task.got") == "USR1\nUSR1\nTERM\n"; });
  kill_and_await(pid);
  ok("rota wait 1");
}

}  // namespace
}  // namespace rota::test
