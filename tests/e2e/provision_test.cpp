// These tests run `rota provision slurm` and `instance.sbatch` against a stand-in for Slurm. It has
// what the tests' real Slurm lacks: several clusters, and the behaviour of later versions.
#include <csignal>

#include "tests/e2e/fixture.hpp"
#include "tests/support/slurm.hpp"

namespace rota::test {
namespace {

/// The file `queue.CLUSTER` has a line for each job, as `squeue` prints it. No job ever runs.
class WithMockSlurm : public Program {
 protected:
  WithMockSlurm() {
    write("mock/sbatch", R"sh(#!/bin/bash
[[ $SLURM_JWT == secret ]] || { echo "no token" >&2; exit 1; }
cluster=${SLURM_CLUSTERS:-} ids=()
while (($# > 0)); do
  case $1 in
    --clusters=*) cluster=${1#*=} ;;
    -M) cluster=$2; shift ;;
    [0-9]*) ids+=("$1") ;;
  esac
  shift
done
[[ $0 != */sbatch ]] || cluster=${CHOSEN_BY_THE_SITE:-${cluster##*,}}
queue=queue.${cluster:-local}
touch "$queue"
case ${0##*/} in
  sbatch)
    echo >>submitted
    echo "$(wc -l <submitted) PENDING Priority" >>"$queue"
    echo "$(wc -l <submitted)${cluster:+;$cluster}" ;;
  squeue) echo >>listed; echo ${cluster:+CLUSTER: $cluster}; cat "$queue" ;;
  scancel) for id in "${ids[@]}"; do sed -i "/^$id /d" "$queue"; done ;;
esac
)sh");
    ok("chmod +x mock/sbatch; ln mock/sbatch mock/squeue; ln mock/sbatch mock/scancel; rota start "
       "--no-worker; rota submit --array 1-9 -- true");
  }

  os::Child& provision(const std::string& variables, const std::string& options) {
    return in_background("PATH=$PWD/mock:$PATH SLURM_JWT=secret " + variables +
                         " exec rota provision slurm --interval 100ms " + options);
  }
  void await_listings(std::size_t count) const {
    const auto before = read("listed").size();
    await("squeue to be called", [&] { return read("listed").size() >= before + count; });
  }
};

TEST_F(WithMockSlurm, ProvisioningFollowsItsAllocationsToAnotherCluster) {
  for (const auto& [variables, options] : {std::pair{"", "-- --clusters=other"},
                                           {"", "-- -M first,other"},
                                           {"SLURM_CLUSTERS=other", ""},
                                           {"CHOSEN_BY_THE_SITE=other", ""}}) {
    ok("rm -f submitted");
    auto& provisioner = provision(variables, std::string{"--max 1 "} + options);
    await_listings(12);
    EXPECT_EQ(read("submitted") + read("queue.other"), "\n1 PENDING Priority\n")
        << variables << options;
    provisioner.signal(SIGINT);
    EXPECT_EQ(provisioner.wait(), 0);
    EXPECT_EQ(read("queue.other"), "") << variables << options;
  }
  EXPECT_THAT(fails(2, "rota provision slurm --dry-run -- --array=1-3"), HasSubstr("--array"));
}

TEST_F(WithMockSlurm, ProvisioningGivesSlurmsReasonAndLeavesASuspendedAllocation) {
  const std::string started = "7 SUSPENDED None\n8 STOPPED None\n9 RESIZING None\n";
  write("queue.local", started + "10 PENDING PartitionTimeLimit\n11 PENDING Resources\n");
  auto& provisioner = provision("", "--max 5");
  await_listings(4);
  provisioner.signal(SIGINT);
  EXPECT_EQ(provisioner.wait(), 0);
  EXPECT_EQ(read("queue.local"), started);
  EXPECT_THAT(ok("grep 'cannot start' background.log"),
              testing::MatchesRegex("[^\n]*allocation 10 [^\n]* PartitionTimeLimit"));
}

TEST_F(Program, TheBatchScriptsWorkersGetTheWholeGrantFromALaterSlurm) {
  // From 23.11 on, `srun` takes the job's CPUs for each task as its own, and that implies
  // `--exact`.
  write("mock/srun", R"sh(#!/bin/bash
[[ ${SLURM_TRES_PER_TASK:-} != cpu=* ]] || export SLURM_CPUS_ON_NODE=${SLURM_TRES_PER_TASK#cpu=}
export SLURM_CPUS_ON_NODE=${SRUN_CPUS_PER_TASK:-${SLURM_CPUS_PER_TASK:-$SLURM_CPUS_ON_NODE}}
echo "$SLURM_CPUS_ON_NODE CPUs, $*" >step
while [[ $1 == -* ]]; do shift; done
exec "$@"
)sh");
  write("mock/scontrol", "#!/bin/sh\necho '   JOB_GRES=gpu:a100:2,gpu:v100:1'\n");
  if (!enter_private_network()) GTEST_SKIP() << "needs root, for a network namespace";
  ok("chmod +x mock/*; PATH=$PWD/mock:$PATH SLURM_JOB_ID=5 SLURM_JOB_NUM_NODES=1 "
     "SLURM_CPUS_ON_NODE=12 SLURM_CPUS_PER_TASK=4 SLURM_TRES_PER_TASK=cpu=4 "
     "SLURM_GPUS_ON_NODE=3 " ROTA_SOURCE_DIR "/deploy/slurm/instance.sbatch rota submit -- true");
  EXPECT_THAT(read("step"), AllOf(StartsWith("12 CPUs"), HasSubstr("--whole --gpus=3 ")));
}

}  // namespace
}  // namespace rota::test
