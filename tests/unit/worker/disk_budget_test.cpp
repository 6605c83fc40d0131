#include "core/worker/disk_budget.hpp"

#include <deque>

#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

using namespace std::chrono_literals;

/// The worker declares 800 bytes. So the cache may keep 400, and it and the sandboxes 700 together.
class DiskBudgetTest : public testing::Test {
 protected:
  using Budget = worker::DiskBudget;
  using Id = Budget::SandboxId;
  using Verdict = Budget::Verdict;
  using FileState = worker::CacheIndex::File::State;

  void TearDown() override { budget.check_invariants(); }

  /// Adds a sandbox with one input, whose digest is its name.
  Id join(const std::string& name, std::int64_t bytes, Budget::Needs needs = {}) {
    needs.inputs = {&entries_.emplace_back(FileEntry{.bytes = bytes, .digest = name})};
    needs.worker_disk_bytes = 800;
    return budget.join_line(std::move(needs));
  }
  Verdict try_reserve(Id id, Duration waited = {}) {
    const auto verdict = budget.try_reserve(id, free_bytes, waited);
    budget.check_invariants();
    return verdict;
  }
  Id reserve(const std::string& name, std::int64_t bytes, Budget::Needs needs = {}) {
    const auto id = join(name, bytes, std::move(needs));
    EXPECT_EQ(try_reserve(id), Verdict::reserved);
    return id;
  }
  Id start(const std::string& name, std::int64_t bytes, Budget::Needs needs = {}) {
    const auto id = reserve(name, bytes, std::move(needs));
    if (!budget.bypasses_cache(id) && budget.begin_fetch(id, name)) budget.on_fetched(id, name);
    budget.on_copied(id);
    budget.check_invariants();
    return id;
  }
  void run(const std::string& name, std::int64_t bytes) { budget.release(start(name, bytes)); }
  std::vector<std::string> evicted() { return budget.take_changes().evicted; }

  Budget budget;
  std::int64_t free_bytes = 1'000'000;

 private:
  std::deque<FileEntry> entries_;
};

TEST_F(DiskBudgetTest, UnusedFilesTakeAtMostHalfAndTheLeastRecentlyUsedGoesFirst) {
  run("a", 200);
  run("b", 200);
  run("a", 200);
  EXPECT_THAT(evicted(), IsEmpty());
  run("c", 1);
  EXPECT_THAT(evicted(), ElementsAre("b"));
}

TEST_F(DiskBudgetTest, UnusedFilesGiveWayToTheDiskThatATaskWasGranted) {
  run("a", 200);
  start("b", 10, {.granted_bytes = 600});
  EXPECT_THAT(evicted(), ElementsAre("a"));
}

TEST_F(DiskBudgetTest, ARunningTasksFileGoesOnlyWhenAnotherSandboxNeedsTheRoom) {
  start("a", 300);
  start("b", 50);
  EXPECT_THAT(evicted(), IsEmpty());
  start("c", 50);
  EXPECT_THAT(evicted(), ElementsAre("a"));
}

TEST_F(DiskBudgetTest, AFileThatIsYetToBeCopiedStaysEvenWhenARankOverfillsTheDisk) {
  const auto first = reserve("a", 300);
  ASSERT_TRUE(budget.begin_fetch(first, "a"));
  budget.on_fetched(first, "a");
  reserve("b", 500, {.has_other_ranks = true});
  EXPECT_THAT(evicted(), IsEmpty());
  budget.on_copied(first);
  EXPECT_THAT(evicted(), ElementsAre("a"));
}

TEST_F(DiskBudgetTest, InputsThatDoNotFitTwiceBypassTheCache) {
  const auto fitting = reserve("a", 350);
  EXPECT_FALSE(budget.bypasses_cache(fitting));
  budget.release(fitting);
  EXPECT_TRUE(budget.bypasses_cache(reserve("b", 351)));
}

