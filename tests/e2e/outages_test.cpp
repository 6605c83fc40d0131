// These tests kill processes at random moments, freeze them, and cut a link.
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <random>

#include "client/client.hpp"
#include "os/files.hpp"
#include "tests/e2e/fixture.hpp"
#include "tests/support/dice.hpp"

namespace rota::test {
namespace {

class Outages : public Instance {
 protected:
  /// Runs 10,000 tasks that each append their index. The last hundred wait for the gate, so the
  /// sweep outlasts every kill. `strike` is called 20 times, at random points of the sweep.
  void sweep_through(const std::function<void(int)>& strike) {
    const auto seed = std::random_device{}();
    std::cout << "The moments are from the seed " << seed << "\n";
    Dice dice{seed};
    write("task", "echo $ROTA_INDEX >>ran; [ $ROTA_INDEX -le 9900 ] || ./gate end >/dev/null");
    ok("rota submit --array 1-10000 -- sh task");
    for (int nth = 0; nth < 20; ++nth) {
      const auto reached = std::int64_t{nth} * 450 + dice.from(1, 450);
      await("progress", [&] { return std::ranges::count(read("ran"), '\n') >= reached; });
      strike(nth);
    }
    open_gate("end");
    ok("rota wait 1");
  }

  pid_t pid_of_actor(const std::string& role) const {
    const pid_t queue = lines("status").at(0).at("pid");
    for (const pid_t child : os::children_of(queue)) {
      const auto command =
          os::try_read_file("/proc/" + std::to_string(child) + "/cmdline").value_or("");
      if (command.find(std::string{"actor"} + '\0' + role) != std::string::npos) return child;
    }
    if (role != "queue") throw Error("there is no process for the " + role);
    return queue;
  }
};
INSTANTIATE_TEST_SUITE_P(Layouts, Outages, testing::Values(Layout::one_process, Layout::split));

TEST_P(Outages, TwentyKillsOfTheSchedulerRepeatAndLoseNoTask) {
  start();
  sweep_through([&](int nth) {
    const auto* role =
        GetParam() == Layout::split
            ? std::array{"queue", "policy", "resource"}.at(static_cast<std::size_t>(nth % 3))
            : "queue";
    ok("rota workers");  // Every actor is up.
    kill_and_await(pid_of_actor(role));
    if (std::string_view{role} == "queue") restart();
  });
  ok("sort -n ran | cmp - <(seq 10000)");
  EXPECT_EQ(ok(R"(rota jobs 1 --json | grep -c '"attempts":1,')"), "10000");
}

TEST_P(Outages, WithWorkersKilledTooEveryTaskHasOneResult) {
  start("--cpus 1");
  auto* worker = &add_worker("extra-0", "--cpus 2");
  sweep_through([&](int nth) {
    if (nth % 3 != 0) kill_scheduler();
    if (nth % 3 != 1) worker->signal(SIGKILL);
    if (nth % 3 != 0) restart();
    if (nth % 3 != 1) worker = &add_worker("extra-" + std::to_string(nth + 1), "--cpus 2");
  });
  ok("sort -nu ran | cmp - <(seq 10000)");
  EXPECT_EQ(lines("status").at(0)["jobs"]["completed"], 10000);
  EXPECT_EQ(ok(R"(rota show 1 --json | awk -F'"outcome":"exited"' 'NF == 2' | wc -l)"), "10000");
}

TEST_P(Outages, WhileAnActorIsFrozenATaskEndsWithItsTrueResultAndAClientWaits) {
  start("--cpus 2", "--set worker-timeout=2s");
  const auto roles = GetParam() == Layout::split
                         ? std::vector<std::string>{"queue", "policy", "resource"}
                         : std::vector<std::string>{"queue"};
  for (const auto& role : roles) {
    const auto id = ok("rota submit -- ./gate " + role);
    const pid_t process = await_file(role);
    const pid_t actor = pid_of_actor(role);
    kill(actor, SIGSTOP);
    auto& client = in_background("exec rota submit --wait -- true");
    open_gate(role, 7);
    // The freeze lasts past the workers' timeout, and must not count against them.
    const auto thaw = os::wall_now() + 2500ms;
    await("the task to end", [&] { return !is_alive(process) && os::wall_now() > thaw; });
    kill(actor, SIGCONT);
    EXPECT_EQ(client.wait(), 0);
    await_state(id, "failed");
    EXPECT_EQ(task(id)["exit_code"], 7);
    EXPECT_EQ(task(id)["attempts"], 1);
    EXPECT_EQ(ok("rota logs " + id), "before\nafter");
  }
}

TEST_P(Outages, AFrozenWorkersTaskRunsElsewhereAndItsStaleAttemptIsStoppedAndIgnored) {
  start("--cpus 2", "--set worker-timeout=2s");
  ok("rota submit -- sh -c './gate ends$ROTA_ATTEMPT' && rota submit -- sh -c './gate "
     "stays$ROTA_ATTEMPT'");
  const pid_t ends = await_file("ends1");
  const pid_t stays = await_file("stays1");
  add_worker("spare", "--cpus 2");
  const pid_t worker = pid_of_worker("w1");
  kill(worker, SIGSTOP);
  await_file("ends2");
  await_file("stays2");
  open_gate("ends1", 9);
  await("the stale attempt to end", [&] { return !is_alive(ends); });
  kill(worker, SIGCONT);
  await("the other to be stopped",
        [&] { return !is_alive(stays) && pid_of_worker("w1") == worker; });
  open_gate("ends2");
  open_gate("stays2");
  ok("rota wait 1 2");
  EXPECT_EQ(task("1")["history"][0]["outcome"], "lost");
}

TEST_P(Outages, ASubmissionWhoseReplyIsLostExistsOnce) {
  start();
  // `tell` ignores the reply, as if it had been lost.
  const Path folder = path() / "instance";
  client::Client client{{folder, {}}};
  client.await_connection();
  Submit request{
      "a-token",
      false,
      false,
      {{"once", {join_words({"true"}), share(JobOptions{.hold = true}), share(Words{}), {}}}}};
  client.tell(request);
  await("the job", [&] { return lines("jobs").size() == 1; });
  kill_scheduler();
  restart();
  request.repeat = true;
  EXPECT_EQ(client.ask(request).first, JobId{1});

  // The real client does the same by itself, whenever the kill comes.
  auto& submitter = in_background(
      "for n in $(seq 150); do rota submit --hold --name n$n -- true || exit; done >ids");
  for (int kills = 1; kills <= 5; ++kills) {
    await("submissions", [&] { return std::ranges::count(read("ids"), '\n') >= 20L * kills; });
    kill_scheduler();
    restart();
  }
  EXPECT_EQ(submitter.wait(), 0);
  ok("cmp ids <(seq 2 151)");
  EXPECT_EQ(lines("jobs").size(), 151U);
}

/// Makes two network namespaces that are joined to each other and to nothing else.
class Partition : public Program {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "making network namespaces needs root";
    const auto made = run("PATH=$PATH:/sbin; ip netns add " + near_ + " && ip netns add " + far_);
    if (made.status != 0) GTEST_SKIP() << "cannot make network namespaces: " << made.err;
    ip(near_, "link add near type veth peer name far netns " + far_);
    ip(near_, "address add 10.77.0.1/30 dev near");
    ip(far_, "address add 10.77.0.2/30 dev far");
    ip(near_, "link set near up");
    ip(far_, "link set far up");
  }
  void TearDown() override {
    Program::TearDown();
    run("PATH=$PATH:/sbin; ip netns delete " + near_ + "; ip netns delete " + far_);
  }

