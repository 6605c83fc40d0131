// Tests the journal's tables through `Store`, on real files.
#include "actors/journal/loading.hpp"
#include "actors/journal/purge.hpp"
#include "actors/journal/unused_rows.hpp"
#include "os/system.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/shell.hpp"

namespace rota::test {
namespace {

NewJob empty_job() {
  return {.name = "job",
          .program = {.options = share(JobOptions{}), .environment = share(Words{})}};
}

TEST(Store, ReopeningTasksSplitsTheRangeThatTheyEndedIn) {
  const Scratch folder;
  actors::Store store{folder.path() / "journal.db"};
  const JobId job{1};
  store.write(record::TasksEnded{job, {0, 10}, State::cancelled});
  store.write(record::TasksEnded{job, {10, 11}, State::failed});
  store.write(record::TasksReopened{job, TaskSet{2, 4} + TaskSet{9, 11}});
  TaskSet ended;
  for (const auto& end : store.ends(job, {1, 100})) ended.insert(end.tasks);
  EXPECT_EQ(ended, TaskSet::of(1) + TaskSet(4, 9));
}

TEST(Store, EachRecoveryIsANewEpochAndForgetsWhatWasNotCommitted) {
  const Scratch folder;
  const auto file = folder.path() / "journal.db";
  const auto job = empty_job();
  {
    actors::Store store{file};
    EXPECT_EQ(actors::recover_queue(store).epoch, 1U);
    store.database().begin();
    store.write(record::Submission{.token = "a", .first = JobId{1}, .jobs = {job, job}});
    store.database().commit();
    store.database().begin();
    store.write(record::Submission{.token = "b", .first = JobId{3}, .jobs = {job}});
  }
  actors::Store reopened{file};
  const auto recovery = actors::recover_queue(reopened);
  EXPECT_EQ(recovery.epoch, 2U);
  EXPECT_EQ(recovery.next_job, JobId{3});
  ASSERT_EQ(recovery.jobs.size(), 2U);
  EXPECT_EQ(recovery.jobs[0].program.environment, recovery.jobs[1].program.environment);
}

TEST(Store, ASubmissionsTokenLastsWhileAnyOfItsJobsIsLeftAndForADay) {
  const Scratch folder;
  actors::Store store{folder.path() / "journal.db"};
  const auto job = empty_job();
  store.write(record::Submission{.token = "partly purged", .first = JobId{1}, .jobs = {job, job}});
  store.write(record::Submission{.token = "purged", .first = JobId{3}, .jobs = {job, job}});
  store.write(record::Submission{.token = "whole", .first = JobId{5}, .jobs = {job}});
  store.write(record::Submission{
      .token = "purged at once", .first = JobId{6}, .time = os::wall_now(), .jobs = {job}});
  actors::erase_jobs(store, {{JobId{1}, JobId{3}, JobId{4}, JobId{6}}});
  for (actors::UnusedRows rows{store}; rows.step();) {
  }
  const auto first_of = [&](const char* token) {
    Lookup lookup{.request = Submit{token}};
    actors::fill_lookup(store, lookup);
    return lookup.first_of_token;
  };
  EXPECT_EQ(first_of("partly purged"), JobId{1});
  EXPECT_EQ(first_of("purged"), std::nullopt);
  EXPECT_EQ(first_of("whole"), JobId{5});
  EXPECT_EQ(first_of("purged at once"), JobId{6});
}

TEST(Store, RefusesAFormatThatItCannotReadAndChangesNeitherTheFileNorItsLog) {
  for (const std::string format : {"1", "999"}) {
    const Scratch folder;
    const auto file = folder.path() / "journal.db";
    {
      actors::Database crashed{file};
      crashed.execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL");
      crashed.execute(("PRAGMA user_version = " + format).c_str());
      crashed.leave_untouched();
    }
    const auto both_files = [&] {
      return std::pair{folder.read("journal.db"), folder.read("journal.db-wal")};
    };
    const auto before = both_files();
    ASSERT_THAT(before.second, Not(IsEmpty()));
    EXPECT_THAT([&] { const actors::Store store{file}; },
                testing::ThrowsMessage<Error>(HasSubstr("has format " + format + ",")));
    EXPECT_TRUE(both_files() == before) << format;
  }
}

}  // namespace
}  // namespace rota::test
