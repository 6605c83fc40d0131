#include <unistd.h>

#include <csignal>
#include <sstream>

#include "os/files.hpp"
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

double sum_of(const Json& object) {
  double sum = 0;
  for (const auto& value : object) sum += value.get<double>();
  return sum;
}

struct Delay {
  std::string place;
  int milliseconds = 0;
  std::string term;
  std::string part;  ///< Empty if it belongs to several.
};

std::ostream& operator<<(std::ostream& stream, const Delay& delay) { return stream << delay.place; }

class InjectedDelay : public Program,
                      public testing::WithParamInterface<std::tuple<Delay, bool>> {};

INSTANTIATE_TEST_SUITE_P(
    Each, InjectedDelay,
    testing::Combine(testing::Values(Delay{"journal", 300, "queue", ""},
                                     Delay{"plugin", 700, "schedule", "policy"},
                                     Delay{"launch", 700, "execution", "launch"},
                                     Delay{"codec", 70, "framework", "codec"}),
                     testing::Bool()));

TEST_P(InjectedDelay, AppearsInItsOwnTermAndInNoOther) {
  const auto& [delay, split] = GetParam();
  const Scratch memory{"/dev/shm"};  // A busy disk then adds no delay of its own.
  std::filesystem::create_directory_symlink(memory.path(), path() / "instance");
  write("sleepy.toml", "[presets.sleepy]\nplugin = '" TEST_BUILD_DIR "/sleepy.so'\n");
  ok("cp -rL " TEST_BUILD_DIR
     "/slow . && slow/bin/rota start --cpus 1 --config sleepy.toml --preset sleepy" +
     std::string{split ? " --split" : ""});
  ok("rota run -- true");
  const auto before = lines("overhead").at(0);
  const auto trigger = "slow/lib/rota/slow-" + delay.place;
  write(trigger, std::to_string(delay.milliseconds));
  ok("for n in 1 2 3 4 5; do rota run -- true; done; rm " + trigger);
  const auto after = lines("overhead").at(0);

  double injected = 0;
  std::istringstream slept{read("slow/lib/rota/slept")};
  for (double nanoseconds = 0; slept >> nanoseconds;) injected += nanoseconds / 1e9;
  ASSERT_GT(injected, 1);
  const auto growth = [&](const std::string& pointer) {
    return after.at(Json::json_pointer{pointer}).get<double>() -
           before.at(Json::json_pointer{pointer}).get<double>();
  };
  for (const std::string term : {"queue", "schedule", "execution", "framework"}) {
    EXPECT_NEAR(growth("/" + term + "_s"), term == delay.term ? injected : 0, 0.2 * injected)
        << term;
    EXPECT_LT(growth("/cpu_s/" + term), 0.2 * injected) << "to sleep takes no CPU time: " << term;
  }
  if (!delay.part.empty()) {
    EXPECT_NEAR(growth("/parts/" + delay.part), injected, 0.2 * injected);
  }
  EXPECT_LT(growth("/compute_s"), 0.2 * injected);
  EXPECT_EQ(growth("/tasks"), 5);
  EXPECT_EQ(after["verdict"], "scheduling-bound");
  EXPECT_THAT(after["advice"], HasSubstr("largest term is " + delay.term));
  ok("rota stop");
}

/// Returns the CPU time that the kernel has charged the processes below this one, without their
/// children.
double charged_seconds() {
  double ticks = 0;
  for (const pid_t process : living_descendants()) {
    const auto stat = os::try_read_file("/proc/" + std::to_string(process) + "/stat").value_or(")");
    std::istringstream text{stat.substr(stat.rfind(')') + 1)};
    const std::vector<std::string> fields{std::istream_iterator<std::string>{text}, {}};
    ticks += std::stod(fields.at(11)) + std::stod(fields.at(12));
  }
  return ticks / static_cast<double>(sysconf(_SC_CLK_TCK));
}

