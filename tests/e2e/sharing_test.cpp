// These tests cover groups, `rota usage`, and what the presets `fair` and `adaptive` remember.
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

class Sharing : public Instance {
 protected:
  /// Queues a task of each group at once, on one CPU, and returns the order in which they have run.
  std::string order_of(const std::string& first, const std::string& second) const {
    std::string jobs;
    for (const auto& group : {first, second})
      jobs +=
          Json{{"group", group}, {"command", {"sh", "-c", "echo $ROTA_JOB_GROUP >>order"}}}.dump() +
          "\n";
    write("jobs", jobs);
    return ok("rm -f order; rota submit --wait --file jobs >/dev/null; paste -sd' ' order");
  }
  std::map<std::string, Json> usage(const std::string& options = "") const {
    std::map<std::string, Json> rows;
    for (const auto& row : lines("usage " + options)) rows[row.at("group")] = row;
    return rows;
  }
};
INSTANTIATE_TEST_SUITE_P(Layouts, Sharing,
                         testing::Values(Layout::one_process, Layout::split, Layout::tcp));

TEST_P(Sharing, UseOutlastsACrashASwitchAndAPurge) {
  start_one("--cpus 1", "--preset fair");
  ok("rota submit --wait --group ann -- sleep 0.5");
  await("the use to be stored",
        [&] { return read("instance/fair.state").find("ann") != std::string::npos; });
  kill_scheduler();
  restart();
  EXPECT_EQ(order_of("ann", "bob"), "bob ann");
  ok("rota preset use easy");
  EXPECT_EQ(order_of("ann", "cy"), "ann cy");
  ok("rota preset use fair && rota purge 1");
  EXPECT_EQ(order_of("ann", "di"), "di ann");
  EXPECT_EQ(usage()["ann"]["tasks"], 4);
  EXPECT_GE(usage()["ann"]["cpu_s"], 0.5);
}

TEST_P(Sharing, UsageCountsWhatWasGrantedAndNamesStayText) {
  start_one("--cpus 4 --resource x=1");
  const std::string name = "<b>\"x\"\\";
  ok("rota submit --wait --cpus 3 --group '" + name +
     "' -- sleep 0.2 && rota submit --wait -- true");
  const auto ran = task("1");
  for (const char* options : {"", "--since 1h"}) {
    auto rows = usage(options);
    EXPECT_NEAR(rows[name]["cpu_s"], 3 * (ran["end"].get<double>() - ran["start"].get<double>()),
                0.001);
    EXPECT_NEAR(rows[name]["share"].get<double>() + rows[ok("id -un")]["share"].get<double>(), 1,
                1e-9);
  }
  EXPECT_THAT(ok("rota metrics"),
              HasSubstr(R"(rota_group_started_tasks_total{path="/",group="<b>\"x\"\\"} 1)"));
  EXPECT_THAT(ok("rota report page.html; cat page.html"), Not(HasSubstr("<b>\"x")));
  EXPECT_THAT(fails(2, "rota submit --group '' -- true"), HasSubstr("--group"));
}

TEST_P(Sharing, AdaptiveExpectsWhatItHasSeenAlsoAfterARestart) {
  start_one("--cpus 1", "--preset adaptive");
  ok("rota submit --hold --category nap -- sleep 0.3");
  EXPECT_EQ(task("1")["expected_runtime_s"], nullptr);
  ok("rota release 1 && rota wait 1 && rota stop --keep-running");
  restart();
  ok("rota submit --hold --category nap -- true");
  const auto ran = task("1");
  EXPECT_NEAR(task("2")["expected_runtime_s"],
              ran["end"].get<double>() - ran["start"].get<double>(), 0.05);
  EXPECT_THAT(ok("rota show 2"), HasSubstr("Expected run time"));
}

class StoredState : public Program {};

TEST_F(StoredState, IsSetAsideWithAWarningIfItCannotBeUsed) {
  ok("rota start --cpus 1 --preset adaptive && rota submit --wait -- true && rota preset use fair");
  ok("rota submit --wait -- true");
  for (const auto& [damage, cause] : std::map<std::string, std::string>{
           {"truncate -s -3 fair.state", "is damaged"},
           {": >fair.state", "is damaged"},
           {"truncate -s 5M fair.state", "too large"},
           {"cp adaptive.state fair.state", "from another plugin"}}) {
    const auto id = ok("rota submit --hold -- true");
    ok("rota stop && (cd instance && " + damage + " && cp fair.state ../bad) && rota start");
    ok("rota release " + id);
    ok("rota wait " + id);
    EXPECT_EQ(status()["plugin"], "fair");
    EXPECT_THAT(status()["state_warning"], HasSubstr(cause));
    EXPECT_THAT(run("rota status").err, HasSubstr("set aside"));
    ok("cmp bad instance/fair.state-set-aside");
  }
}

TEST_F(StoredState, IsWrittenOnceItCanBe) {
  ok("rota start --cpus 1 && mkdir instance/fair.state.new && rota preset use fair && rota submit "
     "--wait -- true");
  await("the warning", [&] {
    return read("instance/log").find("fair.state cannot be written") != std::string::npos;
  });
  ok("rmdir instance/fair.state.new");
  await("the file", [&] { return has("instance/fair.state"); });
}

TEST_F(StoredState, ABadWeightChangesNothing) {
  ok("rota start --no-worker");
  EXPECT_THAT(fails(2, "rota preset use fair --set weights=ann=0"), HasSubstr("group 'ann'"));
  EXPECT_EQ(status()["preset"], "easy");
  write("rota.toml", "preset = 'fair'\n[weights]\nann = 3\n'b c' = 0.5\n");
  ok("rota preset use fair --config rota.toml");
  EXPECT_THAT(status()["parameters"]["weights"], HasSubstr("b c=0.5"));
}

class Groups : public Program {};

TEST_F(Groups, ComeFromTheAccessFileAndPassToTheJobsThatATaskSubmits) {
  ok("rota start --cpus 2 --listen 127.0.0.1:0; umask 077; rota access create ann --role client "
     "--group bio >ann");
  ok("rota --access ann submit --wait -- rota submit --wait -- true");
  EXPECT_THAT(column("group", "--all"), ElementsAre("bio", "bio"));
}

}  // namespace
}  // namespace rota::test
