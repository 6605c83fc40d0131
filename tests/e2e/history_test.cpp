// Reading the folder of an instance that does not run.
#include <csignal>

#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

class StoppedFolder : public Program {
 protected:
  void SetUp() override {
    ok(R"(rota start --cpus 1 --preset conservative
rota submit --wait --param n=1,2 -- sh -c 'echo out{n}; echo "{\"n2\": $(({n} * 2))}" >$ROTA_RESULT')");
  }

  /// Checks that each command reads the first job, and that nothing starts or changes.
  void expect_history_is_read() const {
    const auto* fingerprint =
        "find instance -printf '%p %s %T@\\n' | sort; find instance -type f -exec cksum {} + | "
        "sort";
    const auto before = ok(fingerprint);
    const auto listed = run("rota jobs --all");
    EXPECT_THAT(listed.out, HasSubstr("2 completed"));
    EXPECT_THAT(listed.err, HasSubstr("comes from its records"));
    EXPECT_EQ(task("1_2")["state"], "completed");
    EXPECT_EQ(ok("rota logs -f --tag --name sh"), "1_1\tout1\n1_2\tout2");
    EXPECT_EQ(lines("results 1").at(1)["result"]["n2"], 4);
    EXPECT_THAT(ok("rota report -"), testing::AllOf(HasSubstr("<td>2 completed</td>"),
                                                    HasSubstr("under preset conservative")));
    EXPECT_THAT(living_descendants(), IsEmpty());
    EXPECT_EQ(ok(fingerprint), before);
  }
};

TEST_F(StoppedFolder, IsReadAfterAStop) {
  ok("rota submit -- ./gate g; rota submit -- touch started");
  await_file("g");
  ok("rota stop");
  await("the processes' end", [] { return living_descendants().empty(); });
  expect_history_is_read();
  EXPECT_THAT(column("reason", "2-3"), ElementsAre("not-running", "not-running"));
  EXPECT_THAT(fails(1, "rota cancel 3"), HasSubstr("no instance is running"));
  EXPECT_FALSE(has("started"));
}

TEST_F(StoppedFolder, IsReadAfterACrashOfTheWholeMachine) {
  ok("rota submit -- ./gate g");
  await("the output", [&] { return ok("rota logs 2") == "before"; });
  for (const int signal : {SIGSTOP, SIGKILL}) {
    for (const pid_t process : living_descendants()) kill(process, signal);
  }
  await("the processes' end", [] { return living_descendants().empty(); });
  ASSERT_GT(read("instance/journal.db-wal").size(), 0U);
  expect_history_is_read();
  EXPECT_THAT(column("id", "--state pending"), ElementsAre("2"));
  EXPECT_THAT(column("id", "--state running"), IsEmpty());
  EXPECT_EQ(ok("rota logs 2"), "before");
  open_gate("g");
  ok("rota start; rota wait 2");
}

TEST_F(StoppedFolder, ShowsTheTasksThatOutliveTheirScheduler) {
  ok("rota submit -- ./gate g");
  await_state("2", "running");
  kill_and_await(status()["pid"]);
  EXPECT_EQ(task("2")["state"], "running");
  ok("rota start");
}

TEST_F(StoppedFolder, IsReadOnAnotherHostAndInItsChildren) {
  ok("rota nest --name team --cpus 1; rota --at team submit --wait -- echo inner; rota stop");
  await("the processes' end", [] { return living_descendants().empty(); });
  ok("sed -i 's/^host .*/host elsewhere/' instance/instance");
  expect_history_is_read();
  EXPECT_EQ(ok("rota --at team logs last"), "inner");
  EXPECT_THAT(ok("rota jobs --all --recursive"),
              testing::ContainsRegex("/team +1 +echo +completed"));
}

TEST_F(Program, TheFolderOfTheFirstReleaseIsReadWithoutBeingMigrated) {
  ok("cp -r " ROTA_SOURCE_DIR "/tests/stored/format-2 old; mkdir old/locks");
  const auto before = ok("cksum old/journal.db*");
  const auto read_all = [&] {
    return ok(
        "rota --dir old jobs --all --state completed --json; rota --dir old logs --state "
        "completed");
  };
  const auto unmigrated = read_all();
  EXPECT_THAT(unmigrated, HasSubstr("completed"));
  EXPECT_EQ(ok("cksum old/journal.db*"), before);
  ok("rota --dir old start --no-worker --take-over; rota --dir old stop");
  EXPECT_EQ(read_all(), unmigrated);
}

}  // namespace
}  // namespace rota::test