TEST_P(Instance, TheCpuTimeOfTheTermsAddsUpToWhatTheKernelCharged) {
  start();
  // The kernel counts in ticks, of which each process may be short by two.
  for (int tasks = 0; charged_seconds() < 1.5; tasks += 500) {
    ok("rota submit --wait --array 1-500 -- true");
    ASSERT_EQ(lines("overhead").at(0)["tasks"], tasks + 500);
  }
  const auto overhead = lines("overhead").at(0);
  const double charged = charged_seconds();
  EXPECT_NEAR(sum_of(overhead["cpu_s"]), charged, 0.15 * charged);
  EXPECT_NEAR(sum_of(overhead["parts"]), overhead["total_s"], 1e-6);
  for (const std::string term : {"queue", "schedule", "execution", "framework"})
    EXPECT_GT(overhead["cpu_s"][term], 0) << term;
  for (const auto& [part, seconds] : overhead["parts"].items()) {
    EXPECT_EQ(seconds > 0, part != "staging") << part;
    EXPECT_NEAR(overhead["per_task_s"][part].get<double>() * overhead["tasks"].get<double>(),
                seconds, 1e-6);
  }
}

TEST_F(Program, TasksThatStillRunCountAsCompute) {
  ok("rota start --cpus 8 && rota submit --array 1-8 -- sleep 600");
  await("the verdict", [&] { return lines("overhead").at(0)["verdict"] == "compute-bound"; });
  const auto running = lines("overhead").at(0);
  EXPECT_EQ(running["tasks"], 0);
  EXPECT_EQ(running["per_task_s"], nullptr);
  ok("rota cancel 1; rota wait 1 || true");
  double held = 0;
  for (const auto& line : lines("jobs 1"))
    held += line["end"].get<double>() - line["start"].get<double>();
  const auto ended = lines("overhead").at(0);
  EXPECT_EQ(ended["tasks"], 8);
  EXPECT_GE(ended["compute_s"], running["compute_s"]);
  EXPECT_LT(ended["compute_s"], 1.5 * held) << "it counts once";
}

TEST_F(Program, ATasksWholeRunCountsOnceThroughAStopAndACrash) {
  const auto compute = [&] { return lines("overhead").at(0)["compute_s"].get<double>(); };
  ok("rota start --cpus 1 && rota submit -- ./gate open");
  await("some compute", [&] { return compute() > 0.5; });
  ok("rota stop --keep-running && rota start --cpus 1");
  await("more", [&] { return compute() > 1; });
  kill_and_await(status()["pid"]);
  ok("rota start --cpus 1");
  await("it to be found again", [&] { return compute() > 1; });
  open_gate("open");
  ok("rota wait 1; rota submit --wait --array 1-100 -- /nonexistent || true");
  const double held = task("1")["end"].get<double>() - task("1")["start"].get<double>();
  EXPECT_THAT(compute(), AllOf(Ge(held - 1), Le(held)));
}

TEST_F(Program, AdviceIsNotDrawnFromNextToNothing) {
  ok("rota start --cpus 1");
  EXPECT_THAT(ok("rota overhead"), HasSubstr("Verdict: none"));
  EXPECT_THAT(ok("rota run -- sleep 1 && rota overhead"), Not(HasSubstr("more items")));
}

TEST_F(Program, OverheadOutlastsARestartAndSinceLeavesOutWhatIsOlder) {
  ok("rota start --cpus 2 && rota submit --wait --array 1-30 -- true");
  const auto first = lines("overhead").at(0);
  ok("rota stop");
  const auto between = os::wall_now();
  ok("rota start --cpus 2");
  await("those tasks to be old", [&] { return lines("overhead --since 1s").at(0)["tasks"] == 0; });
  ok("rota submit --wait --array 1-7 -- true");
  const auto all = lines("overhead").at(0);
  EXPECT_EQ(all["tasks"], 37);
  EXPECT_EQ(all["since"], first["since"]);
  EXPECT_GT(all["total_s"], first["total_s"]);
  const auto age = std::chrono::duration_cast<std::chrono::milliseconds>(os::wall_now() - between);
  EXPECT_EQ(lines("overhead --since " + std::to_string(age.count()) + "ms").at(0)["tasks"], 7);

  ok("rota stop; echo damaged >instance/overhead; rota start --cpus 2");
  EXPECT_EQ(lines("overhead").at(0)["tasks"], 0);
  EXPECT_THAT(read("instance/log"), HasSubstr("overhead cannot be read"));
  EXPECT_EQ(status()["jobs"]["completed"], 37);
}

