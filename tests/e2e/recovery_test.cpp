// These tests cover stops, crashes, and workers that come and go.
#include <algorithm>
#include <csignal>

#include "os/files.hpp"
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

TEST_P(Instance, AfterKillsInMidSweepEveryTaskHasRunExactlyOnce) {
  start();
  // Every 400th task waits, so that the sweep cannot end before the last kill.
  write("task",
        "echo $ROTA_INDEX >>ran; echo $ROTA_INDEX; [ $((ROTA_INDEX % 400)) != 0 ] || ./gate g "
        ">/dev/null");
  auto& run = in_background("exec rota run --array 1-1000 -- sh task >streamed");
  for (const int reached : {50, 250, 450}) {
    await("progress", [&] { return std::ranges::count(read("ran"), '\n') >= reached; });
    kill_scheduler();
    restart();
  }
  open_gate("g");
  EXPECT_EQ(run.wait(), 0);
  EXPECT_EQ(ok("sort -n ran"), ok("seq 1000"));
  EXPECT_EQ(ok("cat streamed"), ok("seq 1000"));
  EXPECT_EQ(ok("rota logs 1"), ok("seq 1000"));
  EXPECT_THAT(column("attempts", "1"), testing::Each("1"));
  EXPECT_EQ(lines("status")[0]["jobs"]["completed"], 1000);
}

TEST_P(Instance, ATaskThatEndsDuringAnOutageReportsItsResultAndOutput) {
  start("--cpus 2", "--preset hybrid --set queue-depth=77");
  ok("rota submit -- ./gate g; rota submit --after-fail 1 -- true; rota submit --hold -- true");
  const pid_t process = await_file("g");
  const pid_t worker = pid_of_worker("w1");
  kill_scheduler();
  open_gate("g", 3);
  await("the task to end", [&] { return !is_alive(process); });
  restart();
  ok("rota wait 2");
  EXPECT_THAT(column("state", "--all"), ElementsAre("failed", "completed", "held"));
  EXPECT_EQ(task("1")["exit_code"], 3);
  EXPECT_EQ(ok("rota logs 1"), "before\nafter");
  EXPECT_EQ(pid_of_worker("w1"), worker);
  EXPECT_EQ(lines("status")[0]["parameters"]["queue-depth"], 77);
  EXPECT_EQ(ok("rota submit -- true"), "4");
}

TEST_P(Instance, ARestartKeepsEachRunningTasksOwnLimit) {
  start("--cpus 3");
  ok("rota submit --array 1-2 --time 1h -- ./gate a{index}; rota submit --time 1h -- ./gate b");
  open_gate("a1", 1);
  await_state("1_1", "failed");
  await_state("2", "running");
  EXPECT_THAT(run("rota retry 1 --state timeout --time 1s").err, HasSubstr("nothing to retry"));
  EXPECT_EQ(lines("show 1_2")[0]["time"], 3600);
  fails(1, "rm a1.open; rota retry 1_1 --time 1ms; rota update 2 --time 2h; rota wait 1_1");
  kill_scheduler();
  restart();
  ok("rota submit --wait -- true");
  EXPECT_THAT(column("time", "--state running"), ElementsAre("3600.0", "7200.0"));
}

TEST_F(Program, AWorkerThatOutlivedACrashEndsWithStopOrWithItsFolder) {
  for (const char* ending : {"rota stop", "rm -r instance"}) {
    ok("rm -f g; rota start; rota submit -- ./gate g");
    await_file("g");
    kill_and_await(lines("status")[0]["pid"]);
    EXPECT_THAT(fails(1, "rota status"), HasSubstr("but its worker is"));
    ok(ending);
    await("all to end", [] { return living_descendants().empty(); });
  }
}

TEST_P(Instance, ACancelOutlastsACrash) {
  start();
  ok("rota submit --grace 1h -- sh -c 'trap \"\" TERM; ./gate g'");
  await_file("g");
  ok("rota cancel 1");
  kill_scheduler();
  restart();
  open_gate("g");
  await_state("1", "cancelled");
}

TEST_P(Instance, StopRequeuesRunningTasksAtNoCostToThem) {
  start();
  ok("rota submit -- ./gate g; rota submit --no-requeue -- ./gate once");
  await_file("g");
  await_file("once");
  ok("rota stop");
  await("all to end", [] { return living_descendants().empty(); });
  EXPECT_THAT(fails(1, "rota status"), HasSubstr("no instance is running"));
  open_gate("g");
  start();
  ok("rota wait 1");
  EXPECT_THAT(column("attempts", "--all"), ElementsAre("2", "1"));
  EXPECT_EQ(task("2")["reason"], "interrupted");
}

TEST_P(Instance, StopCanDrain) {
  start_one("--cpus 1");
  ok("rota submit -- ./gate g; rota submit -- touch second");
  await_file("g");
  auto& stop = in_background("exec rota stop --drain");
  await("the stop to begin", [&] { return lines("status")[0]["state"] == "stopping"; });
  open_gate("g");
  EXPECT_EQ(stop.wait(), 0);
  ok("rota start --no-worker");
  EXPECT_THAT(column("state", "--all"), ElementsAre("completed", "pending"));
}

