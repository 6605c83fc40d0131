#include <csignal>

#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

class Emulated : public Instance {
 protected:
  os::Child& emulate(std::size_t count, const std::string& options) {
    ok(std::string{"rota start --no-worker"} + (GetParam() == Layout::split ? " --split" : "") +
       (GetParam() == Layout::tcp ? " --listen 127.0.0.1:0" : ""));
    auto& child =
        in_background("exec rota worker --emulate " + std::to_string(count) + " " + options +
                      (GetParam() == Layout::tcp ? " --access instance/access" : ""));
    await("the workers", [&] { return lines("workers").size() == count; });
    return child;
  }
  std::string submit(const std::string& jobs) const {
    write("jobs", jobs);
    return ok("rota submit --file jobs");
  }
  Json tasks() const { return lines("status").at(0)["jobs"]; }
};
INSTANTIATE_TEST_SUITE_P(Layouts, Emulated,
                         testing::Values(Layout::one_process, Layout::split, Layout::tcp));

TEST_P(Emulated, WorkersOnlyWaitForEachTasksRuntime) {
  auto& emulator = emulate(300, "--name n --cpus 8 --gpus 2");
  EXPECT_EQ(lines("workers").at(0)["name"], "n-1");
  submit(R"({"array": "1-10000", "command": ["touch", "ran"]}
{"nodes": 300, "gpus": 2, "runtime": "300ms"}
{"runtime": "1h", "time": "100ms"}
{"runtime": "0", "submit": "500ms"})");
  ok("rota wait 1 2 4");
  EXPECT_FALSE(has("ran"));
  const auto wide = task("2");
  EXPECT_EQ(wide["workers"].size(), 300U);
  EXPECT_GE(wide["end"].get<double>() - wide["start"].get<double>(), 0.299);
  await_state("3", "timeout");
  EXPECT_GE(task("4")["start"].get<double>() - wide["submit"].get<double>(), 0.499);
  ok("rota stop");
  EXPECT_EQ(emulator.wait(), 0);
}

TEST_P(Emulated, TasksAreCancelledKeptThroughARestartAndRequeuedLikeRealOnes) {
  auto& emulator = emulate(20, "--cpus 2");
  submit(R"({"array": "1-40", "runtime": "1h"})");
  await("all to run", [&] { return tasks()["running"] == 40; });
  ok("rota cancel 1_1");
  await_state("1_1", "cancelled");
  kill_scheduler();
  ok("rota start --no-worker");
  await("the recovery", [&] { return lines("status").at(0)["state"] == "running"; });
  EXPECT_EQ(tasks()["running"], 39);
  EXPECT_EQ(task("1_2")["attempts"], 1);
  emulator.signal(SIGTERM);
  EXPECT_EQ(emulator.wait(), 0);
  await("the requeue", [&] { return tasks()["pending"] == 39 && lines("workers").empty(); });
}

TEST_F(Program, AJobWithARuntimeAndNoCommandSleepsOnARealWorker) {
  ok(R"(rota start && echo '{"runtime": "200ms"}' | rota submit --wait --file -)");
  EXPECT_EQ(task("1")["command"], Json(std::vector<std::string>{"sleep", "0.2"}));
}

}  // namespace
}  // namespace rota::test
