// These tests show that a child's queue outlasts its workers, its job and its time limit.

#include <fmt/core.h>

#include <csignal>

#include "os/process.hpp"
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

/// The head has no worker. Each machine is a worker that has a folder of its own, with nothing in
/// it but a worker's key.
class Machines : public Program {
 protected:
  void SetUp() override {
    ok("rota start --no-worker --listen 127.0.0.1:0 --set worker-timeout=3s");
    ok("rota access create nodes --role worker >worker-key");
    for (const std::string name : {"n1", "n2", "n3"}) boot(name);
    await("the workers", [&] { return status()["workers"] == 3; });
  }

  void boot(const std::string& name) {
    workers_[name] = &in_background(
        fmt::format("mkdir {0}; cp worker-key {0}/key; unset ROTA_DIR; exec rota worker --access "
                    "{0}/key --name {0} --workdir {0}/work --cpus {1}",
                    name, name == "n1" ? 3 : 2));
  }

  /// Kills all the machine's processes at once, and deletes its folder.
  void destroy(const std::string& name) {
    auto& worker = *workers_.at(name);
    worker.signal(SIGSTOP);
    for (const auto process : os::descendants_of(worker.pid())) kill(process, SIGKILL);
    worker.signal(SIGKILL);
    worker.wait();
    ok("rm -rf " + name);
  }

  std::ptrdiff_t count_lines(const std::string& file) const {
    return std::ranges::count(read(file), '\n');
  }

  void lose_each_machine_during_a_sweep() {
    const std::string inner = "rota --at /a/b ";
    ok(inner + "submit --no-requeue --wait -- sh -c 'echo ran >>once'");
    ok(inner + "submit --hold -- sh -c 'echo ran >>cancelled'; " + inner + "cancel 2");
    ok(inner + "submit --array 1-150 -- sh -c 'echo >>starts; sleep 0.05; echo task {index}'");
    for (const std::string name : {"n1", "n2", "n3"}) {
      const auto before = count_lines("starts");
      await("more tasks",
            [&] { return count_lines("starts") >= std::min<std::ptrdiff_t>(before + 25, 150); });
      destroy(name);
      boot(name);
    }
    ok(inner + "wait 3");
    ok("cmp <(seq -f 'task %g' 150) <(" + inner + "logs 3)");
    EXPECT_EQ(count_lines("once"), 1);
    EXPECT_EQ(read("cancelled"), "");
    EXPECT_EQ(ok(inner + "submit -- true"), "4");
    EXPECT_THAT(column("attempts", "--at /a/b 3"), Contains("2")) << "no task was lost";
  }

  Json worker_named(const std::string& name) const {
    for (const auto& worker : lines("workers")) {
      if (worker["name"] == name) return worker;
    }
    return {};
  }

  std::map<std::string, os::Child*> workers_;
};

TEST_F(Machines, AnElasticGrandchildLosesNothingWithAnyOfThem) {
  ok("rota nest --name a --share cpus=4 && rota --at /a nest --name b --share cpus=2");
  lose_each_machine_during_a_sweep();
}

TEST_F(Machines, AFixedGrandchildLosesNothingWithAnyOfThem) {
  ok("rota nest --name a --nodes 3 --cpus 2 && rota --at /a nest --name b --nodes 3 --cpus 2");
  lose_each_machine_during_a_sweep();
}

TEST_F(Machines, AGrandchildWhosePolicyRunsOnThemLosesNothingWithAnyOfThem) {
  ok("rota nest --name a --share cpus=4 --policy-on worker");
  ok("rota --at /a nest --name b --share cpus=2 --policy-on worker");
  lose_each_machine_during_a_sweep();
}

TEST_F(Machines, APolicyMovesAtOnceWhenItsMachineIsLostOrDrained) {
  const auto await_policy_on = [&](const Json& name) {
    await("the policy to move to " + name.dump(),
          [&] { return lines("status --at /a").at(0)["policy_worker"] == name; });
    if (!name.is_null()) ok("rota --at /a run -- true");
  };
  const auto runs_policy = [&](const std::string& name) {
    return std::ranges::any_of(os::descendants_of(workers_.at(name)->pid()), [&](pid_t process) {
      return read(fmt::format("/proc/{}/cmdline", process)).find("remote-policy") !=
             std::string::npos;
    });
  };
  ok("rota preset use easy --set worker-timeout=1h; rota drain n2 n3");
  ok("rota nest --name a --cpus 2 --policy-on worker");
  await_policy_on("n1");
  EXPECT_TRUE(runs_policy("n1"));
  ok("rota resume n2 n3; rota resize /a --nodes 3");
  ok("rota --at /a submit --require name=n3 -- ./gate long");
  const auto long_task = await_file("long");

  destroy("n1");
  await_policy_on("n2");
  ok("rota drain n2");
  await_policy_on("n3");
  await("the process to leave n2", [&] { return !runs_policy("n2"); });
  ok("rota drain n3");
  await_policy_on(nullptr);
  EXPECT_TRUE(is_alive(long_task));
  open_gate("long");
  ok("rota --at /a wait 2");
  EXPECT_THAT(column("attempts", "--at /a 2"), ElementsAre("1"));
}

