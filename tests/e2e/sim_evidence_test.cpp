// These tests cover the options of `rota sim` that compare presets, and `rota preset recommend`.
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

const std::string example = "'" ROTA_SOURCE_DIR "/docs/examples/workload.jsonl' --procs 64 ";

class Evidence : public Program {};

TEST_F(Evidence, ASweepGivesWhatEachValueGivesAlone) {
  const auto rows = lines(
      "sim " + example + "--preset hybrid --sweep reservation-depth=1,4 --sweep queue-depth=8,all");
  ASSERT_EQ(rows.size(), 4U);
  for (const auto& row : rows) {
    const auto& values = row["parameters"];
    const auto alone = lines("sim " + example + "--preset hybrid --set reservation-depth=" +
                             values["reservation-depth"].dump() +
                             " --set queue-depth=" + values["queue-depth"].dump());
    EXPECT_EQ(row["mean_wait_s"], alone.at(0)["mean_wait_s"]);
  }
  EXPECT_NE(rows[0]["mean_wait_s"], rows[3]["mean_wait_s"]);
  EXPECT_EQ(lines("sim " + example + "--preset all").size(), lines("preset list").size());
}

TEST_F(Evidence, LoadBringsArrivalsCloserAndByBreaksTheFiguresDown) {
  write("jobs", R"({"group": "ann", "runtime": "10s"}
{"group": "bob", "runtime": "10s", "submit": "12s", "cpus": 2})");
  const auto by_group = lines("sim jobs --procs 2 --load 3 --by group");
  ASSERT_EQ(by_group.size(), 3U);
  EXPECT_EQ((Json{by_group[0]["group"], by_group[0]["mean_wait_s"]}), (Json{nullptr, 3}));
  EXPECT_EQ((Json{by_group[2]["group"], by_group[2]["mean_wait_s"], by_group[2]["cpu_s"]}),
            (Json{"bob", 6, 20}));
  EXPECT_EQ(lines("sim jobs --procs 2 --by size").at(2)["size"], "2 CPUs");
  for (const std::string option : {"--load 0", "--load x", "--by width", "--sweep queue-depth",
                                   "--sweep queue-depth=1 --sweep queue-depth=2"})
    EXPECT_THAT(fails(2, "rota sim jobs --procs 2 " + option),
                HasSubstr(option.substr(0, option.find(' '))));
}

TEST_F(Evidence, TimedPassesPutStartsOffByTheTimeThatThePluginTakes) {
  write("presets.toml", "[presets.slow]\nplugin = '" TEST_BUILD_DIR "/ponderous.so'\n");
  write("jobs", R"({"runtime": "1s"})");
  const std::string command = "sim jobs --procs 1 --config presets.toml --preset slow";
  EXPECT_EQ(lines(command).at(0)["mean_wait_s"], 0);
  EXPECT_GE(lines(command + " --timed-passes").at(0)["mean_wait_s"], 0.02);
}

TEST_F(Evidence, TheCommandThatIsRecommendedWorks) {
  // In each round, ten short jobs arrive just behind a long one.
  ok(R"(for n in $(seq 0 19); do
    echo '{"category": "long", "array": "1-2", "runtime": "100s", "submit": "'$((n * 300))'s"}'
    echo '{"category": "short", "array": "1-10", "runtime": "1s", "submit": "'$((n * 300 + 1))'s"}'
  done >jobs)");
  const auto advice = lines("preset recommend jobs --procs 1 --goal wait").at(0);
  EXPECT_EQ(advice["preset"], "adaptive");
  EXPECT_EQ(advice["within_noise"], false);
  ok("rota start --no-worker && " + advice["command"].get<std::string>());
  EXPECT_EQ(status()["preset"], "adaptive");
}

TEST_F(Evidence, NoSwitchIsRecommendedWithinTheNoiseOrOnAShortHistory) {
  EXPECT_THAT(ok("rota preset recommend " + example), HasSubstr("within the noise"));
  EXPECT_THAT(fails(2, "rota preset recommend --goal speed " + example),
              HasSubstr("unknown goal 'speed'"));
  EXPECT_THAT(
      run("rota preset recommend '" ROTA_SOURCE_DIR "/docs/examples/workload.jsonl' --procs 2").err,
      HasSubstr("153 jobs that never started"));
  ok("rota start --cpus 1 && rota submit --wait -- true");
  EXPECT_THAT(fails(2, "rota preset recommend"), HasSubstr("too short"));
}

}  // namespace
}  // namespace rota::test
