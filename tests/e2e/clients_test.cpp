// These tests run unchanged Snakemake, Dask, Parsl and MPICH on Rota.
#include <csignal>

#include "tests/e2e/slurm_fixture.hpp"
#include "tests/support/slurm.hpp"

namespace rota::test {
namespace {

class WithSnakemake : public Program {
 protected:
  void SetUp() override {
    if (run("command -v snakemake").status != 0) GTEST_SKIP() << "needs snakemake";
    write("Snakefile", R"(
rule total:
    input: expand("part{n}", n=[1, 2, 3])
    output: "total"
    threads: 2
    resources: mem_mb=700, runtime=5, gpu=1
    shell: "cat {input} >{output}; echo $ROTA_CPUS $CUDA_VISIBLE_DEVICES >>{output}"
rule part:
    input: "seed"
    output: "part{n}"
    shell: "./gate g; echo $(cat seed){wildcards.n} >{output}"
rule seed:
    output: "seed"
    shell: "echo n >{output}"
rule broken:
    output: "never"
    shell: "exit 3"
)");
    ok("rota start --cpus 3 --gpus 1");
  }

  /// CI=true has Snakemake ask for each status every second, not every ten.
  static std::string snakemake(const std::string& target) {
    return "CI=true exec snakemake --profile \"$(rota snakemake profile)\" " + target;
  }
};

TEST_F(WithSnakemake, AWorkflowFansOutAndInThroughARestart) {
  auto& workflow = in_background(snakemake("total"));
  await("the three parts", [&] { return std::ranges::count(read("g"), '\n') == 3; });
  ok("rota stop --keep-running");
  open_gate("g");
  await("Snakemake to miss it", [&] {
    return read("background.log").find("waiting for the instance") != std::string::npos;
  });
  ok("rota start");
  EXPECT_EQ(workflow.wait(), 0);
  EXPECT_EQ(read("total"), "n1\nn2\nn3\n2 0\n");
  EXPECT_THAT(column("name", "--all"), ElementsAre("seed", "part", "part", "part", "total"));
  EXPECT_THAT(column("mem", "1 5"), ElementsAre("0", std::to_string(700 << 20)));
  EXPECT_EQ(task("5")["time"], 300);
}

TEST_F(WithSnakemake, AFailingRuleIsReportedAndAnInterruptCancels) {
  EXPECT_THAT(run(snakemake("never")).err, HasSubstr("Error executing rule broken on cluster"));
  EXPECT_EQ(ok("rota snakemake status 1; rota snakemake status 99"), "failed\nfailed");
  auto& workflow = in_background(snakemake("part1"));
  await_file("g");
  workflow.signal(SIGINT);
  EXPECT_NE(workflow.wait(), 0);
  await_state("3", "cancelled");
}

TEST_F(Program, DaskScalesUpComputesAndScalesToZero) {
  const auto python = os::environment_variable("ROTA_CLIENT_PYTHON").value_or("python3");
  if (run(python + " -c 'import dask_jobqueue'").status != 0)
    GTEST_SKIP() << "needs dask-jobqueue: set ROTA_CLIENT_PYTHON to a Python that has it";
  write("sum.py", R"(
import os, subprocess
from dask_jobqueue import SLURMCluster
from distributed import Client

with SLURMCluster(cores=1, memory="1GB", queue="main", account="lab", walltime="00:30:00", log_directory="logs",
                  scheduler_options={"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"},
                  worker_extra_args=["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]) as cluster, Client(cluster) as client:
    cluster.scale(jobs=2)
    client.wait_for_workers(2, timeout=120)
    print(client.submit(sum, client.map(abs, range(-100, 0))).result(), sorted(client.run(os.getenv, "SLURM_JOB_ID").values()))
    cluster.scale(0)
    subprocess.run(["timeout", "60", "rota", "wait"])
    print(subprocess.check_output(["squeue", "-h"], text=True), end="")
)");
  ok("rota start --cpus 2");
  EXPECT_EQ(ok("PATH=$(rota slurm-path):$PATH " + python + " sum.py"), "5050 ['1', '2']");
  EXPECT_EQ(ok("ls logs | xargs"),
            "dask-worker-1.err dask-worker-1.out dask-worker-2.err dask-worker-2.out");
  EXPECT_EQ(lines("workers").at(0)["tasks"], 0);
}

TEST_F(Program, ParslFollowsItsBlockComputesAndEndsIt) {
  const auto python = os::environment_variable("ROTA_CLIENT_PYTHON").value_or("python3");
  if (run(python + " -c 'import parsl'").status != 0)
    GTEST_SKIP() << "needs parsl: set ROTA_CLIENT_PYTHON to a Python that has it";
  write("squares.py", R"(
import os, sys, parsl
from parsl.executors import HighThroughputExecutor
from parsl.launchers import SrunLauncher
from parsl.providers import SlurmProvider

os.environ["PATH"] += ":" + os.path.dirname(sys.executable)
provider = SlurmProvider(partition="main", account="lab", walltime="00:10:00", launcher=SrunLauncher())
pool = HighThroughputExecutor(address="127.0.0.1", max_workers_per_node=1, provider=provider)
with parsl.load(parsl.Config(executors=[pool], strategy_period=1, usage_tracking=0)):
    square = parsl.python_app(lambda n: n * n)
    print(sum(future.result() for future in [square(n) for n in range(10)]), provider.status(["1"])[0].state.name)
)");
  ok("rota start --cpus 2");
  EXPECT_EQ(ok("PATH=$(rota slurm-path):$PATH " + python + " squares.py"), "285 RUNNING");
  await_state("1", "cancelled");
}

class WithMpich : public Instance {
 protected:
  void SetUp() override {
    if (run("command -v mpicc.mpich").status != 0) GTEST_SKIP() << "needs mpich and libmpich-dev";
    // MPICH's ranks listen on every interface.
    if (!enter_private_network()) GTEST_SKIP() << "needs root, for a network namespace";
    write("sum.c", R"(
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char** argv) {
  int rank, size, sum;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (argc > 1 && rank < size - 1) {
    MPI_Send(&rank, 1, MPI_INT, size - 1, 0, MPI_COMM_WORLD);
    pause();
  } else if (argc > 1) {
    // A rank that still used MPI would fail by itself, and perhaps be noticed first.
    while (--size > 0) MPI_Recv(&sum, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    argv[1][0] == 'a' ? MPI_Abort(MPI_COMM_WORLD, 9) : _exit(atoi(argv[1]));
  }
  int own = rank + 1;
  MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("%d of %d on %s: %d\n", rank, size, getenv("ROTA_WORKER"), sum);
  return MPI_Finalize();
})");
    ok("mpicc.mpich sum.c -o sum");
    start("--cpus 2");
    if (GetParam() != Layout::tcp) add_worker("w2", "--cpus 2");
  }
};
INSTANTIATE_TEST_SUITE_P(Layouts, WithMpich,
                         testing::Values(Layout::one_process, Layout::split, Layout::tcp));

TEST_P(WithMpich, AnAllReduceSpansTheWorkers) {
  const std::string across =
      "0 of 4 on w1: 10\n1 of 4 on w1: 10\n2 of 4 on w2: 10\n3 of 4 on w2: 10";
  EXPECT_EQ(ok("rota run --ranks 4 --nodes 2 -- ./sum | sort"), across);
  EXPECT_EQ(ok("rota run --ranks 3 -- ./sum | sort"),
            "0 of 3 on w1: 6\n1 of 3 on w1: 6\n2 of 3 on w2: 6");
  EXPECT_EQ(
      ok("PATH=$(rota slurm-path):$PATH sbatch -QW -n 2 -o out --wrap 'srun ./sum'; sort out"),
      "0 of 2 on w1: 3\n1 of 2 on w1: 3");
  EXPECT_EQ(ok("PATH=$(rota slurm-path):$PATH sbatch -QW -n 2 -t 1 -o out --wrap 'mpirun.mpich "
               "-localhost 127.0.0.1 ./sum'; sort out"),
            "0 of 2 on w1: 3\n1 of 2 on w1: 3");
  EXPECT_THAT(fails(2, "rota run --ranks 1 --nodes 2 -- ./sum"), HasSubstr("counts all the ranks"));
}

TEST_P(WithMpich, OneRanksFailureEndsTheRest) {
  for (const char* ending : {"5", "0", "abort"}) {
    const auto ran = run(std::string{"timeout 60 rota run --ranks 4 --nodes 2 -- ./sum "} + ending);
    EXPECT_THAT(ran.err, HasSubstr("rota: rank 3 ")) << ending;
  }
  EXPECT_THAT(column("state", "--all"), ElementsAre("failed", "failed", "failed"));
  EXPECT_EQ(
      run("rota run --ranks 4 -- sh -c '[ $ROTA_RANK = 2 ] && exit 6; exec sleep 1000'").status, 6);
}

TEST_P(WithMpich, RanksMeetAgainAfterACrashOfTheScheduler) {
  ok("rota submit --ranks 4 --nodes 2 -- sh -c '[ $ROTA_RANK != 3 ] || ./gate g >/dev/null; exec "
     "./sum'");
  await_file("g");
  kill_scheduler();
  open_gate("g");
  restart();
  EXPECT_EQ(ok("rota wait 1; rota logs 1 | grep -c 'of 4 on w.: 10'"), "4");
  EXPECT_EQ(task("1")["attempts"], 1);
}

TEST_F(AsSlurm, RanksOfOpenMpiFailBeforeTheyRunAloneAndOtherProgramsWork) {
  if (run("python3 -c 'import mpi4py' && command -v mpirun.openmpi").status != 0)
    GTEST_SKIP() << "needs openmpi-bin and python3-mpi4py";
  if (!enter_private_network()) GTEST_SKIP() << "needs root, for a network namespace";
  write("size.py", "from mpi4py import MPI\nprint(MPI.COMM_WORLD.size)\n");
  ok("rota start --cpus 2");
  for (const char* command : {"python3 size.py", "sh -c 'python3 size.py || true'",
                              "env OMPI_MCA_ess_singleton_isolated=1 python3 size.py"})
    EXPECT_THAT(fails(1, std::string{"rota run --ranks 2 -- "} + command), HasSubstr("Open MPI"));
  EXPECT_THAT(refused("sbatch -QW -n 2 -o out --wrap 'srun python3 size.py'"), HasSubstr("failed"));
  EXPECT_THAT(read("out"), HasSubstr("the ranks use Open MPI or PMIx"));
  EXPECT_EQ(ok("OMPI_MCA_ess_singleton_isolated=1 rota run --ranks 1 -- python3 size.py"), "1");
  EXPECT_EQ(ok("rota run --ranks 2 -- python3 -c 'import mpi4py; mpi4py.rc.initialize = False; "
               "from mpi4py import MPI; print(end=\"ok\")'"),
            "okok")
      << "it only loads the library";
}

TEST_F(Program, RanksThatCallMpiInitAndNeverJoinAreNoSuccess) {
  write("alone.c", "int mpi_init_(void) { return 0; }\n");
  write("main.c", "int mpi_init_(void);\nint main(void) { return mpi_init_(); }\n");
  ok("cc -shared -fPIC alone.c -o libalone.so; cc main.c $PWD/libalone.so -o main; rota start "
     "--cpus 2");
  EXPECT_THAT(fails(1, "rota run --ranks 2 -- ./main"), HasSubstr("never joined"));
  ok("rota run --ranks 2 -- true");
}

}  // namespace
}  // namespace rota::test
