#include "core/queue/purge.hpp"

#include "tests/unit/queue/queue_parts.hpp"

namespace rota::test {
namespace {

using PurgeTest = QueueParts;

TEST_F(PurgeTest, AJobInMemoryIsKeptAndAnotherIsPurgedOnce) {
  add_job(1_cpus);
  run(add_job(1_cpus), 0, {});
  commit();
  const Lookup lookup{.caller = client, .purgeable = {{.job = JobId{1}}, {.job = JobId{2}}}};
  for (int time = 0; time < 2; ++time) queue::purge_jobs(lookup, {}, root, table, commits);
  EXPECT_TRUE(commits.is_being_purged(JobId{2}));
  commit();
  const auto replies = sent<Purged>();
  EXPECT_EQ(replies.at(0).kept, 1);
  EXPECT_EQ(replies.at(0).jobs, 1);
  EXPECT_EQ(replies.at(1).jobs, 0);
}

}  // namespace
}  // namespace rota::test
