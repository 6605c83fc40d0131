#include "config/sweep/sweep_files.hpp"

#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

std::vector<std::string> cells_of(const Table& table) {
  return table.cells.texts(0, table.cells.size());
}

using namespace std::string_literals;

TEST(Lines, LoseOnlyAByteOrderMarkAFinalCarriageReturnAndEmptyLines) {
  EXPECT_THAT(cells_of(config::read_lines({"f", "\xef\xbb\xbf a \r\n\n\r\n\"b\"\n\xff"}, false)),
              ElementsAre(" a ", "\"b\"", "\xff"));
  EXPECT_THAT(cells_of(config::read_lines({"f", "a\r\n\0\0b\0"s}, true)),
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
    EXPECT_THAT(cells_of(table), ElementsAre("1", "x y")) << text;
  }
  EXPECT_THAT(cells_of(config::read_rows({"f", "a\n\" x,\"\"y\"\"\n\"\n\"\"\n"})),
              ElementsAre(" x,\"y\"\n", ""));
}

TEST(Rows, AHeaderIsNotTakenForATitle) {
  EXPECT_THAT(config::read_rows({"f", ",a\n0,x\n1,y\n"}).columns, ElementsAre("", "a"));
  EXPECT_THAT(config::read_rows({"f", "a\nx\ny\n"}).columns, ElementsAre("a"));
  EXPECT_THAT(config::read_rows({"f", "a,b\nx,\ny,2\nz,3\n"}).columns, ElementsAre("a", "b"));
  EXPECT_THAT(cells_of(config::read_rows({"f", "a;b\n1,5;2,5\n"})), ElementsAre("1,5", "2,5"));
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

}  // namespace
}  // namespace rota::test
