// These tests cover fixed children, and children with a command.

#include <unistd.h>

#include <csignal>

#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

class Nest : public Instance {
 protected:
  std::vector<std::string> tree(const std::string& field, const std::string& at = "/") const {
    std::vector<std::string> values;
    for (const auto& line : lines("tree --at " + at))
      values.push_back(line["path"].get<std::string>() + " " + line[field].dump());
    return values;
  }
  pid_t scheduler_of(const std::string& path) const {
    return lines("status --at " + path).at(0)["pid"];
  }
};
INSTANTIATE_TEST_SUITE_P(Layouts, Nest,
                         testing::Values(Layout::one_process, Layout::split, Layout::tcp));

TEST_P(Nest, AChildHasExactlyItsJobsResourcesAndRefusesMore) {
  start_one("--cpus 4 --mem 8G --gpus 4 --resource licence=3 --label zone=b");
  ok("rota submit --gpus 1 -- ./gate first");
  await_file("first");
  EXPECT_EQ(ok("rota nest --name a --cpus 2 --mem 2G --gpus 2 --resource licence=1 --preset htc "
               "--set queue-depth=7"),
            "2");
  EXPECT_EQ(ok("rota --at /a run --gpus 2 -- printenv CUDA_VISIBLE_DEVICES"), "1,2");
  const auto worker = lines("workers --at /a").at(0);
  EXPECT_EQ((Json{worker["name"], worker["cpus"], worker["mem"], worker["gpus"],
                  worker["resources"]["licence"], worker["labels"]["zone"]}),
            (Json{"w1", 2, std::int64_t{2} << 30, 2, 1, "b"}));
  const auto child = lines("status --at a").at(0);
  EXPECT_EQ((Json{child["path"], child["preset"], child["parameters"]["queue-depth"]}),
            (Json{"/a", "htc", 7}));
  for (const std::string size :
       {"--cpus 3", "--mem 3G", "--gpus 3", "--nodes 2", "--resource licence=2"})
    EXPECT_THAT(fails(2, "rota --at /a submit " + size + " -- true"),
                HasSubstr("/a has only what its own job asked for"))
        << size;
  EXPECT_EQ(ok("echo typed | rota run --at /a -- cat"), "typed");
  ok("rota --at /a stop");
  EXPECT_EQ(task("2")["state"], "completed");
}

TEST_P(Nest, WithACommandItLastsUntilTheQueueHasDrainedAndFailsIfEitherFailed) {
  start_one("--cpus 1");
  ok("rota nest --name a -- rota submit -- ./gate inner");
  await_file("inner");  // It runs on the only CPU, so the command does not hold that CPU.
  EXPECT_EQ(task("1")["state"], "running");
  open_gate("inner");
  ok("rota wait 1");
  EXPECT_EQ(ok("rota logs 1"), "1");
  EXPECT_EQ(run("rota nest --name a --wait -- rota submit -- false").status, 1);
  EXPECT_THAT(ok("rota logs 2 --stderr"), HasSubstr("1 task of /a failed"));
  EXPECT_EQ(run("rota nest --name b --wait -- sh -c 'exit 7'").status, 1);
  EXPECT_EQ(run("rota nest --name c --wait -- no-such-program").status, 1);
  EXPECT_THAT(column("exit_code", "--all"), ElementsAre("0", "1", "7", "127"));
  EXPECT_THAT(tree("state"), ElementsAre("/ \"running\"", "/1 \"completed\"", "/a \"failed\"",
                                         "/b \"failed\"", "/c \"failed\""));
  EXPECT_EQ(ok("rota --at /1 logs 1"), "before\nafter");

  EXPECT_EQ(
      run("rota nest --name d --wait -- sh -c 'rota submit --hold -- true; rota stop'").status, 1);
  EXPECT_THAT(ok("rota logs 5 --stderr"), HasSubstr("/d was stopped with 1 task unfinished"));
  ok("rota nest --name d");
  EXPECT_THAT(fails(2, "rota retry 5"), HasSubstr("another child is named d"));
}

