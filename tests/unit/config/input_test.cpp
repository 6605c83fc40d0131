#include "config/job/job_files.hpp"
#include "config/sweep/sweep_files.hpp"
#include "config/units.hpp"
#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

TEST(Units, ReadsDurations) {
  const std::map<std::string, Duration> cases{
      {"250ms", 250ms}, {"90s", 90s},        {"1h30m", 90min},         {"1.5 h", 90min},
      {"2d", 48h},      {"01:02:03", 3723s}, {"2-00:00:01", 48h + 1s}, {"0", 0s}};
  for (const auto& [text, length] : cases)
    EXPECT_EQ(config::parse_duration("--time", text), length) << text;
}

TEST(Units, RefusesAmbiguousOnesAndShowsBothSpellings) {
  EXPECT_EQ(refusal([] { config::parse_duration("--time", "30"); }),
            "--time 30 is ambiguous: write 30s or 30m");
  EXPECT_THAT(refusal([] { config::parse_duration("--time", "4:00"); }), HasSubstr("4h or 4m"));
  EXPECT_THAT(refusal([] { config::parse_duration("--time", "4:30"); }),
              HasSubstr("4h30m or 4m30s"));
  EXPECT_EQ(refusal([] { config::parse_size("--mem", "4"); }),
            "--mem 4 is ambiguous: write 4M or 4G");
}

TEST(Units, RefusesWhatIsNoQuantity) {
  for (const char* text :
       {"", "-5s", "5x", "1m1h", "1h30", "1:99:00", "nan", "1e9s", "99999999999d", "1..2s"}) {
    EXPECT_THAT(refusal([&] { config::parse_duration("--time", text); }), HasSubstr("--time"))
        << text;
  }
  for (const char* text : {"", "G", "-1G", "4X", "4GG", "1,5G", "99999999P"}) {
    EXPECT_THAT(refusal([&] { config::parse_size("--mem", text); }), HasSubstr("--mem")) << text;
  }
}

TEST(Units, ReadsSizesInPowersOf1024) {
  EXPECT_EQ(config::parse_size("", "512M"), 512 << 20);
  EXPECT_EQ(config::parse_size("", "1.5 GB"), 1536 << 20);
  EXPECT_EQ(config::parse_size("", "4gib"), std::int64_t{4} << 30);
}

TEST(Units, ReadsArrays) {
  const auto array = config::parse_array("", "20,1-10:3%8");
  EXPECT_EQ(array.indices.text(), "1-10:3,20");
  EXPECT_EQ(array.max_running, 8U);
  EXPECT_EQ(array.indices.index_at(4), 20U);
  EXPECT_EQ(array.indices.position_of(7), 2U);
  EXPECT_EQ(array.indices.position_of(8), std::nullopt);
  for (const char* text :
       {"", "5-1", "1-5,3", "1-", "a", "1-5:0", "1-5%0", "0-2000000000", "1-9999999999"}) {
    EXPECT_THAT(refusal([&] { config::parse_array("--array", text); }), HasSubstr("--array"))
        << text;
  }
}

TEST(Lines, LoseOnlyAMarkAClosingReturnAndEmptyLines) {
  EXPECT_THAT(config::read_lines({"f", "\xef\xbb\xbf a \r\n\n\r\n\"b\"\n\xff"}, false).cells,
              ElementsAre(" a ", "\"b\"", "\xff"));
  EXPECT_THAT(config::read_lines({"f", "a\r\n\0\0b\0"s}, true).cells,
              ElementsAre("a\r\n", "", "b"));
  EXPECT_EQ(refusal([] {
              config::read_lines({"f", "a\nb\0"s}, false);
            }),
            "f:2: a NUL byte (add -0 if NULs separate the items)");
}

TEST(Rows, AreTheSameHoweverTheyWereSaved) {
  const auto utf16 = [](std::string_view text) {
    std::string bytes = "\xff\xfe";
    for (const char letter : text) bytes += {letter, '\0'};
    return bytes;
  };
  for (const auto& text : {"a,b\n1,x y\n"s,
                           "\xef\xbb\xbf"
                           "a;b\r\n\r\n1;x y"s,
                           "\"a\"\t\"b\"\r1\t\"x y\"\r\t\r"s, " a , b \n 1 , x y \n,\n"s,
                           utf16("a,b\n1,x y\n"), "Runs of May\n\na;b\n1;x y"s,
                           "\"Runs, May\",\n,\nDraft,\na,b\n1,x y"s, "sep=;\na;b\n1;x y"s}) {
    const auto table = config::read_rows({"f", text});
    EXPECT_THAT(table.columns, ElementsAre("a", "b")) << text;
    EXPECT_THAT(table.cells, ElementsAre("1", "x y")) << text;
  }
  EXPECT_THAT(config::read_rows({"f", "a\n\" x,\"\"y\"\"\n\"\n\"\"\n"}).cells,
              ElementsAre(" x,\"y\"\n", ""));
}

TEST(Rows, AHeaderIsNotTakenForATitle) {
  EXPECT_THAT(config::read_rows({"f", ",a\n0,x\n1,y\n"}).columns, ElementsAre("", "a"));
  EXPECT_THAT(config::read_rows({"f", "a\nx\ny\n"}).columns, ElementsAre("a"));
  EXPECT_THAT(config::read_rows({"f", "a,b\nx,\ny,2\nz,3\n"}).columns, ElementsAre("a", "b"));
  EXPECT_THAT(config::read_rows({"f", "a;b\n1,5;2,5\n"}).cells, ElementsAre("1,5", "2,5"));
}

TEST(Rows, AMistakeNamesItsLine) {
  EXPECT_EQ(refusal([] {
              config::read_rows({"f", "a,b\n\"1\n\",2\n3\n"});
            }),
            "f:4: 1 field, but the header has 2 (is a comma missing?)");
  EXPECT_EQ(refusal([] {
              config::read_rows({"f", "a,b\n1,\"2\n"});
            }),
            "f:2: a quote is never closed");
  EXPECT_EQ(refusal([] { config::read_rows({"f", "a,a\n"}); }), "f:1: two columns are named 'a'");
}

std::vector<NewJob> jobs_in(const std::string& text, config::Warnings* warnings = nullptr) {
  config::Options defaults;
  defaults.add("priority", "3");
  config::Warnings ignored;
  return config::read_job_file({"f", text}, defaults, {"/here", 022, share(Words{})},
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