TEST_F(Machines, AWorkerThatLeavesTakesOnlyItsOwnTasksWithIt) {
  ok("rota nest --name a --nodes 3 && rota --at /a submit --array 1-3 -- ./gate g");
  await("three tasks", [&] { return count_lines("g") == 3; });
  workers_.at(task("1")["workers"][0])->signal(SIGTERM);
  await("the requeue", [&] { return lines("status --at /a").at(0)["jobs"]["pending"] == 1; });
  open_gate("g");
  ok("rota --at /a wait 1");
  EXPECT_THAT(column("attempts", "--at /a 1"), UnorderedElementsAre("1", "1", "2"));
}

TEST_F(Machines, ATaskOrACommandSubmitsToItsOwnInstanceWithNoSharedFolder) {
  write("inside", "#!/bin/sh\nexport ROTA_DIR=/nowhere ROTA_TASK_DIR=/nowhere\nexec rota \"$@\"\n");
  ok("chmod +x inside; rota nest --name a --share cpus=2");
  EXPECT_EQ(ok("rota --at /a run -- ./inside submit --wait -- echo nested"), "2");
  EXPECT_EQ(ok("rota --at /a logs 2"), "nested");
  ok("rota --at /a nest --name b --wait -- ./inside run -- echo deeper");
  EXPECT_EQ(ok("rota --at /a logs 3"), "deeper");
  EXPECT_THAT(run("rota --at /a run -- ./inside --at / submit -- true").err,
              HasSubstr("reaches only /a"));
}

TEST_F(Machines, ADrainReachesEveryLevel) {
  ok("rota nest --name f --nodes 3 && rota nest --name a --share cpus=1 && rota --at /a nest "
     "--name b --share cpus=1");
  ok("rota --at /f run --nodes 3 -- true; rota drain n2");
  for (const std::string path : {"/f", "/a/b"}) {
    EXPECT_THAT(ok("rota --at " + path + " run --array 1-40 -- printenv ROTA_WORKER"),
                Not(HasSubstr("n2")));
  }
  ok("rota resume n2; rota --at /f run --require name=n2 -- true");
}

TEST_F(Machines, ADrainWaitsForEveryLevelAndOutlastsTheWorkerAndTheRoot) {
  ok("rota nest --name a --nodes 3 && rota --at /a nest --name b --share cpus=1");
  ok("rota --at /a/b submit --require name=n2 -- ./gate g");
  await_file("g");
  auto& drain = in_background("exec rota --at /a drain n2 --reason 'new disk' --wait");
  await("it to wait", [&] {
    return read("background.log").find("waiting for the tasks on n2") != std::string::npos;
  });
  EXPECT_THAT(read("background.log"), HasSubstr("holds for the whole tree"));
  EXPECT_EQ(worker_named("n2")["state"], "draining");
  open_gate("g");
  EXPECT_EQ(drain.wait(), 0);
  EXPECT_EQ(worker_named("n2")["state"], "drained");

  destroy("n2");
  await("it to be gone", [&] { return worker_named("n2")["state"] == "gone"; });
  ok("rota submit --require name=n2 -- true; rota stop --keep-running; rota start");
  boot("n2");
  await("it to be back", [&] { return worker_named("n2")["state"] == "drained"; });
  ok("rota drain n2 --wait; rota run -- true");
  EXPECT_EQ(worker_named("n2")["drain_reason"], "new disk");
  EXPECT_EQ(task("2")["state"], "pending");
  ok("rota resume n2; rota wait 2");
  EXPECT_EQ(worker_named("n2")["drain_reason"], nullptr);
}