TEST_P(Nest, ATreeIsOneViewAlsoOnceItHasEnded) {
  start("--cpus 2", "--metrics :0");
  ok("rota nest --name a --cpus 2 --preset conservative && rota --at /a nest --name b --preset "
     "fcfs");
  ok("rota --at /a/b submit --wait -- head -c 9000000 /dev/zero && rota --at /a/b submit --array "
     "1-2 -- ./gate deep");
  const pid_t process = await_file("deep");
  await("its first line", [&] { return ok("rota --at /a/b logs 2_1") == "before"; });
  EXPECT_THAT(tree("preset"), ElementsAre("/ \"easy\"", "/a \"conservative\"", "/a/b \"fcfs\""));
  EXPECT_THAT(tree("cpus", "/a"), ElementsAre("/a 2", "/a/b 1"));
  EXPECT_THAT(column("path", "--recursive"), ElementsAre("/", "/a", "/a/b", "/a/b"));
  EXPECT_EQ(lines("why 2_2 --at /a/b").at(0)["reason"], "resources");
  EXPECT_THAT(ok("curl -sf http://" + status()["metrics"].get<std::string>() + "/metrics"),
              AllOf(HasSubstr(R"(rota_tasks{path="/a/b",state="pending"} 1)"),
                    HasSubstr(R"(rota_task_ends_total{path="/a"} 0)")));
  EXPECT_THAT(fails(2, "rota --at /a/bb jobs"), HasSubstr("/a has no child 'bb'"));

  ok("rota cancel 1; rota wait 1 || true");
  EXPECT_FALSE(is_alive(process));
  EXPECT_EQ(task("1")["state"], "cancelled");
  ok("rota stop");
  restart();
  EXPECT_THAT(column("id", "--recursive --all"), ElementsAre("1", "1", "1", "2_1", "2_2"));
  EXPECT_EQ(ok("rota --at /a/b logs 1 | wc -c"), "9000000");
  EXPECT_EQ(lines("overhead --at /a/b").at(0)["tasks"], 2);
  for (const std::string ids : {"2", ""})
    EXPECT_THAT(fails(1, "rota --at /a/b wait " + ids), HasSubstr("/a/b has ended, with 2 tasks"));
  EXPECT_THAT(fails(1, "rota --at /a submit -- true"), HasSubstr("can only be read"));
  EXPECT_LT(std::stoi(ok("du -sk instance/children")), 9000 + 1500);
  EXPECT_THAT(run("rota purge 1").err, HasSubstr("a child whose queue has 2 unfinished tasks"));
  ok("rota purge 1 --force");
  EXPECT_THAT(fails(2, "rota --at /a jobs"), HasSubstr("has no child"));
  EXPECT_EQ(ok("ls instance/children; ls tmp"), "");
}

TEST_P(Nest, AChildOutlivesACrashOfItsParentAndOfItsOwnScheduler) {
  start_one("--cpus 2");
  ok("rota nest --name a --cpus 2 && rota --at /a submit -- ./gate inner");
  await_file("inner");
  auto& follower = in_background("exec rota --at /a logs --follow 1", "followed");
  auto& submitter =
      in_background("for n in $(seq 60); do rota --at /a submit --hold -- true || exit; done >ids");
  for (int kills = 1; kills <= 4; ++kills) {
    await("submissions", [&] { return std::ranges::count(read("ids"), '\n') >= 10L * kills; });
    kill_and_await(scheduler_of(kills % 2 == 0 ? "/" : "/a"));
    if (kills % 2 == 0) restart();
  }
  EXPECT_EQ(submitter.wait(), 0);
  ok("cmp ids <(seq 2 61)");
  open_gate("inner", 3);
  EXPECT_EQ(follower.wait(), 0);
  EXPECT_THAT(read("followed"), AllOf(HasSubstr("before\n"), EndsWith("after\n")));
  const auto inner = lines("show 1 --at /a").at(0);
  EXPECT_EQ((Json{inner["exit_code"], inner["attempts"], task("1")["attempts"]}), (Json{3, 1, 1}));

  const pid_t frozen = scheduler_of("/a");
  kill(frozen, SIGSTOP);
  const auto metrics = run("rota metrics").out;
  kill(frozen, SIGCONT);
  EXPECT_THAT(metrics,
              HasSubstr("rota_instance_up{path=\"/\"} 1\nrota_instance_up{path=\"/a\"} 0\n"));
}

