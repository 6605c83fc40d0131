// These tests set the wall clock while an instance runs. Only the times that people read may
// change.
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

constexpr int day_s = 86'400;
/// No test here takes this long, and every step of the clock is far longer.
constexpr double test_length_s = 900;

/// The parameter is an option of `rota start`.
class WallClockSteps : public Program, public testing::WithParamInterface<const char*> {
 protected:
  void start_with_movable_clock() {
    ok("LD_PRELOAD='" TEST_BUILD_DIR
       "/libmovable_clock.so' MOVABLE_CLOCK=$PWD/clock rota start --cpus 1 " +
       std::string{GetParam()});
  }
  void set_clock_ahead(int seconds) const {
    ok("echo " + std::to_string(seconds) + " >clock.new && mv clock.new clock");
  }
  /// Returns how far one of a task's times is ahead of the true time.
  double ahead_of_now(const std::string& id, const char* field) const {
    return task(id).at(field).get<double>() - in_seconds(os::wall_now().time_since_epoch());
  }
};
INSTANTIATE_TEST_SUITE_P(Each, WallClockSteps, testing::Values("", "--split"));

TEST_P(WallClockSteps, ARunningTaskKeepsItsTrueRunTimeAndEndsAtTheNewTime) {
  start_with_movable_clock();
  for (const auto& [id, step] : {std::pair{"1", -day_s}, std::pair{"2", day_s}}) {
    ok(std::string{"rota submit --time 1h -- ./gate "} + id);
    await_file(id);
    set_clock_ahead(step);
    await("the new start of the running task", [&, id = id, step = step] {
      return std::abs(ahead_of_now(id, "start") - step) < test_length_s;
    });
    open_gate(id);
    ok(std::string{"rota wait "} + id);
    EXPECT_NEAR(ahead_of_now(id, "end"), step, test_length_s);
    const auto ended = task(id);
    EXPECT_THAT(ended.at("end").get<double>() - ended.at("start").get<double>(),
                AllOf(testing::Gt(0), Le(test_length_s)));
  }
}

TEST_P(WallClockSteps, AStepForwardStartsNoDelayedJob) {
  start_with_movable_clock();
  write("jobs.jsonl", R"({"command": ["true"], "submit": "1h"})");
  ok("rota submit --file jobs.jsonl");
  set_clock_ahead(day_s);
  ok("rota submit --wait -- true");
  EXPECT_EQ(task("1")["state"], "pending");
  EXPECT_NEAR(ahead_of_now("2", "submit"), day_s, test_length_s);
}

TEST_P(WallClockSteps, ARestartAfterAStepKeepsTheRunTimeAndTheRecentOverhead) {
  start_with_movable_clock();
  ok("rota submit --wait -- true && rota submit -- ./gate g");
  await_file("g");
  set_clock_ahead(day_s);
  ok("rota stop --keep-running");
  start_with_movable_clock();
  EXPECT_EQ(lines("overhead --since 1h").at(0).at("tasks"), 1);

  ok("rota stop --keep-running");
  set_clock_ahead(2 * day_s);
  start_with_movable_clock();
  open_gate("g");
  ok("rota wait 2");
  const auto ended = task("2");
  EXPECT_THAT(ended.at("end").get<double>() - ended.at("start").get<double>(),
              AllOf(testing::Gt(0), Le(test_length_s)));
}

TEST_P(WallClockSteps, JobsKeepTheirOrderThroughAStepBackAndARestart) {
  start_with_movable_clock();
  ok("rota submit --hold -- sh -c 'echo first >>order'");
  set_clock_ahead(-day_s);
  ok("rota submit --hold -- sh -c 'echo second >>order'");
  EXPECT_NEAR(ahead_of_now("2", "submit"), -day_s, test_length_s);
  ok("rota stop");
  start_with_movable_clock();
  ok("rota submit --hold -- sh -c 'echo third >>order' && rota release 1 2 3 && rota wait");
  EXPECT_EQ(read("order"), "first\nsecond\nthird\n");
}

}  // namespace
}  // namespace rota::test
