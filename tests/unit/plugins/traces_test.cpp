// Drives the policy machine and the plugin files with real workload logs, and compares every start
// with a reference schedule. The logs are not part of the project, so this skips without them.
#include <algorithm>
#include <set>
#include <sstream>

#include "core/policy/policy.hpp"
#include "plugins/host/library.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/scenario.hpp"
#include "tests/support/shell.hpp"

namespace rota::test {
namespace {

struct LoggedJob {
  std::int64_t number = 0;
  std::chrono::seconds submit{};
  std::chrono::seconds run{};
  Request request;
};

struct Log {
  std::int64_t processors = 0;
  std::vector<LoggedJob> jobs;
};

using Starts = std::map<std::int64_t, std::int64_t>;

std::istringstream unzip(const Path& file) {
  return std::istringstream{Shell{}.run("gzip -dc '" + file.string() + "'").out};
}

Log read_log(const Path& file) {
  Log log;
  auto lines = unzip(file);
  for (std::string line; std::getline(lines, line);) {
    const auto colon = line.find(':');
    if (line.find("MaxProcs:") != std::string::npos ||
        (log.processors == 0 && line.find("MaxNodes:") != std::string::npos)) {
      log.processors = std::stoll(line.substr(colon + 1));
    }
    std::vector<std::int64_t> field{0};
    std::istringstream numbers{line};
    for (double number = 0; numbers >> number;) field.push_back(static_cast<std::int64_t>(number));
    if (field.size() < 10) continue;
    const auto cpus = field[8] > 0 ? field[8] : field[5];
    const std::chrono::seconds run{field[4]};
    const auto limit = field[9] > 0 ? std::chrono::seconds{field[9]} : run;
    if (field[2] < 0 || field[4] <= 0 || cpus <= 0 || cpus > log.processors) continue;
    log.jobs.push_back({field[1],
                        std::chrono::seconds{field[2]},
                        std::min(run, limit),
                        {{cpus * whole}, 1, limit, {}}});
  }
  std::ranges::stable_sort(log.jobs, {}, &LoggedJob::submit);
  return log;
}

Starts replay(const Log& log, const Settings& settings) {
  Policy policy{[](const Settings& chosen) {
    return PluginLibrary{chosen.plugin, ROTA_LIB_DIR "/plugins"}.create(chosen);
  }};
  Outbox out{{Role::policy}};
  TimePoint now{};
  const auto send = [&](Message message) {
    Envelope envelope{.message = std::move(message)};
    policy.on_message(envelope, now, out);
  };
  send(Begin{1, settings});
  send(Changes{{WorkerChanged{WorkerId{1}, {log.processors * whole}, true}}});
  Starts starts;
  std::set<std::pair<TimePoint, AttemptId>> ends;
  for (std::size_t next = 0; next < log.jobs.size() || !ends.empty();) {
    now = std::min(ends.empty() ? never : ends.begin()->first,
                   next < log.jobs.size() ? TimePoint{log.jobs[next].submit} : never);
    for (; !ends.empty() && ends.begin()->first == now; ends.erase(ends.begin())) {
      send(Changes{{Freed{ends.begin()->second, 1s}}});
    }
    for (; next < log.jobs.size() && TimePoint{log.jobs[next].submit} == now; ++next) {
      send(Ready{0, {{JobId{next + 1}, 0, now, log.jobs[next].request, false, TaskSet::of(0)}}});
    }
    policy.on_idle(now, out);
    for (const auto& envelope : std::exchange(out.envelopes(), {})) {
      for (const auto& placement : std::get<Proposal>(envelope.message).placements) {
        const auto& job = log.jobs[raw(placement.task.job) - 1];
        starts[job.number] = now.time_since_epoch() / 1s;
        ends.emplace(now + job.run, placement.attempt);
      }
    }
  }
  return starts;
}

struct Case {
  const char* log;
  const char* name;
  const char* preset = name;
  const char* queue_depth = "all";
  const char* reservation_depth = nullptr;
};

std::ostream& operator<<(std::ostream& stream, const Case& one) {
  return stream << one.log << "." << one.name;
}

class Traces : public testing::TestWithParam<Case> {};

TEST_P(Traces, EveryJobStartsWhenTheReferenceSays) {
  const auto& [name, policy, preset, queue_depth, reservation_depth] = GetParam();
  const Path folder{ROTA_SOURCE_DIR "/../shared/traces"};
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "there are no workload logs in " << folder;
  std::map<std::string, std::string> values{{"queue-depth", queue_depth}};
  if (reservation_depth != nullptr) values["reservation-depth"] = reservation_depth;
  auto starts =
      replay(read_log(folder / (std::string{name} + ".swf.gz")), settings_of(preset, values));

  auto expected = unzip(folder / "expected" / (std::string{name} + "." + policy + ".csv.gz"));
  std::size_t compared = 0;
  std::string line;
  for (std::getline(expected, line); std::getline(expected, line); ++compared) {
    ASSERT_EQ(starts[std::stoll(line)], std::stoll(line.substr(line.rfind(',') + 1)))
        << "job " << std::stoll(line);
  }
  EXPECT_EQ(compared, starts.size());
  EXPECT_GT(compared, 3000U);
}

std::vector<Case> all_cases() {
  std::vector<Case> cases{{"KTH-SP2", "queue-16-reservation-1", "conservative", "16", "1"},
                          {"KTH-SP2", "queue-8-reservation-64", "conservative", "8", "64"},
                          {"KTH-SP2", "queue-all-reservation-4", "conservative", "all", "4"}};
  for (const char* log : {"KTH-SP2", "HPC2N-excerpt", "NASA-iPSC", "lublin-256"}) {
    for (const char* preset : {"fcfs", "easy", "conservative"}) cases.push_back({log, preset});
  }
  return cases;
}

INSTANTIATE_TEST_SUITE_P(Logs, Traces, testing::ValuesIn(all_cases()));

}  // namespace
}  // namespace rota::test
