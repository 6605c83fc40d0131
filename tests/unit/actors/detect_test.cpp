// Tests how a worker finds out what it may use of its machine.
#include "actors/worker/detect.hpp"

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

}  // namespace
}  // namespace rota::test
