#include "config/units.hpp"

#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

using namespace std::chrono_literals;

TEST(Units, ReadsDurations) {
  const std::map<std::string, Duration> cases{
      {"250ms", 250ms}, {"90s", 90s},        {"1h30m", 90min},         {"1.5 h", 90min},
      {"2d", 48h},      {"01:02:03", 3723s}, {"2-00:00:01", 48h + 1s}, {"0", 0s}};
  for (const auto& [text, length] : cases)
    EXPECT_EQ(config::parse_duration("--time", text), length) << text;
}

TEST(Units, RefusesAnAmbiguousQuantityAndShowsBothSpellings) {
  EXPECT_EQ(refusal([] { config::parse_duration("--time", "30"); }),
            "--time 30 is ambiguous: write 30s or 30m");
  EXPECT_THAT(refusal([] { config::parse_duration("--time", "4:00"); }), HasSubstr("4h or 4m"));
  EXPECT_THAT(refusal([] { config::parse_duration("--time", "4:30"); }),
              HasSubstr("4h30m or 4m30s"));
  EXPECT_EQ(refusal([] { config::parse_size("--mem", "4"); }),
            "--mem 4 is ambiguous: write 4M or 4G");
}

TEST(Units, RefusesTextThatIsNotAQuantity) {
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

}  // namespace
}  // namespace rota::test