TEST_P(Nest, AChildThatIsStoppedWithItsParentGoesOnWithItsQueue) {
  start("--cpus 1");
  ok("rota nest --name a && rota --at /a submit -- ./gate inner && rota --at /a submit -- echo "
     "second");
  const pid_t process = await_file("inner");
  ok("rota stop");
  EXPECT_FALSE(is_alive(process));
  open_gate("inner");
  start("--cpus 1");
  ok("rota --at /a wait 1 2");
  EXPECT_THAT(column("attempts", "--at /a --all"), ElementsAre("2", "1"));
}

TEST_P(Nest, AChildWhoseCommandIsKilledLeavesNoProcessAndGivesBackItsResources) {
  start_one("--cpus 2");
  ok("rota nest --name a --cpus 2 -- sh -c 'echo $PPID >wrapper; rota submit -- ./gate inner'");
  const pid_t process = await_file("inner");
  kill_and_await(await_file("wrapper"));
  ok("rota run --cpus 2 -- true");
  EXPECT_FALSE(is_alive(process));
  await_state("1", "failed");
  EXPECT_THAT(column("state", "--at /a"), ElementsAre("pending"));
}

TEST_P(Nest, AKilledCommandEndsATaskWhoseOtherRankHasSucceeded) {
  start("--cpus 1");
  if (GetParam() != Layout::tcp) add_worker("w2", "--cpus 1");
  write("rank", "if grep -qx $ROTA_WORKER first; then echo $$ >ended; else ./gate inner; fi");
  ok("rota nest --name a --nodes 2 -- sh -c 'echo $ROTA_WORKER >first; echo $PPID >wrapper; "
     "rota submit --nodes 2 -- sh rank'");
  const pid_t running = await_file("inner");
  const pid_t ended = await_file("ended");
  await("one rank to end", [&] { return !is_alive(ended); });
  kill_and_await(await_file("wrapper"));
  await_state("1", "failed");
  EXPECT_FALSE(is_alive(running));
}

TEST_P(Nest, AWorkerOfAChildEndsWithItsParents) {
  start("--cpus 1 --lifetime 1h");
  const std::size_t nodes = GetParam() == Layout::tcp ? 2 : 1;
  const auto wide = " --nodes " + std::to_string(nodes);
  ok("rota nest --name a" + wide +
     " && rota --at /a submit --time 2h -- true && rota --at /a submit --wait -- true");
  EXPECT_EQ(lines("why 1 --at /a").at(0)["reason"], "no-worker-fits");
  await("its workers", [&] { return lines("workers --at /a").size() == nodes; });
  ok("rota --at /a submit --wait" + wide + " -- true && rota --at /a stop && rota wait 1");
}

TEST_P(Nest, AChildOnTwoWorkersHasASliceOfEach) {
  start("--cpus 2");
  if (GetParam() != Layout::tcp) add_worker("w2", "--cpus 2");
  ok("rota nest --name a --nodes 2 --wait -- rota run --nodes 2 -- printenv ROTA_WORKER");
  EXPECT_EQ(ok("rota logs 1 | sort | xargs"), "w1 w2");
}

TEST_F(Program, ARunThatWaitsForItsChildToStartCanBeInterrupted) {
  ok("rota start --cpus 1; rota nest --name a --cpus 2");
  EXPECT_EQ(run("timeout -k 20 0.5 rota --at /a run -- true").status, 124);
}

