#include "actors/journal/purge.hpp"
#include "actors/journal/store.hpp"
#include "actors/worker/detect.hpp"
#include "os/system.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/shell.hpp"

namespace rota::test {
namespace {

TEST(Detect, TakesTheTightestLimitOfAGroupAndItsAncestors) {
  const Scratch mounts;
  mounts.write("slurm/cpu.max", "250000 100000\n");
  mounts.write("slurm/memory.max", "max\n");
  mounts.write("slurm/job/cpu.max", "max 100000\n");
  mounts.write("slurm/job/memory.max", "4096\n");
  const auto version2 = actors::read_cgroup_limits("0::/slurm/job\n", mounts.path());
  EXPECT_EQ(version2.cpus_milli, 2500);
  EXPECT_EQ(version2.mem_bytes, 4096);

  mounts.write("cpu/a/cpu.cfs_quota_us", "-1\n");
  mounts.write("cpu/a/cpu.cfs_period_us", "100000\n");
  mounts.write("memory/b/memory.limit_in_bytes", "8192\n");
  const auto version1 =
      actors::read_cgroup_limits("4:cpu,cpuacct:/a\n3:memory:/b\n", mounts.path());
  EXPECT_EQ(version1.cpus_milli, std::nullopt);
  EXPECT_EQ(version1.mem_bytes, 8192);
}

TEST(Detect, ReadsVisibleGpusAsCudaDoes) {
  EXPECT_THAT(actors::parse_visible_gpus("2, GPU-8932f937,-1,3"), ElementsAre("2", "GPU-8932f937"));
  EXPECT_THAT(actors::parse_visible_gpus(""), IsEmpty());
  EXPECT_THAT(actors::parse_visible_gpus("NoDevFiles"), IsEmpty());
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
  const NewJob job{"job", {"", share(JobOptions{}), share(Words{}), {}}};
  {
    actors::Store store{file};
    EXPECT_EQ(store.recover().epoch, 1U);
    store.database().begin();
    store.write(record::Submission{"a", {}, JobId{1}, {}, {job, job}});
    store.database().commit();
    store.database().begin();
    store.write(record::Submission{"b", {}, JobId{3}, {}, {job}});
  }
  const auto recovery = actors::Store{file}.recover();
  EXPECT_EQ(recovery.epoch, 2U);
  EXPECT_EQ(recovery.next_job, JobId{3});
  ASSERT_EQ(recovery.jobs.size(), 2U);
  EXPECT_EQ(recovery.jobs[0].program.environment, recovery.jobs[1].program.environment);
}

TEST(Store, ASubmissionsTokenLastsWhileAnyOfItsJobsIsLeftAndForADay) {
  const Scratch folder;
  actors::Store store{folder.path() / "journal.db"};
  const NewJob job{"job", {"", share(JobOptions{}), share(Words{}), {}}};
  store.write(record::Submission{"partly purged", {}, JobId{1}, {}, {job, job}});
  store.write(record::Submission{"purged", {}, JobId{3}, {}, {job, job}});
  store.write(record::Submission{"whole", {}, JobId{5}, {}, {job}});
  store.write(record::Submission{"purged at once", {}, JobId{6}, os::wall_clock(), {job}});
  actors::erase_jobs(store, {{JobId{1}, JobId{3}, JobId{4}, JobId{6}}});
  store.database().commit();
  store.reclaim();
  const auto first_of = [&](const char* token) {
    Lookup lookup{{}, Submit{token}};
    store.fill(lookup);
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
