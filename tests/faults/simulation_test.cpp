// These tests run the seeds of the fault simulation. ROTA_SEED=N runs that seed alone, and prints
// all that happens in it.
#include "tests/faults/simulation.hpp"

#include <fmt/core.h>

#include <set>

#include "os/system.hpp"
#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

constexpr unsigned seeds_in_a_shard = 125;
constexpr unsigned seeds_with_inputs_in_a_shard = 25;

std::vector<std::string> broken_promises(unsigned seed) {
  try {
    Trace trace;
    if (os::environment_variable("ROTA_SEED"))
      trace = [](const std::string& line) { fmt::print("{}\n", line); };
    const auto [observed, fingerprint] = run_seed(seed, trace);
    // A change that only moves or renames code must leave these lines as they were.
    if (os::environment_variable("ROTA_FINGERPRINTS")) {
      fmt::print("seed {} fingerprint {:x}\n", seed, fingerprint);
      std::ignore = std::fflush(stdout);
    }
    return faults::broken_promises(observed);
  } catch (const std::exception& error) {
    return {error.what()};
  }
}

void expect_no_broken_promise(unsigned seed) {
  EXPECT_THAT(broken_promises(seed), IsEmpty())
      << "replay it with: ROTA_SEED=" << seed
      << " build/tests/fault-tests --gtest_filter='Seeds/*'";
}

/// Runs the shard's part of the seeds that follow `base`.
void run_shard(unsigned shard, unsigned base, unsigned usual_count) {
  const auto count = std::stoul(
      os::environment_variable("ROTA_SEEDS_PER_SHARD").value_or(std::to_string(usual_count)));
  const auto skipped = std::stoul(os::environment_variable("ROTA_SEEDS_SKIPPED").value_or("0"));
  for (auto nth = static_cast<unsigned>(skipped); nth < skipped + count; ++nth)
    expect_no_broken_promise(base + 1 + shard + nth * shards);
}

class Faults : public testing::TestWithParam<unsigned> {};
INSTANTIATE_TEST_SUITE_P(Seeds, Faults, testing::Range(0U, shards));

TEST_P(Faults, BreakNoPromise) {
  const auto only = os::environment_variable("ROTA_SEED");
  if (only && GetParam() > 0) GTEST_SKIP() << "the first shard runs ROTA_SEED";
  if (only) {
    expect_no_broken_promise(static_cast<unsigned>(std::stoul(*only)));
  } else {
    run_shard(GetParam(), 0, seeds_in_a_shard);
  }
}

class FaultsWithInputs : public testing::TestWithParam<unsigned> {};
INSTANTIATE_TEST_SUITE_P(SeedsWithInputs, FaultsWithInputs, testing::Range(0U, shards));

TEST_P(FaultsWithInputs, BreakNoPromiseAndNoRuleOfTheDisk) {
  run_shard(GetParam(), last_seed_without_inputs, seeds_with_inputs_in_a_shard);
}

TEST(FaultSimulation, ItsSeedsWithInputsReachEvictionsAndEachOtherDecisionOfTheBudget) {
  using Kind = faults::DiskEvent::Kind;
  std::set<Kind> seen;
  const std::set all{Kind::reserved,  Kind::bypassed, Kind::handed_back, Kind::stored,
                     Kind::copied,    Kind::vacated,  Kind::removed,     Kind::evicted,
                     Kind::discarded, Kind::settled};
  for (unsigned nth = 1; nth <= 5 * shards && seen != all; ++nth) {
    for (const auto& disk : run_seed(last_seed_without_inputs + nth).observed.disks) {
      for (const auto& event : disk.events) seen.insert(event.kind);
    }
  }
  EXPECT_TRUE(seen.contains(Kind::evicted));
  EXPECT_EQ(seen, all);
}

TEST(FaultSimulation, ASeedReplaysExactlyWithItsTrace) {
  const auto fingerprint = [](unsigned seed, bool is_traced) {
    std::string trace;
    const Trace append = [&](const std::string& line) { trace += line + "\n"; };
    const auto result = run_seed(seed, is_traced ? append : Trace{});
    EXPECT_EQ(trace.find("keepers") != std::string::npos, is_traced);
    return result.fingerprint;
  };
  std::set<std::uint64_t> seen;
  for (unsigned seed = 417; seed < 417 + shards; ++seed) {
    const auto [first, is_new] = seen.insert(fingerprint(seed, false));
    EXPECT_TRUE(is_new);
    EXPECT_EQ(*first, fingerprint(seed, true));
  }
}

TEST(FaultSimulation, ItsTreesRunTasksInChildrenAndLoseSome) {
  std::set<std::string> outcomes;
  for (unsigned seed = 1; seed <= 20 * shards; ++seed) {
    if (!has_children(seed)) continue;
    for (const auto& task : run_seed(seed).observed.tasks) {
      for (const auto& attempt : task.attempts) {
        if (attempt.in_child && attempt.outcome != "timeout") outcomes.insert(attempt.outcome);
      }
    }
    if (outcomes.size() == 3) break;
  }
  EXPECT_THAT(outcomes, ElementsAre("exited", "lost", "stopped"));
}

TEST(FaultSimulation, ItsSeedsReachEachKindOfChangeAndFault) {
  std::set<std::string> seen;
  for (unsigned seed = 1; seed <= 20 * shards && seen.size() < 11; ++seed) {
    const auto observed = run_seed(seed).observed;
    if (observed.was_wall_clock_set)
      seen.insert(observed.has_a_steady_clock_moved ? "clock step and restart" : "clock step");
    if (observed.stalls > 0) seen.insert("stalled disk");
    for (const auto& job : observed.jobs) {
      if (job.is_purged) seen.insert("purge");
      if (job.max_running > 0 && job.tasks > job.max_running) seen.insert("-j");
      for (const auto& task : observed.tasks) {
        if (task.name != job.name) continue;
        if (task.reason == "fail-fast" || task.reason == "time-limit") seen.insert(task.reason);
        for (const auto& attempt : task.attempts) {
          if (attempt.interruption == "preempted" || attempt.interruption == "requeued")
            seen.insert(attempt.interruption);
        }
        const auto exits = static_cast<std::size_t>(
            std::ranges::count(task.attempts, "exited", &faults::Recorded::Attempt::outcome));
        if (exits > 1 + job.retries) seen.insert("retry");
        if (exits > 1 && job.fails_only_on_bad_worker && observed.is_connected_throughout)
          seen.insert("bad worker");
      }
    }
  }
  EXPECT_THAT(seen,
              ElementsAre("-j", "bad worker", "clock step", "clock step and restart", "fail-fast",
                          "preempted", "purge", "requeued", "retry", "stalled disk", "time-limit"));
}

}  // namespace
}  // namespace rota::test
