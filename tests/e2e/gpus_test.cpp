// These tests cover how workers find GPUs, and how instances share them. Files in a mount namespace
// stand in for the drivers.
#include <unistd.h>

#include <csignal>

#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

/// Provides two GPUs whose names no other test uses. `./use NAME` writes its GPUs to NAME.gpus, and
/// then waits at the gate NAME.
class TwoGpus : public Program {
 protected:
  TwoGpus() {
    write("use", "#!/bin/sh\necho $CUDA_VISIBLE_DEVICES >$1.gpus; exec ./gate $1 >/dev/null\n");
    ok("chmod +x use");
  }

  os::Child& run_privately(const std::string& arguments) {
    return in_background(both + "exec rota run --private " + arguments);
  }
  std::string gpus_of(const std::string& name) const {
    await_file(name);
    return ok("cat " + name + ".gpus");
  }
  void await_waiters(int count) const {
    await("a task to wait for a GPU", [&] {
      return run("grep -c 'waiting for a GPU' background.log").out == std::to_string(count) + "\n";
    });
  }

  const std::string first = "GPU-" + std::to_string(os::random_id());
  const std::string second = "GPU-" + std::to_string(os::random_id());
  const std::string both =
      "unset ROTA_GPU_SCOPE; export CUDA_VISIBLE_DEVICES=" + first + "," + second + "; ";
};

TEST_F(TwoGpus, TwoInstancesGetOneEachAndAThirdWaitsWithoutUsingUpItsTime) {
  auto& a = run_privately("--gpus 1 -- ./use a");
  auto& b = run_privately("--gpus 1 -- ./use b");
  EXPECT_THAT((std::vector{gpus_of("a"), gpus_of("b")}),
              testing::UnorderedElementsAre(first, second));
  open_gate("c");
  // A wait is explained after 2 seconds.
  auto& c = run_privately("--gpus 1 --time 1.9s -- ./use c");
  auto& cancelled = run_privately("--gpus 1 -- ./use never");
  await_waiters(2);
  EXPECT_FALSE(has("c.gpus"));
  cancelled.signal(SIGTERM);
  EXPECT_EQ(cancelled.wait(), 128 + SIGTERM);
  open_gate("b");
  EXPECT_EQ(c.wait(), 0);
  EXPECT_EQ(gpus_of("c"), gpus_of("b"));
  open_gate("a");
  EXPECT_EQ(a.wait() + b.wait(), 0);
  EXPECT_FALSE(has("never.gpus"));
}

TEST_F(TwoGpus, AGpuIsSharedInFractionsOnlyWithinAnInstance) {
  auto& other = run_privately("--gpus 0.25 -- ./use other");
  EXPECT_EQ(gpus_of("other"), first);
  ok(both + "rota start --cpus 4; rota submit --gpus 0.5 --array 1-2 -- ./use half{index}");
  EXPECT_EQ(gpus_of("half1"), second);
  EXPECT_EQ(gpus_of("half2"), second);
  ok("echo 0 | tee half1.open other.open; rota wait 1_1");
  EXPECT_EQ(other.wait(), 0);
  auto& whole = run_privately("--gpus 2 -- ./use whole");
  await_waiters(1);
  ok("echo 0 | tee half2.open whole.open");
  EXPECT_EQ(whole.wait(), 0);
}

TEST_F(TwoGpus, ShortTasksOfTwoInstancesNeverHoldOneGpuAtOnce) {
  write("short", "set -e; mkdir $CUDA_VISIBLE_DEVICES; touch began; rmdir $CUDA_VISIBLE_DEVICES");
  ok(both + "rota start --cpus 4; rota submit --gpus 1 --array 1-10000000 -- sh short");
  await("the sweep", [&] { return has("began"); });
  EXPECT_EQ(run_privately("--gpus 1 --array 1-30 -- sh short").wait(), 0);
  EXPECT_EQ(run_privately("--gpus 2 -- true").wait(), 0);
  EXPECT_EQ(status()["jobs"]["failed"], 0);
  ok("rota cancel 1");
}

TEST_F(TwoGpus, AGpuIsFreeAgainAfterACrash) {
  ok(both + "rota start; rota submit --no-requeue --gpus 2 -- ./use crashes");
  const pid_t task = await_file("crashes");
  auto& next = run_privately("--gpus 1 -- sh -c '! kill -0 " + std::to_string(task) + "'");
  await_waiters(1);
  kill_and_await(lines("workers").at(0).at("pid"));
  EXPECT_EQ(next.wait(), 0);
}

