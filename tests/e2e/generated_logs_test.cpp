// Replays generated SWF logs with `rota sim`, and compares every start with that of a reference
// scheduler. Unlike traces_test.cpp, this needs nothing from outside the project.
#include <fmt/core.h>

#include <sstream>

#include "tests/e2e/fixture.hpp"
#include "tests/support/dice.hpp"
#include "tests/support/reference_scheduler.hpp"

namespace rota::test {
namespace {

using Starts = std::vector<std::int64_t>;

struct GeneratedLog {
  std::int64_t processors = 0;
  std::vector<reference::Job> jobs;
};

/// Generates more work than the machine can keep up with. Times are multiples of 5 s, so that many
/// submissions and ends fall in one instant.
GeneratedLog generate_log(unsigned seed) {
  constexpr std::int64_t tick = 5;
  Dice dice{seed};
  GeneratedLog log{.processors = dice.among({8, 32, 100})};
  for (std::int64_t submit = 0; log.jobs.size() < 200; submit += tick * dice.among({0, 0, 1, 4})) {
    const bool is_wide = dice.one_in(6);
    const auto processors = is_wide ? dice.from(log.processors / 2 + 1, log.processors)
                                    : dice.from(1, log.processors / 4);
    const auto ticks = dice.from(1, 12);
    // Most jobs end well before their limit. Some reach it exactly, and some are stopped by it.
    const auto limit_ticks = dice.among({ticks, ticks + 1, 2 * ticks, 5 * ticks, (ticks + 1) / 2});
    log.jobs.push_back({.submit = submit,
                        .processors = processors,
                        .limit = tick * limit_ticks,
                        .runtime = tick * ticks});
  }
  return log;
}

std::string swf_of(const GeneratedLog& log) {
  auto text = fmt::format("; MaxProcs: {}\n", log.processors);
  for (int number = 1; const auto& job : log.jobs) {
    text += fmt::format("{0} {1} -1 {2} {3} -1 -1 {3} {4} -1 1 -1 -1 -1 -1 -1 -1 -1\n", number++,
                        job.submit, job.runtime, job.processors, job.limit);
  }
  return text;
}

/// Counts the jobs that start before some job which is ahead of them.
std::size_t count_backfilled(const Starts& starts) {
  std::size_t count = 0;
  std::int64_t latest = 0;
  for (const auto start : starts) {
    if (start < latest) ++count;
    latest = std::max(latest, start);
  }
  return count;
}

class GeneratedLogs : public Program, public testing::WithParamInterface<unsigned> {
 protected:
  /// Replays `log.swf`, and returns the start of each job in the order of the log.
  Starts replay(const std::string& preset) const {
    ok("rota sim log.swf --schedule out.csv --set queue-depth=all --preset " + preset);
    std::istringstream column{ok("tail -n +2 out.csv | cut -d, -f3")};
    Starts starts;
    for (std::string start; std::getline(column, start);) starts.push_back(std::stoll(start));
    return starts;
  }
};
INSTANTIATE_TEST_SUITE_P(Seeds, GeneratedLogs, testing::Range(1U, 9U));

TEST_P(GeneratedLogs, EveryJobStartsWhenTheReferenceSays) {
  using reference::all;
  const auto log = generate_log(GetParam());
  write("log.swf", swf_of(log));
  const auto fcfs = replay("fcfs");
  const auto easy = replay("easy");
  const auto conservative = replay("conservative");
  EXPECT_EQ(fcfs, reference::starts_in_order(log.jobs, log.processors));
  EXPECT_EQ(easy, reference::starts_with_backfill(log.jobs, log.processors, all, 1));
  EXPECT_EQ(conservative, reference::starts_with_backfill(log.jobs, log.processors, all, all));

  // A log on which the policies agreed, or on which nothing was backfilled, would prove little.
  EXPECT_NE(fcfs, easy);
  EXPECT_NE(fcfs, conservative);
  EXPECT_NE(easy, conservative);
  EXPECT_EQ(count_backfilled(fcfs), 0U);
  EXPECT_GT(count_backfilled(easy), log.jobs.size() / 4);
  EXPECT_GT(count_backfilled(conservative), log.jobs.size() / 4);
}

// These are the five jobs of docs/reference/scheduling.md, whose starts are easy to work out on
// paper.
TEST(ReferenceScheduler, GivesTheStartsOfTheExampleInTheManual) {
  using reference::all;
  const auto job = [](std::int64_t processors, std::int64_t length) {
    return reference::Job{.processors = processors, .limit = length, .runtime = length};
  };
  const std::vector jobs{job(2, 30), job(3, 10), job(4, 10), job(1, 100), job(1, 5)};
  EXPECT_THAT(reference::starts_in_order(jobs, 4), ElementsAre(0, 30, 40, 50, 50));
  EXPECT_THAT(reference::starts_with_backfill(jobs, 4, all, 1), ElementsAre(0, 30, 100, 0, 0));
  EXPECT_THAT(reference::starts_with_backfill(jobs, 4, all, all), ElementsAre(0, 30, 40, 50, 0));
}

}  // namespace
}  // namespace rota::test
