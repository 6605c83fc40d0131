// Tests an instance that has fewer descriptors than it has tasks or clients.
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

using testing::HasSubstr;

/// Starts an instance with 128 descriptors, whose job 1 is a held array of 200 tasks.
class Crowd : public Program {
 protected:
  void SetUp() override {
    ok("ulimit -n 128; rota start --cpus 300 --listen 127.0.0.1:0");
    ok("rota submit --array 1-200 --hold -- sh -c 'ulimit -n; sleep 0.2'");
  }

  /// Runs the command 100 times at once, and returns when those clients have filled the instance.
  /// The result fails if any of them does.
  os::Child& start_crowd(const std::string& command) {
    auto& crowd = in_background("for n in {1..100}; do " + command +
                                " >out.$n & pids+=($!); done; for p in ${pids[@]}; do wait $p || "
                                "exit; done");
    await("the instance to be crowded",
          [&] { return read("instance/log").find("short of descriptors") != std::string::npos; });
    return crowd;
  }
};

TEST_F(Crowd, ManyWaitersLetOthersInAndTasksWaitTheirTurn) {
  const auto pid = status()["pid"];
  auto& crowd = start_crowd("rota wait 1");
  EXPECT_EQ(ok("timeout 30 rota run -- echo in"), "in");
  ok("timeout 30 rota release 1");

  EXPECT_EQ(crowd.wait(), 0);
  EXPECT_EQ(ok("rota logs 1 | uniq -c | xargs"), "200 128");
  EXPECT_EQ(status()["pid"], pid);
}

TEST_F(Crowd, ManyFollowersLetOthersInAndMissNoOutput) {
  auto& crowd = start_crowd("rota logs --follow 1_7");
  EXPECT_EQ(ok("timeout 30 rota run -- echo in"), "in");
  ok("timeout 30 rota release 1");

  EXPECT_EQ(crowd.wait(), 0);
  EXPECT_EQ(ok("cat out.* | uniq -c | xargs"), "100 128");
}

TEST_F(Crowd, ManyRunsLetBriefCommandsInAndEachRunsOnce) {
  auto& crowd = start_crowd("echo $n | rota run --after-ok 1 -- cat");
  ok("timeout 30 rota release 1");

  EXPECT_EQ(crowd.wait(), 0);
  EXPECT_EQ(ok("for n in {1..100}; do cat out.$n; done"), ok("seq 100"));
  EXPECT_EQ(status()["jobs"]["completed"], 300);
}

TEST_F(Crowd, AClientThatIsTurnedAwayWaitsAndDoesNotBlameItsKeys) {
  // These connections say nothing, so the instance cannot ask them to leave.
  auto& silent = in_background(
      "port=$(grep -o '127.0.0.1:[0-9]*' instance/access | cut -d: -f2); for n in {1..100}; do "
      "exec {fd}<>/dev/tcp/127.0.0.1/$port; done; echo $$ >full; exec sleep 600");
  await_file("full");
  auto& client = in_background("rota --access instance/access cancel 1", "client.log");
  await("its complaint", [&] { return read("client.log").ends_with('\n'); });
  EXPECT_THAT(read("client.log"), HasSubstr("waiting for the instance"));

  silent.signal(SIGKILL);
  EXPECT_EQ(client.wait(), 0) << read("client.log");
  EXPECT_EQ(status()["jobs"]["cancelled"], 200);
}

}  // namespace
}  // namespace rota::test