TEST_F(TwoGpus, AChildsTasksLockTheirGpusAsAnyOthersDo) {
  auto& other = run_privately("--gpus 1 -- ./use other");
  EXPECT_EQ(gpus_of("other"), first);
  ok(both + "rota start --cpus 4; rota nest --name c --cpus 2 --gpus 1");
  ok("rota resize /c --gpus 2");
  auto& large = in_background("exec rota --at /c run --gpus 2 -- ./use large");
  await_waiters(1);
  ok("echo 0 | tee other.open large.open");
  EXPECT_EQ(other.wait() + large.wait(), 0);
  EXPECT_EQ(gpus_of("large"), first + "," + second);
  ok("rota resize /c --gpus 1 --wait");
  EXPECT_THAT(ok("rota --at /c run --gpus 1 -- printenv CUDA_VISIBLE_DEVICES"),
              testing::AnyOf(first, second));
}

TEST_F(TwoGpus, InstancesThatATaskStartsShareOutItsGpus) {
  auto& outer = run_privately(
      "--gpus 2 -- sh -c 'for name in a b; do rota run --private --gpus 1 -- ./use $name & done; "
      "wait'");
  EXPECT_NE(gpus_of("a"), gpus_of("b"));
  ok("echo 0 | tee a.open b.open");
  EXPECT_EQ(outer.wait(), 0);
}

TEST_F(TwoGpus, AWorkerCannotDeclareMoreGpusThanItSees) {
  for (const std::string command : {"start", "worker"}) {
    EXPECT_THAT(fails(2, both + "rota " + command + " --gpus 4"),
                HasSubstr("more than the 2 GPUs visible in CUDA_VISIBLE_DEVICES"));
  }
  fails(2, "CUDA_VISIBLE_DEVICES= rota start --gpus 1");
  ok(both + "rota start --gpus 1");
  EXPECT_EQ(lines("workers").at(0)["gpus"], 1);
}

class GpuVariables : public Program {
 protected:
  /// Returns what a task gets on a worker that has those variables, when its submitter has others.
  std::string on_worker(const std::string& variables, int gpus) const {
    return ok(variables + R"( rota start >/dev/null 2>&1
      export ROCR_VISIBLE_DEVICES=9 HIP_VISIBLE_DEVICES=9 ZE_AFFINITY_MASK=9 CUDA_DEVICE_ORDER=9
      rota run )" +
              (gpus > 0 ? "--gpus " + std::to_string(gpus) : "") +
              " -- env | grep -E '^(CUDA|ROCR|HIP|ZE)_' | sed s/_VISIBLE_DEVICES// | sort | xargs\n"
              "rota stop >/dev/null 2>&1");
  }
};

TEST_F(GpuVariables, ATasksVariablesComeFromTheWorkerAndTheGrant) {
  EXPECT_EQ(on_worker("", 0), "CUDA=");
  EXPECT_EQ(on_worker("CUDA_VISIBLE_DEVICES=12,13 CUDA_DEVICE_ORDER=PCI_BUS_ID", 1),
            "CUDA=12 CUDA_DEVICE_ORDER=PCI_BUS_ID");
  EXPECT_EQ(on_worker("ROCR_VISIBLE_DEVICES=14,15,16 HIP_VISIBLE_DEVICES=2,1", 2),
            "CUDA=0,1 HIP=0,1 ROCR=16,15");
  EXPECT_EQ(on_worker("HIP_VISIBLE_DEVICES=14", 0), "CUDA= HIP= ROCR=");
  EXPECT_EQ(on_worker("ZE_AFFINITY_MASK=0.0,0.1", 1), "CUDA=0.0 ZE_AFFINITY_MASK=0.0");
  EXPECT_EQ(on_worker("ZE_AFFINITY_MASK=0.0,0.1", 0), "CUDA= ZE_AFFINITY_MASK=4095");
}

/// `./machine DEVICE... -- COMMAND...` runs the command where /dev has those GPU files. The folder
/// `class` is its /sys/class, and `driver` is its /proc/driver.
class GpuDrivers : public Program {
 protected:
  void SetUp() override {
    if (run("test -d /proc/driver && unshare -m true").status != 0)
      GTEST_SKIP() << "a mount namespace needs root";
    write("machine", R"sh(#!/bin/sh -e
[ "$INSIDE" ] || INSIDE=yes exec unshare -m "$0" "$@"
dev=$(mktemp -d); mkdir "$dev/dri"
for name in null urandom; do touch "$dev/$name"; mount --bind /dev/$name "$dev/$name"; done
while [ "$1" != -- ]; do touch "$dev/$1"; shift; done; shift
mount --rbind "$dev" /dev; mount --bind class /sys/class; mount --bind driver /proc/driver
exec "$@"
)sh");
    ok("chmod +x machine; mkdir class driver");
  }

  Json worker_of(const std::string& start) const {
    ok(start + " rota start");
    auto worker = lines("workers").at(0);
    ok("rota stop");
    return worker;
  }
};