TEST_F(Program, AFrozenWorkerDoesNotHoldUpTheOverhead) {
  ok("rota start --cpus 1 && rota run -- true");
  const pid_t worker = lines("workers").at(0)["pid"];
  kill(worker, SIGSTOP);
  const auto result = run("rota overhead");
  kill(worker, SIGCONT);
  EXPECT_THAT(result.err, HasSubstr("1 of the instance's processes did not answer"));
  EXPECT_THAT(result.out,
              AllOf(HasSubstr("1 task ended"), HasSubstr("bookkeeping"), HasSubstr("Advice: ")));
}

TEST_F(Program, APredictionNeedsItsFiguresAndMeasuredTasks) {
  ok("rota start --cpus 2");
  EXPECT_THAT(fails(2, "rota overhead --predict --tasks 10"),
              HasSubstr("needs --tasks and --runtime"));
  EXPECT_THAT(fails(2, "rota overhead --tasks 10"), HasSubstr("go with --predict"));
  EXPECT_THAT(fails(2, "rota overhead --predict --tasks 0 --runtime 1s"), HasSubstr("--tasks"));
  EXPECT_THAT(fails(2, "rota overhead --since 30"), HasSubstr("ambiguous"));
  EXPECT_THAT(fails(1, "rota overhead --predict --tasks 10 --runtime 1s"),
              HasSubstr("no task has ended here yet"));
  ok("rota submit --wait --array 1-200 -- true");
  const auto hours = lines("overhead --predict --tasks 10 --runtime 1h").at(0);
  EXPECT_EQ(hours["slots"], 2);
  EXPECT_NEAR(hours["makespan_s"], 5 * 3600, 60);
  EXPECT_EQ(hours["bottleneck"], "compute");
  const auto flood =
      lines("overhead --predict --tasks 100000000 --runtime 1ms --slots 1000000").at(0);
  EXPECT_LT(flood["efficiency"], 0.01);
  EXPECT_NE(flood["bottleneck"], "compute");
  EXPECT_GT(flood["shortest_task_s"], hours["shortest_task_s"]);
}

TEST_F(Program, AKeeperGetsOnlyTheVariablesThatFindItsLibraries) {
  ok("LD_LIBRARY_PATH=/modules/lib rota start --cpus 1");
  EXPECT_EQ(ok("rota run -- sh -c 'tr \"\\0\" \" \" </proc/$PPID/environ'"),
            "LD_LIBRARY_PATH=/modules/lib ");
}

TEST_F(Program, TheVerdictAndThePredictionNameASlowPluginThatKeepsManySlotsIdle) {
  write("slow.toml", "[presets.slow]\nplugin = '" TEST_BUILD_DIR "/ponderous.so'\n");
  ok("rota start --no-worker --config slow.toml --preset slow");
  in_background("exec rota worker --emulate 1 --cpus 100");
  await("the worker", [&] { return status()["workers"] == 1; });
  write("jobs", R"({"array": "1-200", "runtime": "1s"})");
  ok("rota submit --wait --file jobs");

  const auto overhead = lines("overhead").at(0);
  EXPECT_GT(overhead["compute_s"], 10 * overhead["total_s"].get<double>());
  EXPECT_EQ(overhead["verdict"], "scheduling-bound");
  EXPECT_EQ(overhead["saturated_actor"], "policy");
  EXPECT_THAT(ok("rota overhead"), HasSubstr("the policy actor was busy"));
  const auto prediction = lines("overhead --predict --tasks 200 --runtime 1s").at(0);
  EXPECT_EQ(prediction["limit"], "policy");
  EXPECT_GT(prediction["makespan_s"], 200 * 0.02);
}

}  // namespace
}  // namespace rota::test
