// These tests cover the options that last from one `rota start` to the next, and the local worker's
// return after a kill.
#include <csignal>

#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

TEST_F(Program, StartKeepsEachOptionUntilItIsGivenAgainOrForgotten) {
  ok("rota start --cpus 16 --resource a=1 --resource b=2 --workdir work --split --listen "
     "127.0.0.1:0 --metrics :0");
  const auto first = status();
  kill_and_await(first["pid"]);
  ok("rota stop; mkdir elsewhere");
  EXPECT_THAT(ok("cd elsewhere; rota start 2>&1"),
              AllOf(HasSubstr("kept from the last start"), HasSubstr("--split"),
                    HasSubstr("--cpus 16 --resource a=1 --resource b=2")));
  EXPECT_FALSE(has("elsewhere/work"));
  EXPECT_EQ(lines("workers").at(0)["cpus"], 16);
  EXPECT_EQ(status()["listen"], first["listen"]);
  EXPECT_EQ(status()["metrics"], first["metrics"]);

  ok("rota stop; rota start --resource c=3 --forget listen");
  EXPECT_EQ(lines("workers").at(0)["cpus"], 16);
  EXPECT_EQ(lines("workers").at(0)["resources"], Json::parse(R"({"c": 3})"));
  EXPECT_EQ(status()["listen"], nullptr);
  EXPECT_EQ(status()["metrics"], first["metrics"]);

  EXPECT_THAT(fails(2, "rota stop; rota start --forget cpu"), HasSubstr("did you mean 'cpus'?"));
  EXPECT_THAT(ok("rota start --forget all 2>&1; rota stop; rota start 2>&1"),
              Not(HasSubstr("kept")));
  EXPECT_EQ(status()["metrics"], nullptr);
}

TEST_F(Program, NoWorkerLastsThroughACrashAndWhileTheInstanceListens) {
  const auto workers_after = [&](const std::string& script) {
    ok(script);
    return lines("workers").size();
  };
  ok("rota start --no-worker");
  kill_and_await(status()["pid"]);
  EXPECT_EQ(workers_after("rota start"), 0U);
  EXPECT_EQ(workers_after("rota stop; rota start"), 1U);
  EXPECT_EQ(workers_after("rota stop; rota start --no-worker --listen 127.0.0.1:0"), 0U);
  EXPECT_EQ(workers_after("rota stop; rota start"), 0U);
  EXPECT_EQ(workers_after("rota stop; rota start --cpus 3"), 1U);
  EXPECT_EQ(workers_after("rota stop; rota start --no-worker"), 0U);
  EXPECT_EQ(workers_after("rota stop; rota start --forget no-worker"), 1U);
  EXPECT_EQ(lines("workers").at(0)["cpus"], 3);
}

TEST_F(Program, AKilledLocalWorkerIsStartedAgainEvenIfItWasAdopted) {
  ok("rota start --cpus 5; rota submit --cpus 5 -- ./gate g");
  await_file("g");
  kill_and_await(status()["pid"]);
  ok("rota start");
  kill_and_await(lines("workers").at(0)["pid"]);
  await("a second attempt", [&] { return task("1")["attempts"] == 2; });
  open_gate("g");
  ok("rota wait 1");

  // An empty lock file is how the scheduler knows that a worker has left by itself.
  const pid_t second = lines("workers").at(0)["pid"];
  kill(second, SIGTERM);
  await("the worker to leave", [&] { return !is_alive(second); });
  EXPECT_EQ(read("instance/locks/own-worker"), "");
}

}  // namespace
}  // namespace rota::test