TEST_F(GpuDrivers, AmdsDriverListsGpusBesideCpus) {
  const std::string nodes = "class/kfd/kfd/topology/nodes/";
  write(nodes + "0/properties", "cpu_cores_count 64\nsimd_count 0\ndrm_render_minor 0\n");
  for (const std::string node : {"1", "2", "3"}) {
    write(nodes + node + "/properties",
          "cpu_cores_count 0\nsimd_count 440\ndrm_render_minor 13" + node + "\nunique_id 7\n");
  }
  // The second GPU belongs to another container.
  const std::string machine = "./machine kfd dri/renderD131 dri/renderD133 -- ";
  EXPECT_EQ(worker_of(machine)["gpus"], 2);
  EXPECT_EQ(ok(machine + "rota run --private --gpus 2 -- printenv ROCR_VISIBLE_DEVICES"), "0,1");
  // Slurm sets every vendor's variable alike.
  EXPECT_EQ(ok("CUDA_VISIBLE_DEVICES=1 ROCR_VISIBLE_DEVICES=1 ZE_AFFINITY_MASK=1 " + machine +
               "rota run --private --gpus 1 -- sh -c 'printenv ROCR_VISIBLE_DEVICES "
               "HIP_VISIBLE_DEVICES; ls -l /dev/dri | grep ^- | grep -o render.*'"),
            "0\n0\nrenderD133");
  EXPECT_THAT(fails(2, machine + "rota start --gpus 3"), HasSubstr("2 GPUs visible"));
}