TEST_F(Program, AChildTakesNoWorkerOfItsOwn) {
  ok("rota start --cpus 1");
  EXPECT_THAT(
      ok("rota nest --name a --wait --output log -- sh -c '! rota worker --name extra'; cat log"),
      HasSubstr("/a gets its workers from its parent"));
}

TEST_F(Program, AChildsSchedulerThatStaysFrozenIsReplaced) {
  ok("rota start --cpus 1; rota nest --name a --set worker-timeout=2s; rota --at /a submit --wait "
     "-- sleep 3");
  const pid_t frozen = lines("status --at /a").at(0)["pid"];
  kill(frozen, SIGSTOP);
  ok("timeout 100 rota submit --spread --wait --array 1-4 -- true");
  EXPECT_FALSE(is_alive(frozen));
  EXPECT_THAT(read("instance/log"), HasSubstr("has been silent"));
}

TEST_F(Program, AResultOutlastsItsLeaseWhileTheChildsSchedulerIsAway) {
  ok("rota start --cpus 1; rota nest --name a --grace 1s --set worker-timeout=30s");
  ok("rota --at /a submit --no-requeue -- ./gate inner");
  const pid_t process = await_file("inner");
  kill(lines("status --at /a").at(0)["pid"].get<pid_t>(), SIGSTOP);
  open_gate("inner");
  await("the task to end", [&] { return !is_alive(process); });
  EXPECT_EQ(run("rota cancel 1; timeout 100 rota wait 1").status, 1);
  EXPECT_THAT(column("state", "--all --at /a"), ElementsAre("completed"));
  EXPECT_EQ(ok("rota --at /a logs 1 | xargs"), "before after");
}

TEST_F(Program, ABadChildIsRefusedBeforeItIsQueued) {
  ok("rota start --no-worker && rota nest --name a");
  EXPECT_THAT(fails(2, "rota nest --name a"), HasSubstr("job 1 is already the child a"));
  EXPECT_THAT(fails(2, "rota nest"), HasSubstr("--name is missing"));
  for (const std::string name : {"7", "a/b", "..", "''"})
    EXPECT_THAT(fails(2, "rota nest --name " + name), HasSubstr("must begin with a letter"));
  EXPECT_THAT(fails(2, "rota nest --name b --preset eazy"), HasSubstr("did you mean"));
  EXPECT_THAT(fails(2, "rota nest --name b --gpus 0.5"), HasSubstr("whole GPUs"));
  EXPECT_THAT(fails(2, "rota nest --name b --array 1-2"), HasSubstr("--array"));
  EXPECT_THAT(fails(2, "rota --at /a worker"), HasSubstr("takes no --at"));
  ok("rota nest --name b -- true");
  EXPECT_EQ(lines("tree").at(2)["jobs"], nullptr);
  auto& waiter = in_background("exec rota --at /b jobs");
  await("it to say that it waits",
        [&] { return read("background.log").find("waiting for") != std::string::npos; });
  ok("rota cancel 2");
  EXPECT_EQ(waiter.wait(), 1);
  EXPECT_THAT(read("background.log"), HasSubstr("ended before it had started"));
}

