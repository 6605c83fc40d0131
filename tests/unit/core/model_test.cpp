#include <algorithm>
#include <random>
#include <set>

#include "core/model/cell_list.hpp"
#include "core/model/free_resources.hpp"
#include "core/model/placeholders.hpp"
#include "core/model/task_set.hpp"
#include "core/model/text.hpp"
#include "core/policy/profile.hpp"
#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

using namespace std::chrono_literals;

std::set<Position> members(const TaskSet& tasks) {
  std::set<Position> result;
  tasks.for_each([&](Position position) { result.insert(position); });
  return result;
}

TEST(TaskSet, AgreesWithAPlainSet) {
  std::minstd_rand random{1};
  TaskSet tasks;
  std::set<Position> plain;
  for (int step = 0; step < 5000; ++step) {
    const auto begin = static_cast<Position>(random() % 60);
    const TaskSet range{begin, begin + static_cast<Position>(random() % 8)};
    std::set<Position> common;
    std::ranges::set_intersection(plain, members(range), std::inserter(common, common.end()));
    ASSERT_EQ(members(tasks & range), common);
    const bool adds = random() % 2 == 0;
    tasks = adds ? tasks + range : tasks - range;
    range.for_each([&](Position position) {
      if (adds) {
        plain.insert(position);
      } else {
        plain.erase(position);
      }
    });
    ASSERT_EQ(members(tasks), plain);
    ASSERT_EQ(tasks.size(), plain.size());
    ASSERT_EQ(tasks.contains(begin + 3), plain.contains(begin + 3));
    const auto starts =
        std::ranges::count_if(plain, [&](Position one) { return !plain.contains(one - 1); });
    ASSERT_EQ(std::ssize(tasks.ranges()), starts);
  }
}

TEST(TaskSet, ScatteredSetsAgreeWithPlainSetsAndSurvivePacking) {
  std::minstd_rand random{1};
  const auto scattered = [&] {
    TaskSet tasks;
    const auto span = 1 + random() % 400;
    const auto first = random() % 50;
    for (auto count = random() % 200; count > 0; --count)
      tasks.insert(static_cast<Position>(first + random() % span));
    return tasks;
  };
  for (int round = 0; round < 1000; ++round) {
    auto one = scattered();
    one -= one.first(static_cast<std::uint32_t>(random() % 9));
    const auto other = scattered();
    std::array<std::set<Position>, 3> expected;
    const auto into = [&](std::size_t nth) {
      return std::inserter(expected.at(nth), expected.at(nth).end());
    };
    std::ranges::set_union(members(one), members(other), into(0));
    std::ranges::set_difference(members(one), members(other), into(1));
    std::ranges::set_intersection(members(one), members(other), into(2));
    const std::array results{one + other, one - other, one & other};
    for (std::size_t nth = 0; nth < results.size(); ++nth) {
      ASSERT_EQ(members(results.at(nth)), expected.at(nth)) << round;
      ASSERT_EQ(results.at(nth).size(), expected.at(nth).size()) << round;
      ASSERT_EQ(TaskSet::unpack(results.at(nth).pack()), results.at(nth)) << round;
    }
  }
}

