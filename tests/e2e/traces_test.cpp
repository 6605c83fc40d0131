// Replays real workload logs, and compares every start with a reference schedule. The logs are not
// part of the project, so this skips without them. generated_logs_test.cpp needs no such log.
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

struct Case {
  std::string log;
  std::string name;
  std::string options = "--set queue-depth=all --preset " + name;
};

std::ostream& operator<<(std::ostream& stream, const Case& one) {
  return stream << one.log << "." << one.name;
}

const std::string folder = ROTA_SOURCE_DIR "/../shared/traces";

class Traces : public Program, public testing::WithParamInterface<Case> {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(folder))
      GTEST_SKIP() << "there are no workload logs in " << folder;
  }
};

TEST_P(Traces, EveryJobStartsWhenTheReferenceSays) {
  const auto& [log, name, options] = GetParam();
  if (is_sanitized && log == "RICC")
    GTEST_SKIP() << "unoptimised, it takes over a quarter of an hour";
  ok("rota sim '" + folder + "/" + log + ".swf.gz' --schedule out.csv " + options);
  ok("gzip -dc '" + folder + "/expected/" + log + "." + name + ".csv.gz' | tr -d '\\r' >expected");
  EXPECT_GT(std::stoi(ok("wc -l <expected")), 3000);
  EXPECT_EQ(ok("{ diff <(cut -d, -f1,3 out.csv | sort) <(sort expected) || true; } | sed -n 1,5p"),
            "");
}

TEST_F(Traces, GiveThePublishedSlowdowns) {
  const auto rows = lines("sim '" + folder +
                          "/KTH-SP2.swf.gz' --preset fcfs,easy,conservative --set queue-depth=all");
  ASSERT_EQ(rows.size(), 3U);
  EXPECT_EQ(rows[0]["jobs"], 28481);
  EXPECT_NEAR(rows[0]["mean_bounded_slowdown"].get<double>(), 6814.97, 0.005);
  EXPECT_NEAR(rows[1]["mean_bounded_slowdown"].get<double>(), 92.69, 0.005);
  EXPECT_NEAR(rows[2]["mean_bounded_slowdown"].get<double>(), 88.97, 0.005);
}

TEST_F(Traces, AdaptiveMeetsItsTargets) {
  for (const auto& [log, slowdown] : std::map<std::string, double>{
           {"KTH-SP2", 40}, {"RICC", 80}, {"lublin-256", 260}, {"HPC2N-excerpt", 12.5}}) {
    if (is_sanitized && log == "RICC") continue;
    const auto rows = lines("sim --preset easy,adaptive --set easy:queue-depth=all '" +
                            (Path{folder} / log).string() + ".swf.gz'");
    const auto against_easy = [&](const char* field) {
      return rows.at(1)[field].get<double>() / rows.at(0)[field].get<double>();
    };
    EXPECT_LE(rows.at(1)["mean_bounded_slowdown"], slowdown) << log;
    EXPECT_LE(against_easy("max_wait_s"), 1.5) << log;
    EXPECT_LE(against_easy("mean_wait_s"), 0.9) << log;
  }
}

// With a fixed `max-wait` of three days, the longest wait is over four times that of EASY here.
TEST_F(Traces, AdaptiveIsLessPatientWhereWaitsAreShort) {
  const auto rows =
      lines("sim '" + folder + "/NASA-iPSC.swf.gz' --preset easy,adaptive --load 1.4");
  EXPECT_LE(rows.at(1)["max_wait_s"], 1.5 * rows.at(0)["max_wait_s"].get<double>());
}

TEST_F(Traces, TheRecommendationBeatsEasyOnThePartThatItDidNotUse) {
  if (is_sanitized) GTEST_SKIP() << "it replays every preset";
  const auto log = "'" + folder + "/KTH-SP2.swf.gz'";
  const auto advice = lines("preset recommend " + log).at(0);
  ok("gzip -dc " + log + " | awk '/^;/ || $2 >= " + advice["later_from_s"].dump() + "' >later.swf");
  const auto rows = lines("sim later.swf --preset easy," + advice["preset"].get<std::string>());
  const auto gain = 1 - rows.at(1)["mean_bounded_slowdown"].get<double>() /
                            rows.at(0)["mean_bounded_slowdown"].get<double>();
  EXPECT_GT(gain, 0.3);
  EXPECT_NEAR(advice["gain"], gain, 0.02);
}

std::vector<Case> all_cases() {
  std::vector<Case> cases{{"RICC", "easy"}};
  for (const auto& [queue, reservations] :
       {std::pair<std::string, std::string>{"16", "1"}, {"8", "64"}, {"all", "4"}}) {
    std::string name = "queue-";
    std::string options = "--preset conservative --set queue-depth=";
    cases.push_back(
        {"KTH-SP2", name.append(queue).append("-reservation-").append(reservations),
         options.append(queue).append(" --set reservation-depth=").append(reservations)});
  }
  for (const char* log : {"KTH-SP2", "HPC2N-excerpt", "NASA-iPSC", "lublin-256"}) {
    for (const char* preset : {"fcfs", "easy", "conservative"}) cases.push_back({log, preset});
  }
  return cases;
}

INSTANTIATE_TEST_SUITE_P(Logs, Traces, testing::ValuesIn(all_cases()));

}  // namespace
}  // namespace rota::test
