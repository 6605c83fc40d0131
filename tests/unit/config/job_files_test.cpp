#include "config/job/job_files.hpp"

#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

/// Reads the text as a job file named `f`, with a default priority of 3.
std::vector<NewJob> jobs_in(const std::string& text, config::Warnings* warnings = nullptr) {
  config::Options defaults;
  defaults.add("priority", "3");
  config::Warnings ignored;
  const config::Submitter submitter{.cwd = "/here", .environment = share(Words{})};
  return config::read_job_file({"f", text}, defaults, submitter,
                               warnings != nullptr ? *warnings : ignored);
}

TEST(JobFiles, KeysAreTheLongOptions) {
  const auto jobs =
      jobs_in(R"({"command": ["/bin/a", 1], "cpus": 0.5, "mem": "4G", "env": ["A=1"], "hold": true}

{"command": ["b"], "priority": -1, "after-ok": ["job:1", "2_3"], "array": "1-19", "name": "x"})");
  ASSERT_EQ(jobs.size(), 2U);
  EXPECT_EQ(jobs[0].name, "a");
  EXPECT_EQ(jobs[0].program.command, join_words({"/bin/a", "1"}));
  const auto& first = *jobs[0].program.options;
  EXPECT_EQ(first.request.each, (Resources{500, std::int64_t{4} << 30}));
  EXPECT_TRUE(first.hold && first.request.pin);
  EXPECT_EQ(first.priority, 3);
  const auto& second = *jobs[1].program.options;
  EXPECT_EQ(second.priority, -1);
  EXPECT_EQ(second.dependencies.at(1).on.text(), "2_3");
  EXPECT_EQ(second.indices.tasks(), 19U);
}

TEST(JobFiles, AMistakeNamesItsLineAndCause) {
  const std::map<std::string, std::string> cases{
      {R"({"command": ["a"], "cpu": 2})", "f:2: unknown key 'cpu': did you mean 'cpus'?"},
      {R"({"command": ["a"], "time": 30})", "f:2: --time 30 is ambiguous"},
      {R"({"command": "a b"})", "f:2: \"command\" must be a list"},
      {R"({"command": []})", "f:2: the command is empty"},
      {R"({"command": ["a\u0000"]})", "f:2: \"command\" holds a NUL"},
      {R"({"cpus": 1})", "f:2: no \"command\""},
      {R"({"cpus": 1, "cpus": 2})", "f:2: the key 'cpus' stands twice"},
      {R"({"command": ["a"], "hold": "yes"})", "f:2: \"hold\" takes true or false"},
      {R"({"command": ["a"],)", "f:2: not valid JSON"},
      {std::string(100'000, '['), "f:2: lists and objects are nested too deeply"}};
  for (const auto& one : cases) {
    EXPECT_THAT(refusal([&] { jobs_in("{\"command\": [\"a\"]}\n" + one.first); }),
                HasSubstr(one.second));
  }
}

TEST(JobFiles, PlaceholdersThatMisleadDrawAWarning) {
  const auto warnings_of = [](const std::string& command) {
    config::Warnings warnings;
    jobs_in(R"({"array": "1-2", "command": )" + command + "}", &warnings);
    return warnings;
  };
  EXPECT_THAT(warnings_of(R"(["echo", "{indx}"])"),
              ElementsAre(HasSubstr("did you mean {index}?")));
  EXPECT_THAT(warnings_of(R"(["bash", "-ec", "echo {}"])"),
              ElementsAre(HasSubstr("\"$ROTA_ITEM\"")));
  EXPECT_THAT(warnings_of(R"(["sh", "-c", "awk '{print}' \"$1\" ${HOME}", "-", "{}", "{{indx}}"])"),
              IsEmpty());
}

}  // namespace
}  // namespace rota::test