TEST(TaskSet, EveryOtherTaskIsPackedAsOneBitEach) {
  TaskSet tasks;
  for (Position position = 0; position < 80'000; position += 2) tasks.insert(position);
  EXPECT_THAT(tasks.pack().ranges, IsEmpty());
  EXPECT_EQ(tasks.pack().bits.size(), 10'000U);
  EXPECT_EQ(TaskSet::unpack({.ranges = {{5, 9}, {1, 2}}}), std::nullopt);
}

TEST(CellList, FindsEachCellWhateverItsLength) {
  CellList cells;
  const auto cell = [](std::size_t nth) {
    return std::string(nth % 7, static_cast<char>('a' + nth % 26));
  };
  for (std::size_t nth = 0; nth < 200; ++nth) cells.push_back(cell(nth));
  for (std::size_t nth = 0; nth < 200; ++nth) ASSERT_EQ(cells[nth], cell(nth));
  EXPECT_THAT(cells.texts(63, 2), ElementsAre(cell(63), cell(64)));
}

TEST(Devices, PacksFractionsAndKeepsOthersWhole) {
  Devices devices{3};
  devices.take({1}, 500, 1);
  EXPECT_EQ(devices.pick(250), DeviceIds{1});
  EXPECT_EQ(devices.pick(2000), (DeviceIds{0, 2}));
  EXPECT_EQ(devices.pick(3000), std::nullopt);
  EXPECT_FALSE(devices.can_take({1}, 1000));
  EXPECT_FALSE(devices.can_take({0, 0}, 2000));
  EXPECT_FALSE(devices.can_take({3}, 100));
}

TEST(Profile, FindsTheFirstGapThatIsLongEnough) {
  const auto at = [](int seconds) { return TimePoint{1s * seconds}; };
  policy::Profile profile{{4, 8}};
  profile.book(at(0), at(10), {{0, 3}}, 1);
  profile.book(at(15), at(30), {{1, 8}}, 1);
  EXPECT_EQ(profile.earliest(at(0), 5s, {{0, 2}, {1, 1}}), at(10));
  EXPECT_EQ(profile.earliest(at(0), 6s, {{0, 2}, {1, 1}}), at(30));
  EXPECT_EQ(profile.earliest(at(0), endless, {{0, 1}}), at(0));
  profile.book(at(40), never, {{0, 4}}, 1);
  EXPECT_EQ(profile.earliest(at(0), 11s, {{0, 2}, {1, 1}}), never);
  profile.book(at(15), at(30), {{1, 8}}, -1);
  EXPECT_EQ(profile.earliest(at(0), 11s, {{0, 2}, {1, 1}}), at(10));
}

std::string with_item(const std::string& item, const std::string& text) {
  const Table row{{}, {item}};
  return expand(text, {{JobId{12}, 7}, &row});
}

TEST(Placeholders, TakePathsApartAsGnuParallelDoes) {
  EXPECT_EQ(with_item("a.b/c.tar.gz", "{} {.} {/} {//} {/.} {index}"),
            "a.b/c.tar.gz a.b/c.tar c.tar.gz a.b c.tar 7");
  EXPECT_EQ(with_item("a.b/c", "{.} {/.}"), "a.b/c c");
  EXPECT_EQ(with_item("c", "{//}"), ".");
  EXPECT_EQ(with_item("/c", "{//}"), "/");
}

TEST(Placeholders, AreReplacedOnceAndOtherBracesStay) {
  EXPECT_EQ(with_item("{index} %j", "{}"), "{index} %j");
  EXPECT_EQ(with_item("x", "{print} {{index}} {{}} {"), "{print} {index} {} {");
  EXPECT_EQ(with_item("x", R"({"a":{"b":"{}"}})"), R"({"a":{"b":"x"}})");
  EXPECT_EQ(expand("{} {index}", {{JobId{1}, {}}}), "{} {index}");
}

TEST(Placeholders, NameColumnsAndPartsOfTheId) {
  const Table row{{"size", "index"}, {"%A", "x"}};
  EXPECT_EQ(expand_path("%j/%A-%a %% %z {size} {index} {col:index}", {{JobId{12}, 7}, &row}),
            "12_7/12-7 % %z %A 7 x");
}

TEST(Text, SpellsOutWhatCouldSteerATerminal) {
  EXPECT_EQ(printable("a\x1b[31m\n\xff\xc2\x9b é日本"), "a\\x1b[31m\\n\\xff\\xc2\\x9b é日本");
}

TEST(Text, WritesQuantitiesShortly) {
  EXPECT_EQ(duration_text(90min), "1h30m");
  EXPECT_EQ(size_text(1536 << 20), "1.5G");
  EXPECT_EQ(resources_text({500, 1 << 20, 1000}), "0.5 CPUs, 1 GPU, 1M of memory");
}

TEST(Text, AnOverrideOfItsDirectionIsSpelledOut) {
  EXPECT_EQ(printable(std::string{'a', '\xe2', '\x80', '\xae', 'b'}), R"(a\xe2\x80\xaeb)");
}

}  // namespace
}  // namespace rota::test