TEST_F(Machines, OneThatHasGoneStaysListedUntilItIsRemoved) {
  destroy("n3");
  await("it to be gone", [&] { return worker_named("n3")["state"] == "gone"; });
  ok("rota stop --keep-running; rota start");
  EXPECT_THAT(ok("rota metrics"),
              HasSubstr(R"(rota_worker_down{path="/",worker="n3",state="gone",drained="no"} 1)"));
  EXPECT_THAT(fails(2, "rota workers --remove n1"), HasSubstr("has not gone"));
  ok("rota workers --remove n3");
  EXPECT_EQ(worker_named("n3"), nullptr);
  EXPECT_THAT(fails(2, "rota drain n3"), HasSubstr("there is no worker 'n3'"));
}

TEST_F(Program, AChildTakesWorkBeforeItHasAWorker) {
  ok("rota start --no-worker; rota nest --name a --cpus 2; rota --at /a submit -- echo early");
  const auto why = lines("why 1 --at /a").at(0);
  EXPECT_EQ(why["reason"], "parent");
  EXPECT_THAT(why["message"].get<std::string>(),
              HasSubstr("which has yet to start: there is no worker"));
  in_background("exec rota worker --cpus 2");
  EXPECT_EQ(ok("rota --at /a wait 1; rota --at /a logs 1"), "early");
}

TEST_F(Program, AChildOfTheSameNameResumesItsQueueAndItsPreset) {
  ok("rota start --cpus 2; rota nest --name a --preset htc; rota --at /a nest --name b --share "
     "cpus=1");
  ok("rota --at /a/b submit --wait -- echo first; rota --at /a/b submit --hold -- echo second; "
     "rota --at /a stop");
  const auto purge = run("rota purge --all");
  EXPECT_THAT(purge.err, AllOf(HasSubstr("1 unfinished task"), HasSubstr("purged 0 jobs")));
  // A child with a command is one run, and leaves the queue of its name alone.
  EXPECT_EQ(ok("rota nest --name a --wait -- rota submit -- true >/dev/null; rota logs 2"), "1");

  ok("rota nest --name a --share cpus=1; rota --at /a/b release 2; rota --at /a/b wait 2; rota "
     "purge --all");
  EXPECT_EQ(ok("rota --at /a/b logs 1; rota --at /1/b logs 2; rota --at /a/b submit -- true"),
            "first\nsecond\n3");
  EXPECT_EQ(lines("status --at /a").at(0)["preset"], "htc");
}

TEST_F(Program, AChildThatReachesItsTimeLimitTimesOutAndKeepsItsQueue) {
  ok("rota start --cpus 2");
  for (const std::string size : {"--cpus 1", "--share cpus=1"}) {
    const auto job = ok("rota nest --name a --time 1h " + size);
    const auto inner = ok("rota --at /a submit --time 2h -- true");
    await("the cause", [&] {
      return ok("rota --at /a why " + inner).find("the lease of /a on every worker") !=
             std::string::npos;
    });
    ok("rota update " + job + " --time 0.1s");
    await_state(job, "timeout");
  }
  ok("rota nest --name a; rota --at /a wait 1 2");
}

TEST_F(Program, AChildWithoutMemHasItsShareOfTheWorkersMemory) {
  ok("rota start --cpus 4 --mem 8G; rota nest --name a --cpus 1; rota --at /a run --mem 2G -- "
     "true");
  EXPECT_THAT(run("rota --at /a submit --mem 5G --hold -- true").err,
              HasSubstr("the largest has 1 CPU, 2G"));
  ok("rota resize /a --cpus 2 --wait; rota --at /a run --mem 4G -- true");
}

TEST_F(Program, AJobThatCannotFitBesideAChildBlocksNobody) {
  ok("rota start --cpus 4 --preset fcfs; rota nest --name a --cpus 2; rota --at /a run -- true");
  EXPECT_THAT(run("rota submit --cpus 3 -- true").err,
              HasSubstr("does not fit beside the children"));
  ok("rota run -- true");
  const auto why = lines("why 2").at(0);
  EXPECT_EQ((Json{why["reason"], why["expected_start"]}), (Json{"no-worker-fits", nullptr}));
  ok("rota --at /a stop; rota wait 2");
}

TEST_F(Program, AChildWhoseSchedulerCannotStartFailsWithTheCauseAndKeepsItsQueue) {
  ok("rota start --cpus 1; rota nest --name a; rota --at /a submit --hold -- true");
  const pid_t scheduler = lines("status --at /a").at(0)["pid"];
  write("instance/children/1/settings", "damaged");
  kill_and_await(scheduler);
  await_state("1", "failed");
  EXPECT_THAT(task("1")["message"].get<std::string>(), HasSubstr("settings is damaged"));
  ok("rota nest --name a --preset easy; rota --at /a release 1; rota --at /a wait 1");
}

}  // namespace
}  // namespace rota::test