/// Has three GPUs, whose files are real devices that read as /dev/zero does.
class ThreeDevices : public GpuDrivers {
 protected:
  void SetUp() override {
    GpuDrivers::SetUp();
    if (IsSkipped()) return;
    write("devices", R"sh(#!/bin/sh -e
[ "$INSIDE" ] || INSIDE=yes exec unshare -m "$0" "$@"
mount -t tmpfs -o dev,mode=755 none /dev; mount --bind driver /proc/driver
mknod -m 666 /dev/null c 1 3; mknod -m 666 /dev/urandom c 1 9
for minor in 40 41 42; do mknod -m 666 /dev/nvidia$minor c 1 5; done
exec "$@"
)sh");
    write("look", R"sh(#!/bin/sh
echo $CUDA_VISIBLE_DEVICES: $(for gpu in /dev/nvidia*; do head -c 1 $gpu >/dev/null 2>&1 && echo ${gpu#/dev/nvidia}; done)
)sh");
    for (const std::string minor : {"40", "41", "42"})
      write("driver/nvidia/gpus/0000:" + minor + ":00.0/information",
            "Model: \t NVIDIA A100-SXM4-80GB\nDevice Minor: \t " + minor + "\n");
    ok("chmod 755 devices look");
    if (run("./devices head -c 1 /dev/nvidia40").status != 0)
      GTEST_SKIP() << "needs to make device files";
  }

  static constexpr const char* as_nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups ";

  /// Runs the command in the folder `home`, beside an instance of a user without privileges.
  void run_as_nobody(const std::string& command, const std::string& first_as_root = "true") {
    write("home/session",
          "export HOME=$PWD TMPDIR=$PWD ROTA_DIR=$PWD/instance PATH=$PWD/bin:$PATH\n"
          "rota start --cpus 1 && " +
              command + "; rota stop\n");
    ok("cp -r " ROTA_BIN_DIR " home/bin; mkdir home/lib; cp -r " ROTA_LIB_DIR
       " home/lib; chmod 755 .; chown -R 65534 home");
    ok("./devices sh -c '" + first_as_root + " && cd home && exec " + as_nobody + "sh session'");
  }
};

TEST_F(ThreeDevices, ATaskCanOpenOnlyItsOwnAndCountsThemFromZero) {
  ok("./devices rota start --cpus 4; rota submit --gpus 1 -- ./gate g");
  await_file("g");
  const auto worker = lines("workers").at(0);
  EXPECT_EQ(worker["labels"]["gpu-model"], "NVIDIA A100-SXM4-80GB");
  EXPECT_EQ(worker["gpus_confined"], true);
  EXPECT_THAT(ok("rota workers"), HasSubstr("GPUs confined"));
  EXPECT_EQ(ok("rota run --gpus 2 -- ./look; rota run --gpus 0.5 -- ./look; rota run -- ./look"),
            "0,1: 41 42\n0: 41\n:");
  EXPECT_EQ(ok("rota run --gpus 1 --array 1-40 -- ./look | grep -c '^0: 4[12]$'"), "40");
  EXPECT_EQ(ok("$(rota slurm-path)/sbatch -QW -n 2 --gpus-per-task=a100:1 -o out --wrap 'echo "
               "$SLURM_JOB_GPUS; srun ./look | sort'; cat out"),
            "1,2\n0: 41 42\n1: 41 42");
  EXPECT_EQ(ok("rota run --gpus 2 -- rota run --private --gpus 1 -- ./look"), "0: 41");
  open_gate("g");
  EXPECT_EQ(ok("rota run --gpus 3 -- ./look"), "0,1,2: 40 41 42");
}

TEST_F(ThreeDevices, AUserWithoutPrivilegesIsConfinedAndKeepsItsOwnId) {
  if (run(std::string{as_nobody} + "unshare -Ur true").status != 0)
    GTEST_SKIP() << "needs user namespaces";
  write("home/job", "#!/bin/sh\n#SBATCH -G 1 -o out\nid -u; head -n 1 $0; srun ../look\n");
  run_as_nobody("$(rota slurm-path)/sbatch -W job");
  EXPECT_EQ(read("home/out"), "65534\n#!/bin/sh\n0: 40\n");
}

TEST_F(ThreeDevices, SshStillReadsItsSettingsInAUserNamespace) {
  if (run(std::string{as_nobody} + "unshare -Ur ssh -V").status != 0)
    GTEST_SKIP() << "needs user namespaces and ssh";
  write("ssh/ssh_config", "Include /etc/ssh/ssh_config.d/*.conf\n");
  write("ssh/ssh_config.d/site.conf", "Port 99\n  include \"more\" absent\n");
  write("ssh/more", "User guest\n");
  ok("chmod -R go+rX ssh");
  // With -G, ssh prints its settings and connects to nothing.
  run_as_nobody("rota run -- sh -c 'ssh -G localhost 2>&1; ls /sys; ../look' >out",
                "mount --bind ssh /etc/ssh");
  EXPECT_THAT(read("home/out"), AllOf(HasSubstr("port 99\n"), HasSubstr("user guest\n"),
                                      HasSubstr("\ndevices\n"), testing::EndsWith("\n:\n")));
}

TEST_F(ThreeDevices, AWorkerSaysWhenItDoesNotConfineThem) {
  write("driver/nvidia/gpus/0000:42:00.0/information", "Model: Tesla T4\nDevice Minor: 42\n");
  ok("./devices rota start --no-gpu-confinement");
  EXPECT_EQ(lines("workers").at(0)["labels"]["gpu-model"], "mixed");
  EXPECT_THAT(ok("rota workers"), HasSubstr("GPUs not confined (--no-gpu-confinement)"));
  EXPECT_EQ(ok("rota run --gpus 1 -- ./look; rota stop"), "0: 40 41 42");
  ok("rm -r instance; rota start --gpus 1");
  EXPECT_EQ(lines("workers").at(0)["why_gpus_not_confined"], "no device files");
}

TEST_F(GpuDrivers, AWorkerInASlurmJobOffersOnlyWhatWasGranted) {
  const std::string machine = " ./machine nvidia20 nvidia21 nvidia22 nvidiactl --";
  EXPECT_EQ(worker_of(machine)["gpus"], 3);
  EXPECT_EQ(worker_of("SLURM_JOB_ID=5" + machine)["gpus"], 0);
  fails(2, "SLURM_JOB_ID=5" + machine + " rota start --gpus 1");
  const auto granted = worker_of(
      "SLURM_JOB_ID=5 SLURM_JOB_GPUS=0,2 SLURM_GPUS_ON_NODE=2 SLURM_MEM_PER_GPU=100" + machine);
  EXPECT_EQ(granted["gpus"], 2);
  EXPECT_EQ(granted["mem"], 200 << 20);
}

TEST_F(GpuDrivers, DevicesAreToldApartWhateverTheyAreCalled) {
  write("driver/nvidia/gpus/0000:3b:00.0/information",
        "Model: \t\t Tesla\nGPU UUID: \t GPU-5ca1ab1e-0000\nDevice Minor: \t 30\n");
  const std::string use = " rota run --private --gpus 1 -- ./gate ";
  auto& by_number = in_background("exec ./machine nvidia30 --" + use + "a");
  await_file("a");
  // Under a device cgroup, this is a GPU 0 too.
  ok("echo 0 | tee b.open c.open; ./machine nvidia31 --" + use + "b");
  auto& by_uuid =
      in_background("CUDA_VISIBLE_DEVICES=GPU-5ca1ab1e exec ./machine nvidia30 --" + use + "c");
  await("it to wait",
        [&] { return read("background.log").find("waiting for a GPU") != std::string::npos; });
  open_gate("a");
  EXPECT_EQ(by_number.wait() + by_uuid.wait(), 0);
}

}  // namespace
}  // namespace rota::test
