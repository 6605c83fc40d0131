#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

using Ids = std::vector<std::string>;

class Why : public Instance {
 protected:
  std::string submit(const std::string& options) const {
    return ok("rota submit --grace 0 " + options + " -- sleep 1000");
  }
  std::string run_one(const std::string& options) const {
    auto id = submit(options);
    await_state(id, "running");
    return id;
  }
  Json why(const std::string& id) const { return lines("why " + id).at(0); }
  std::string message(const std::string& id) const { return why(id)["message"]; }
  /// Returns the job's expected start, in seconds from the start of job 1.
  double expected_start(const std::string& id) const {
    return why(id)["expected_start"].get<double>() - task("1")["start"].get<double>();
  }
};
INSTANTIATE_TEST_SUITE_P(Layouts, Why,
                         testing::Values(Layout::one_process, Layout::split, Layout::tcp));

TEST_P(Why, NamesTheShortResourceTheJobsInTheWayAndTheStart) {
  start_one("--cpus 4 --mem 8G");
  run_one("--mem 6G --time 1h");
  run_one("--time 30m");
  const auto head = submit("--cpus 2 --mem 4G --time 1h");
  const auto behind = submit("--cpus 4 --array 1-3 --time 1h");

  EXPECT_EQ(why(head)["reason"], "resources");
  EXPECT_EQ(why(head)["short"], Json{"mem"});
  EXPECT_EQ(why(head)["blocked_by"], Json{"1"});
  EXPECT_EQ(why(head)["start_kind"], "reserved");
  EXPECT_NEAR(expected_start(head), 3600, 30);
  EXPECT_THAT(message(head),
              HasSubstr("it needs 4G of memory, and worker w1 has 2G of memory free"));

  EXPECT_EQ(why(behind)["blocked_by"], Json(Ids{"2", "1"}));
  EXPECT_EQ(why(behind)["start_kind"], "estimated");
  EXPECT_NEAR(expected_start(behind + "_3") - expected_start(behind), 2 * 3600, 1);
  const auto small = run_one("--time 10m");
  EXPECT_EQ(why(small)["reason"], nullptr);
  EXPECT_THAT(message(small), HasSubstr("running"));

  EXPECT_THAT(ok("rota jobs"), HasSubstr("resources (cpus, mem), reserved for "));
  EXPECT_THAT(column("reason", behind), ElementsAre("resources", "resources", "resources"));
  EXPECT_THAT(ok("rota why " + head), HasSubstr("reserved for "));
  EXPECT_THAT(ok("rota show " + behind), HasSubstr("estimated at "));
  EXPECT_THAT(ok("rota show 1"), HasSubstr(" in order "));
  EXPECT_THAT(ok("rota show " + small), HasSubstr(" by backfill "));
  EXPECT_EQ(lines("why").size(), 2U);
}

TEST_P(Why, SaysWhenAMissingTimeLimitPreventsBackfill) {
  start_one("--cpus 4");
  run_one("--cpus 3 --time 1h");
  const auto head = submit("--cpus 4 --time 1h");
  const auto too_long = submit("--time 2h");
  const auto endless = submit("");
  EXPECT_EQ(why(too_long)["reason"], "reservation");
  EXPECT_EQ(why(too_long)["blocked_by"], Json{head});
  EXPECT_THAT(message(too_long), Not(HasSubstr("time limit")));
  EXPECT_EQ(why(endless)["reason"], "reservation");
  EXPECT_THAT(message(endless), HasSubstr("it has no time limit, so it cannot be backfilled"));

  ok("rota cancel " + too_long + " && rota update 1 --time none");
  await("the reservation to go", [&] { return why(head)["expected_start"].is_null(); });
  EXPECT_THAT(message(head), HasSubstr("job 1 has no time limit"));
  EXPECT_EQ(why(endless)["blocked_by"], Json{head});
  ok("rota update --time 1m " + endless);
  await_state(endless, "running");
}

TEST_P(Why, FollowsThePolicyAndItsDepth) {
  start_one("--cpus 4", "--preset fcfs");
  run_one("--cpus 3 --time 1h");
  const auto head = submit("--cpus 4 --time 1h");
  const auto small = submit("--time 1m");
  EXPECT_EQ(why(head)["start_kind"], "estimated");
  EXPECT_EQ(why(small)["reason"], "order");
  EXPECT_EQ(why(small)["blocked_by"], Json{head});
  EXPECT_NEAR(expected_start(small), 2 * 3600, 30);
  ok("rota preset use fcfs-relaxed");
  EXPECT_EQ(why(small)["reason"], "order");
  ok("rota preset use easy --set queue-depth=1");
  EXPECT_EQ(why(small)["reason"], "queue-depth");
  EXPECT_EQ(why(head)["start_kind"], "reserved");
  ok("rota preset use easy --set batch-window=1h");
  await_state(small, "running");
  ok("rota cancel " + small + " " + head);
  await_state(small, "cancelled");
  EXPECT_EQ(why(submit("--time 1m"))["reason"], "batch-window");
}

TEST_P(Why, CoversJobsThatAreNotInTheWalk) {
  start_one("--cpus 2 --gpus 0");
  const auto held = submit("--hold --array 1-2");
  EXPECT_EQ(why(held)["reason"], "held");
  const auto each = submit("--array 1-2 --after-each " + held);
  EXPECT_EQ(why(each + "_2")["reason"], "dependency");
  EXPECT_EQ(why(each + "_2")["blocked_by"], Json{held + "_2"});
  const auto gpu = submit("--gpus 1");
  EXPECT_EQ(why(gpu)["reason"], "no-worker-fits");
  EXPECT_EQ(why(gpu)["short"], Json{"gpus"});

  const auto limited = submit("--array 1-3%1");
  await_state(limited + "_1", "running");
  EXPECT_EQ(why(limited)["reason"], "max-running");
  EXPECT_EQ(why(limited)["blocked_by"], Json{limited + "_1"});
  const auto later = ok(R"(echo '{"submit": "1h", "runtime": "1s"}' | rota submit --file -)");
  EXPECT_EQ(why(later)["reason"], "submit-time");

  ok("rota drain w1");
  EXPECT_THAT(message(submit("")), HasSubstr("drained"));
  ok("rota cancel " + gpu);
  EXPECT_THAT(message(gpu), HasSubstr("it has ended as cancelled"));
  EXPECT_THAT(fails(2, "rota why 99"), HasSubstr("there is no job 99"));
}

}  // namespace
}  // namespace rota::test
