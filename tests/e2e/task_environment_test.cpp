// These tests cover what a task inherits from its submitter, and what it must not inherit.
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

class TaskInherits : public Program {};

TEST_F(TaskInherits, TheSubmittersSoftLimitsAndNotThoseOfTheTaskBefore) {
  ok("ulimit -Ss 4096; ulimit -Sn 200; ulimit -Hn 500; rota start --cpus 1");
  const std::string show = " rota run -- bash -c 'ulimit -Ss -Sn -St | awk \"{print \\$NF}\"'";
  EXPECT_EQ(ok("ulimit -Ss 7000 -Sn 300 -St 77;" + show), "7000\n300\n77");
  // The same keeper runs these. The limit on files stops at the worker's hard one.
  EXPECT_EQ(ok("ulimit -Ss 4096 -Sn 900;" + show), "4096\n500\nunlimited");
  EXPECT_EQ(ok("ulimit -Ss 4096 -Sn 200;" + show), "4096\n200\nunlimited");
}

TEST_F(TaskInherits, LimitsThatDifferAmongShortTasksOfOneSize) {
  ok("rota start --cpus 1 --name w && rota drain w");
  for (const std::string files : {"101", "102"})
    ok("ulimit -Sn " + files + "; rota submit --array 1-40 -- sh -c 'ulimit -n'");
  EXPECT_EQ(ok("rota resume w; rota wait; rota logs 1 | sort -u; rota logs 2 | sort -u"),
            "101\n102");
}

TEST_F(TaskInherits, AThreadForEachOfItsCpus) {
  ok("rota start --cpus 8");
  const std::string show = R"( -- sh -c 'echo $OMP_NUM_THREADS ${OPENBLAS_NUM_THREADS--} )"
                           R"(${MKL_NUM_THREADS--} $NUMBA_NUM_THREADS')";
  EXPECT_EQ(ok("rota run" + show), "1 1 1 1");
  EXPECT_EQ(ok("rota run --cpus 3" + show), "3 3 3 3");
  EXPECT_EQ(ok("rota run --cpus 0.25" + show), "1 1 1 1");
  EXPECT_EQ(ok("rota run --cpus 2.5" + show), "2 2 2 2");
  EXPECT_EQ(ok("rota run --ranks 2" + show), "1 1 1 1\n1 1 1 1");
  EXPECT_EQ(ok("rota run --ranks 2 --cpus 6" + show), "3 3 3 3\n3 3 3 3");
  // OpenBLAS and MKL follow OpenMP's variable, unless their own is set.
  EXPECT_EQ(ok("OMP_NUM_THREADS=7 rota run --cpus 2" + show), "7 - - 2");
  EXPECT_EQ(ok("rota run --cpus 2 --env MKL_NUM_THREADS=5" + show), "2 2 5 2");
  EXPECT_EQ(ok("PBS_JOBID=1.head NCPUS=48 OMP_NUM_THREADS=48 rota run --cpus 2" + show), "2 2 2 2");
  EXPECT_EQ(ok("$(rota slurm-path)/sbatch --wait -n 2 -c 3 -o out --wrap "
               "'echo $OMP_NUM_THREADS' >/dev/null; cat out"),
            "3");
}

TEST_F(TaskInherits, FromAnotherTaskOnlyTheThreadCountsThatAUserChose) {
  ok("rota start --cpus 8");
  write("inner", "rota run --cpus 4 -- printenv OMP_NUM_THREADS NUMBA_NUM_THREADS GOMAXPROCS");
  EXPECT_EQ(ok("rota run --cpus 2 -- sh inner"), "4\n4\n4");
  EXPECT_EQ(ok("NUMBA_NUM_THREADS=2 rota run --cpus 2 -- env GOMAXPROCS=3 sh inner"), "4\n2\n3");
}

TEST_F(TaskInherits, TemporaryFoldersThatExist) {
  ok("rota start --cpus 1; touch file");
  const auto here = path().string();
  const std::string probe = " rota run -- sh -c 'dirname $(mktemp -u); mktemp | xargs rm'";
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(ok("rm -rf scratch; TMPDIR=$PWD/scratch/job" + probe), here + "/scratch/job");
    EXPECT_EQ(ok("stat -c %a scratch/job"), "700");
  }
  EXPECT_EQ(ok("TMPDIR=$PWD/file/job" + probe), "/tmp");
  EXPECT_EQ(ok("TMP=$PWD/a TEMP=0.7 XDG_RUNTIME_DIR=$PWD/file/run rota run -- sh -c 'echo $TEMP "
               "${XDG_RUNTIME_DIR-unset}'"),
            "0.7 unset");
  EXPECT_TRUE(has("a"));
  EXPECT_FALSE(has("0.7"));
}

TEST_F(TaskInherits, ATemporaryFolderThatItsInstanceLackedToo) {
  EXPECT_THAT(ok("TMPDIR=$PWD/private rota run --private -- mktemp"), HasSubstr("/private/tmp."));
  ok("TMPDIR=$PWD/work rota start");
  EXPECT_GT(lines("workers").at(0)["disk"], 0);
}

TEST_F(TaskInherits, NoVariableOfAnOuterJobOrLauncher) {
  ok("rota start --cpus 1");
  const auto passed_on = [&](const std::string& names) {
    return ok("for name in " + names + "; do export $name=outer; done; rota run -- env | " +
              "sed -n 's/=outer$//p' | sort | xargs");
  };
  EXPECT_EQ(passed_on("PE_HOSTFILE NSLOTS JOB_ID SGE_O_WORKDIR SGE_ROOT"), "SGE_ROOT");
  EXPECT_EQ(passed_on("SLURM_JOB_ID I_MPI_HYDRA_BOOTSTRAP SLURM_CONF"), "SLURM_CONF");
  EXPECT_EQ(passed_on("PBS_NODEFILE NCPUS LSB_HOSTS LS_JOBPID LS_COLORS OAR_NODEFILE FLUX_JOB_ID "
                      "_CONDOR_SCRATCH_DIR COBALT_JOBID HQ_NODE_FILE"),
            "LS_COLORS");
  EXPECT_EQ(passed_on("OMPI_COMM_WORLD_RANK OMPI_MCA_orte_hnp_uri OMPI_MCA_btl PMIX_RANK PMI_FD "
                      "MPI_LOCALRANKID PALS_RANKID TORCHELASTIC_RUN_ID RANK"),
            "OMPI_MCA_btl");
  EXPECT_EQ(passed_on("JOB_ID JOB_NAME NCPUS RANK"), "JOB_ID JOB_NAME NCPUS RANK");
}

TEST_F(TaskInherits, TheFolderOfTheJobWhoseSandboxItWasSubmittedFrom) {
  ok("rota start --cpus 1; mkdir project; echo staged >project/input");
  write("project/step", R"(mkdir tmp; export TMPDIR=$PWD/tmp
rota submit -- sh -c 'pwd; echo ${TMPDIR-unset}' >/dev/null
(cd tmp; rota submit -- pwd >/dev/null)
(cd /; rota submit -- pwd >/dev/null)
echo changed >input; TMPDIR=/tmp rota run --private -- cat input)");
  EXPECT_EQ(ok("cd project; rota run --stage-in step --stage-in input -- sh -e step"), "changed");
  const auto project = (path() / "project").string();
  EXPECT_EQ(ok("rota wait 2 3 4; rota logs 2; rota logs 3; rota logs 4"),
            project + "\nunset\n" + project + "\n/");
}

}  // namespace
}  // namespace rota::test