TEST_P(Instance, StopCanLeaveTasksRunning) {
  start();
  ok("rota submit -- ./gate g");
  const pid_t process = await_file("g");
  ok("rota stop --keep-running");
  restart();
  EXPECT_TRUE(is_alive(process));
  open_gate("g");
  ok("rota wait 1");
  EXPECT_EQ(read("g"), std::to_string(process) + "\n");
}

TEST_P(Instance, ALostWorkersTaskRunsElsewhere) {
  start_one("--cpus 1", "--set worker-timeout=3s");
  ok("rota submit -- ./gate g");
  await_file("g");
  add_worker("spare", "--cpus 1");
  kill_and_await(pid_of_worker("w1"));
  await("a second attempt", [&] { return task("1")["attempts"] == 2; });
  open_gate("g");
  ok("rota wait 1");
  EXPECT_EQ(task("1")["history"][0]["outcome"], "lost");
  EXPECT_EQ(task("1")["workers"][0], "spare");
}

TEST_P(Instance, WorkersJoinDrainAndLeaveAtAnyTime) {
  start();
  ok(GetParam() == Layout::tcp ? "rota drain w1 w2" : "rota drain w1");
  ok("rota submit -- ./gate g");
  auto& visitor = add_worker("visitor", "--cpus 1 --label zone=a");
  await_file("g");
  EXPECT_THAT(fails(1, "rota worker --name visitor"), HasSubstr("is taken"));
  EXPECT_THAT(fails(2, "rota drain nobody"), HasSubstr("there is no worker 'nobody'"));
  visitor.signal(SIGTERM);
  EXPECT_EQ(visitor.wait(), 0);
  await("it to be gone", [&] { return pid_of_worker("visitor") == 0; });
  EXPECT_EQ(task("1")["state"], "pending");
  EXPECT_EQ(lines("workers")[0]["state"], "gone");
  EXPECT_EQ(lines("workers")[1]["state"], "drained");
  open_gate("g");
  ok("rota resume w1; rota wait 1");
}

TEST_F(Program, ARestartDoesNotWaitForALocalWorkerThatHasDied) {
  ok("rota start --set worker-timeout=1h; rota submit -- ./gate g");
  await_file("g");
  await_state("1", "running");
  const pid_t worker = lines("workers")[0]["pid"];
  kill_and_await(lines("status")[0]["pid"]);
  kill_and_await(worker);
  ok("rota start");
  await("a second attempt", [&] { return task("1")["attempts"] == 2; });
}

TEST_F(Program, NothingStartsAfterARestartUntilEveryWorkerHasReported) {
  ok("rota start --listen 127.0.0.1:0 --set worker-timeout=1h");
  auto& remote = in_background("exec rota worker --access instance/access --name remote");
  await("it to join", [&] { return lines("workers").size() == 2; });
  remote.signal(SIGSTOP);
  kill_and_await(lines("status")[0]["pid"]);
  EXPECT_THAT(run("rota start").err, HasSubstr("listening on 127.0.0.1"));
  ok("rota submit -- true");
  EXPECT_EQ(lines("status")[0]["state"], "recovering");
  EXPECT_EQ(task("1")["state"], "pending");
  remote.signal(SIGCONT);
  ok("rota wait 1");
}

TEST_F(Program, UnderSplitEachActorHasAProcessAndAnyCanBeKilled) {
  ok("rota start --split --cpus 2; rota submit -- ./gate g");
  await_file("g");
  for (const std::string role : {"policy", "resource"}) {
    ok("rota submit --wait -- true");
    auto actors = os::children_of(lines("status")[0]["pid"]);
    std::erase_if(actors, [&](pid_t pid) {
      return os::try_read_file("/proc/" + std::to_string(pid) + "/cmdline")
                 .value_or("")
                 .find(role) == std::string::npos;
    });
    ASSERT_EQ(actors.size(), 1U);
    kill_and_await(actors[0]);
  }
  open_gate("g");
  ok("rota submit --wait -- true; rota wait 1");
  EXPECT_EQ(task("1")["attempts"], 1);
}

TEST_F(Program, AnAttemptThatIsLostWithItsWholeInstanceEndsWhenItWasLastHeardOf) {
  ok("rota start --cpus 1 && rota submit --no-requeue -- ./gate g");
  await_file("g");
  const double start = task("1")["start"];
  const auto seconds = [] { return in_seconds(os::wall_now().time_since_epoch()); };
  await("the task to have run for a while",
        [&] { return std::stod("0" + read("instance/locks/alive")) / 1e6 > start + 1; });
  const pid_t worker = lines("workers").at(0)["pid"];
  kill_and_await(status()["pid"]);
  kill_and_await(worker);
  const double killed = seconds();
  await("time to pass", [&] { return seconds() > killed + 1; });
  ok("rota start");
  await_state("1", "failed");
  EXPECT_THAT(task("1")["end"].get<double>(), AllOf(Ge(start + 1), Le(killed)));
}

}  // namespace
}  // namespace rota::test