/// The root and each worker have a network namespace, joined by a bridge in the root's.
class TreeAcrossHosts : public Program {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "making network namespaces needs root";
    if (run(prelude_ + "for n in 1 2 3; do ip netns add $ns$n || exit; done").status != 0)
      GTEST_SKIP() << "cannot make network namespaces";
    ok(prelude_ +
       R"(ip -n ${ns}1 link add hub type bridge; ip -n ${ns}1 address add 10.78.0.1/24 dev hub; ip -n ${ns}1 link set hub up
for n in 2 3; do
  ip -n ${ns}1 link add port$n type veth peer name eth netns $ns$n; ip -n ${ns}1 link set port$n master hub up
  ip -n $ns$n address add 10.78.0.$n/24 dev eth; ip -n $ns$n link set eth up; ip -n $ns$n link set lo up
done
nsenter --net=/run/netns/${ns}1 rota start --no-worker --listen 10.78.0.1:0 --preset conservative)");
    for (const std::string n : {"2", "3"})
      in_background(prelude_ + "n=" + n +
                    "; exec nsenter --net=/run/netns/$ns$n rota worker --access instance/access "
                    "--name w$n --cpus 16");
    await("the workers", [&] { return lines("workers").size() == 2; });
  }
  void TearDown() override {
    Program::TearDown();
    run(prelude_ + "for n in 1 2 3; do ip netns delete $ns$n; done");
  }

  /// Returns the jobs that the instance starts at once. Each worker gets five jobs: 2 CPUs for 1
  /// hour, 3 CPUs for 1 hour, 4 CPUs for 1 hour, 1 CPU for 9 hours, and 1 CPU for 0.1 hours. FCFS
  /// starts only the first. EASY also starts the fourth, which delays the third. Conservative
  /// backfill does not start the fourth, but like EASY it starts the fifth.
  std::vector<std::string> started_at(const std::string& path) const {
    const std::string name = "gate" + std::to_string(path.size());
    std::string jobs;
    for (const auto* size : {R"(2, "time": "1h")", R"(3, "time": "1h")", R"(4, "time": "1h")",
                             R"(1, "time": "9h")", R"(1, "time": "6m")"})
      jobs += R"({"name": "trial", "nodes": 2, "command": ["./gate", ")" + name +
              R"("], "cpus": )" + size + "}\n";
    write("jobs.jsonl", jobs);
    const auto ids = ok("rota --at " + path + " submit --file jobs.jsonl | xargs");
    await("a pass", [&] {
      return std::ranges::none_of(lines("jobs --at " + path + " " + ids), [](const auto& job) {
        return job["state"] == "pending" && job["reason"].is_null();
      });
    });
    return column("state", "--at " + path + " " + ids);
  }

 private:
  std::string prelude_ = "PATH=$PATH:/sbin; ns=rota-tree-" + std::to_string(getpid()) + "-; ";
};

TEST_F(TreeAcrossHosts, EachOfThreeLevelsStartsJobsInTheOrderOfItsOwnPreset) {
  // Each level keeps 4 CPUs of each worker for itself.
  ok("rota nest --name a --nodes 2 --cpus 12 --preset easy && rota --at /a nest --name b --nodes 2 "
     "--cpus 8 --preset fcfs");
  ok("rota --at /a/b submit --nodes 2 --cpus 4 -- ./gate ballast");
  await("the deepest job on both hosts",
        [&] { return std::ranges::count(read("ballast"), '\n') == 2; });
  EXPECT_EQ(ok("for p in $(cat ballast); do readlink /proc/$p/ns/net; done | sort -u | wc -l"),
            "2");
  // Jobs without a limit would keep any start from being planned.
  ok("rota update 1 --time 1d && rota --at /a update 1 --time 1d && rota --at /a/b update 1 --time "
     "1d");
  EXPECT_THAT(started_at("/"), ElementsAre("running", "pending", "pending", "pending", "running"));
  EXPECT_THAT(started_at("/a"), ElementsAre("running", "pending", "pending", "running", "running"));
  EXPECT_THAT(started_at("/a/b"),
              ElementsAre("running", "pending", "pending", "pending", "pending"));
  for (const std::string gate : {"gate1", "gate2", "gate4", "ballast"}) open_gate(gate);
  ok("rota --at /a/b wait && rota --at /a/b stop && rota --at /a wait && rota --at /a stop && rota "
     "wait 1");
  EXPECT_EQ(ok("rota --at /a/b logs 6 | sort | xargs"), "after after before before");
}

}  // namespace
}  // namespace rota::test