TEST_F(DiskBudgetTest, InputsLargerThanWhatIsReallyFreeAreRefused) {
  free_bytes = 100;
  EXPECT_EQ(try_reserve(join("a", 101)), Verdict::too_large);
  EXPECT_EQ(budget.disk_bytes(), 100);
}

TEST_F(DiskBudgetTest, ATaskIsHandedBackAtOnceIfRunningTasksHoldTheRoom) {
  start("a", 400);
  EXPECT_EQ(try_reserve(join("b", 301)), Verdict::crowded);
}

TEST_F(DiskBudgetTest, ATaskWaitsOnlyAMomentForOutputsToLeave) {
  budget.on_vacated(start("a", 10), 600);
  const auto waiting = join("b", 200);
  EXPECT_EQ(try_reserve(waiting, 249ms), Verdict::wait);
  EXPECT_EQ(try_reserve(waiting, 250ms), Verdict::crowded);
}

TEST_F(DiskBudgetTest, ATaskWaitsInLineForAnotherToFinishCopying) {
  const auto copying = reserve("a", 200);
  ASSERT_TRUE(budget.begin_fetch(copying, "a"));
  const auto second = join("b", 200);
  const auto third = join("c", 1);
  EXPECT_EQ(try_reserve(second, 1h), Verdict::wait);
  EXPECT_FALSE(budget.may_try(third));
  budget.on_fetched(copying, "a");
  budget.on_copied(copying);
  EXPECT_EQ(try_reserve(second), Verdict::reserved);
  EXPECT_TRUE(budget.may_try(third));
}

TEST_F(DiskBudgetTest, OneSandboxFetchesASharedFileAndAnotherTakesOverIfItGivesUp) {
  const auto first = reserve("a", 10);
  const auto second = reserve("a", 10);
  EXPECT_TRUE(budget.begin_fetch(first, "a"));
  EXPECT_FALSE(budget.begin_fetch(second, "a"));
  budget.release(first);
  EXPECT_EQ(budget.state_of(second, "a"), FileState::removed);
  EXPECT_THAT(budget.take_changes().discarded, ElementsAre("a"));
  budget.release(second);
  EXPECT_TRUE(budget.begin_fetch(reserve("a", 10), "a"));
}

TEST_F(DiskBudgetTest, ALateReportOfDamageDoesNotDiscardTheFileThatWasFetchedAgain) {
  run("a", 10);
  const auto first = reserve("a", 10);
  const auto late = reserve("a", 10);
  budget.on_damaged(first, "a");
  budget.release(first);
  EXPECT_THAT(budget.take_changes().discarded, ElementsAre("a"));
  run("a", 10);
  budget.on_damaged(late, "a");
  EXPECT_THAT(budget.take_changes().discarded, IsEmpty());
}

TEST_F(DiskBudgetTest, TheSchedulerHearsOfAnInputWhenItComesAndWhenItGoes) {
  const auto id = start("a", 10);
  budget.announce(id, "a", 7, 15);
  budget.release(id);
  auto news = budget.take_changes().news.back();
  EXPECT_EQ(news.bytes, 10);
  EXPECT_THAT(news.inputs, ElementsAre(Pair(7, 15)));
  run("a", 10);
  EXPECT_THAT(budget.take_changes().news, IsEmpty());
  budget.clear_cache();
  news = budget.take_changes().news.back();
  EXPECT_EQ(news.bytes, 0);
  EXPECT_THAT(news.inputs, ElementsAre(Pair(7, 0)));
}

TEST_F(DiskBudgetTest, AChangedInputOutlastsTheEvictionOfItsOldContent) {
  for (const char* digest : {"old", "new"}) {
    const auto id = start(digest, 200);
    budget.announce(id, digest, 7, 200);
    budget.release(id);
  }
  budget.take_changes();
  run("other", 1);
  const auto changes = budget.take_changes();
  EXPECT_THAT(changes.evicted, ElementsAre("old"));
  ASSERT_EQ(changes.news.size(), 1U);
  EXPECT_THAT(changes.news[0].inputs, IsEmpty());
}

}  // namespace
}  // namespace rota::test