  void ip(const std::string& space, const std::string& words) const {
    ok("PATH=$PATH:/sbin; ip -n " + space + " " + words);
  }
  void start_across(const std::string& timeout) {
    ok("nsenter --net=/run/netns/" + near_ +
       " rota start --no-worker --listen 10.77.0.1:0 --set worker-timeout=" + timeout);
    in_background("exec nsenter --net=/run/netns/" + far_ +
                  " rota worker --access instance/access --name far --cpus 1");
    ok("rota submit -- sh -c './gate g$ROTA_ATTEMPT'");
    await_file("g1");
  }
  void set_link(const std::string& state) const { ip(near_, "link set near " + state); }

 private:
  std::string near_ = "rota-near-" + std::to_string(getpid());
  std::string far_ = "rota-far-" + std::to_string(getpid());
};

TEST_F(Partition, AShortPartitionLosesNoResultAndNoOutput) {
  start_across("1h");
  set_link("down");
  open_gate("g1", 5);
  await("the task to end", [&] { return !is_alive(await_file("g1")); });
  EXPECT_EQ(task("1")["state"], "running");
  set_link("up");
  await_state("1", "failed");
  EXPECT_EQ(task("1")["exit_code"], 5);
  EXPECT_EQ(ok("rota logs 1"), "before\nafter");
}

TEST_F(Partition, ALongPartitionRequeuesTheTaskAndStopsTheStaleAttemptOnceItHeals) {
  start_across("2s");
  const pid_t stale = await_file("g1");
  set_link("down");
  await_state("1", "pending");
  EXPECT_TRUE(is_alive(stale));
  set_link("up");
  await_file("g2");
  EXPECT_FALSE(is_alive(stale));
  open_gate("g2");
  ok("rota wait 1");
}

}  // namespace
}  // namespace rota::test
