// These tests cover `rota preset use` and users' own plugins.
#include <csignal>

#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

/// Defines the presets `faulty`, `newer`, `partial` and `text`.
void define_presets(const Shell& shell) {
  shell.write("presets.toml", "[presets.faulty]\nplugin = '" TEST_BUILD_DIR
                              "/faulty.so'\n"
                              "[presets.newer]\nplugin = '" TEST_BUILD_DIR
                              "/newer.so'\n"
                              "[presets.partial]\nplugin = '" TEST_BUILD_DIR
                              "/partial.so'\n"
                              "[presets.text]\nplugin = './presets.toml'\n");
}

const std::string faulty = "faulty --config presets.toml --set fault=";

class Switching : public Instance {
 protected:
  Switching() { define_presets(*this); }
};
INSTANTIATE_TEST_SUITE_P(Layouts, Switching,
                         testing::Values(Layout::one_process, Layout::split, Layout::tcp));

TEST_P(Switching, TakesEffectAtOnceAndDisturbsNoTask) {
  start_one("--cpus 4", "--preset fcfs --set worker-timeout=50s");
  ok("rota submit --cpus 3 --time 1h -- ./gate first && rota submit --cpus 4 --time 1h -- true && "
     "rota submit --time 1m -- true");
  const auto pid = await_file("first");
  EXPECT_EQ(task("3")["reason"], "order");
  ok("rota preset use hybrid --set queue-depth=100 && rota wait 3");
  EXPECT_TRUE(is_alive(pid));
  EXPECT_EQ(status()["plugin"], "conservative");
  EXPECT_EQ(status()["parameters"]["worker-timeout"], "50s");

  kill_scheduler();
  ok("rota start");
  EXPECT_EQ(status()["preset"], "hybrid");
  EXPECT_EQ(status()["parameters"]["queue-depth"], 100);
  open_gate("first");
  ok("rota wait 1 2");
  EXPECT_EQ(task("1")["attempts"], 1);
}

TEST_P(Switching, LosesAndRepeatsNothingInTheMiddleOfASweep) {
  start();
  ok("rota submit --array 1-1500 -- sh -c 'echo $ROTA_INDEX >>ran'");
  const auto switches = ok(R"(n=0
    until [[ $n -gt 0 && -z $(rota jobs 2>/dev/null) ]]; do
      for preset in conservative fcfs htc fcfs-relaxed; do rota preset use $preset || exit; n=$((n + 1)); done
    done; echo $n)");
  EXPECT_GE(std::stoi(switches), 4);
  ok("rota wait 1 && sort -n ran | cmp - <(seq 1500)");
}

TEST_P(Switching, ABadChoiceChangesNothing) {
  start("--cpus 2", "--preset hybrid");
  const auto before = status();
  const auto stored = read("instance/settings");
  const auto refusal = [&](const std::string& arguments) {
    return fails(2, "rota preset use " + arguments);
  };
  EXPECT_THAT(refusal("esy"), HasSubstr("did you mean 'easy'"));
  EXPECT_THAT(refusal("easy --set queue-depth=0"), HasSubstr("queue-depth"));
  EXPECT_THAT(refusal("easy --set strict=true"), HasSubstr("does not use"));
  EXPECT_THAT(
      refusal("newer --config presets.toml"),
      HasSubstr("built for version 4 of the plugin interface, and this Rota has version 3"));
  EXPECT_THAT(refusal("partial --config presets.toml"),
              HasSubstr("it has no rota_plugin_describe"));
  EXPECT_THAT(refusal("text --config presets.toml"), HasSubstr("cannot load the plugin"));
  EXPECT_THAT(refusal(faulty + "refuses-to-start"), HasSubstr("cannot start: no licence"));
  EXPECT_THAT(refusal(faulty + "crashes-at-once"), HasSubstr("crashes (Segmentation fault)"));
  EXPECT_EQ(status(), before);
  EXPECT_EQ(read("instance/settings"), stored);
  EXPECT_THAT(run("rota preset use hybrid --set queue-depth=8").err,
              HasSubstr("queue-depth 8 overrides reservation-depth 64"));
}

TEST_P(Switching, ChangesTheInstancesOwnSettingsToo) {
  start_one("--cpus 2");
  ok("rota preset use easy --set output-limit=1K && rota submit --wait -- seq 100000");
  EXPECT_EQ(ok("rota logs 1 2>/dev/null | head -c 2000 | wc -c"), "1024");
  ok("rota preset use fcfs --set worker-timeout=3s");
  const auto worker = pid_of_worker("w1");
  kill(worker, SIGSTOP);
  await("the worker to be lost",
        [&] { return read("instance/log").find("w1 was silent for 3s") != std::string::npos; });
  kill(worker, SIGCONT);
}

TEST_P(Switching, APluginThatThrowsIsReplacedLoudly) {
  start_one("--cpus 2");
  for (const auto& [fault, words] : {std::pair{"throws", "out of ideas"},
                                     {"throws-a-number", "not a std::exception"},
                                     {"passes-null", "null Job*"}}) {
    ok("rota preset use " + faulty + fault);
    EXPECT_EQ(status()["fault"], nullptr);
    ok("rm -f ran; rota submit --wait --array 1-5 -- sh -c 'echo $ROTA_INDEX >>ran' && sort ran | "
       "cmp - <(seq 5)");
    await("the fault to be known", [&] { return status()["plugin"] == "fcfs"; });
    EXPECT_THAT(status()["fault"], HasSubstr(words));
    EXPECT_THAT(run("rota status").err, HasSubstr("replaced by fcfs"));
    EXPECT_THAT(run("rota submit --wait -- true").err, HasSubstr("replaced by fcfs"));
    EXPECT_THAT(read("instance/log"), HasSubstr(words));
  }
}

TEST_P(Switching, ImpossibleProposalsAreRefusedAndCounted) {
  start_one("--cpus 2");
  ok("rota preset use " + faulty + "overcommits");
  ok(R"(printf '{"command": ["./gate", "%s"]}\n' a b c | rota submit --file -)");
  await("the count", [&] { return status()["refused"] == 4; });
  await_state("2", "running");
  EXPECT_EQ(task("3")["state"], "pending");
  EXPECT_THAT(read("instance/log"), HasSubstr("refused an impossible proposal"));
}

class OwnPlugin : public Program {
 protected:
  OwnPlugin() { define_presets(*this); }
};

TEST_F(OwnPlugin, UnderSplitAPluginThatCrashesOrHangsIsReplacedAndTasksGoOn) {
  ok("rota start --split --cpus 2 --set plugin-timeout=2s && rota submit -- ./gate long");
  const auto pid = await_file("long");
  for (const auto& [fault, words] : {std::pair{"crashes", "crashed (Segmentation fault)"},
                                     {"exits", "exited with status 0"},
                                     {"is-killed", "killed again and again"},
                                     {"hangs", "hung"}}) {
    ok("rota preset use " + faulty + fault);
    ok("rm -f ran; rota submit --wait --array 1-3 -- sh -c 'echo $ROTA_INDEX >>ran' && sort ran | "
       "cmp - <(seq 3)");
    const auto status = lines("status").at(0);
    EXPECT_EQ(status["plugin"], "fcfs");
    EXPECT_THAT(status["fault"], HasSubstr(words));
  }
  EXPECT_TRUE(is_alive(pid));
  EXPECT_EQ(task("1")["attempts"], 1);
}

/// The parameter says where the child's policy actor runs.
class ChildsPlugin : public OwnPlugin, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Places, ChildsPlugin, testing::Values("head", "worker"));

TEST_P(ChildsPlugin, IsReplacedIfItCrashesOrHangsAndTasksGoOn) {
  ok("rota start --cpus 2");
  ok("rota nest --name a --cpus 2 --set plugin-timeout=2s --policy-on " + GetParam());
  ok("rota --at /a submit -- ./gate long");
  const auto pid = await_file("long");
  for (const auto& [fault, words] :
       {std::pair{"crashes", "crashed (Segmentation fault)"}, {"hangs", "hung"}}) {
    await("the policy to be in its place", [&] {
      return lines("status --at /a").at(0)["policy_worker"].is_null() == (GetParam() == "head");
    });
    ok("rota --at /a preset use " + faulty + fault +
       "; rota --at /a submit --wait --array 1-3 -- true");
    const auto status = lines("status --at /a").at(0);
    EXPECT_EQ(status["plugin"], "fcfs");
    EXPECT_THAT(status["fault"], HasSubstr(words));
  }
  EXPECT_TRUE(is_alive(pid));
  EXPECT_EQ(task("1")["attempts"], 1);
}

TEST_F(OwnPlugin, AWorkerThatCannotSeeItGetsItFromTheHead) {
  if (run("unshare -rm true").status != 0)
    GTEST_SKIP() << "this user may have no mounts of its own";
  ok("mkdir hidden; cp " TEST_BUILD_DIR "/sleepy.so hidden; rota start --no-worker");
  write("own.toml", "[presets.own]\nplugin = 'hidden/sleepy.so'\n");
  write("tree.toml", "[[child]]\nname = 'a'\npreset = 'own'\npolicy-on = 'worker'\n");
  in_background(
      "exec unshare -rm sh -c 'mount -t tmpfs none hidden && exec rota worker --name far'");
  ok("rota deploy tree.toml --config own.toml");
  await("the policy to move",
        [&] { return lines("status --at /a").at(0)["policy_worker"] == "far"; });
  ok("rota --at /a submit --wait --array 1-3 -- true");
  const auto status = lines("status --at /a").at(0);
  EXPECT_EQ((Json{status["policy_worker"], status["preset"], status["fault"]}),
            (Json{"far", "own", nullptr}));
  EXPECT_THAT(fails(2, "rota nest --name b --policy-on moon"), HasSubstr("head or worker"));
}

TEST_F(OwnPlugin, AWorkerThatCannotLoadItLeavesItOnTheHead) {
  if (run("unshare -rm true").status != 0)
    GTEST_SKIP() << "this user may have no mounts of its own";
  ok("rota start --no-worker; rota nest --name a --policy-on worker --preset hybrid");
  in_background("exec unshare -rm sh -c 'mount -t tmpfs none " ROTA_LIB_DIR
                "/plugins && exec rota worker'");
  await("a failure", [&] {
    return read("instance/children/1/log").find("ended with status 113") != std::string::npos;
  });
  ok("rota --at /a run -- true");
  EXPECT_EQ(lines("status --at /a").at(0)["preset"], "hybrid");
}

TEST_F(OwnPlugin, WithoutSplitAPluginThatHangsStillLetsJobsBeListedAndTheInstanceStop) {
  ok("rota start --cpus 2 --preset " + faulty + "hangs && rota submit -- true");
  EXPECT_EQ(task("1")["reason"], "policy-busy");
  EXPECT_THAT(fails(1, "rota preset use easy"), HasSubstr("rota stop --keep-running"));
  ok("rota stop && rota start --cpus 2 --preset easy && rota wait 1");
}

TEST_F(OwnPlugin, AReplayOutlastsItsFaultsAndReportsThem) {
  write("jobs", R"({"array": "1-3", "runtime": "1s"})"
                "\n"
                R"({"cpus": 2, "runtime": "1s"})");
  const auto command = "sim jobs --procs 2 --preset " + faulty;
  const auto thrown = run("rota --json " + command + "throws");
  EXPECT_EQ(thrown.status, 1);
  EXPECT_THAT(thrown.err, HasSubstr("out of ideas"));
  EXPECT_EQ(Json::parse(thrown.out)["makespan_s"], 3);
  EXPECT_GT(lines(command + "overcommits").at(0)["refused"], 0);
  const auto idle = lines(command + "dithers").at(0);
  EXPECT_EQ(idle["unstarted"], 4);
  EXPECT_EQ(idle["mean_wait_s"], nullptr);
  EXPECT_THAT(fails(1, "rota " + command + "exits"), HasSubstr("called exit"));
}

TEST_F(OwnPlugin, TheExampleBuildsAgainstAnInstalledRotaAndRunsLiveAndInReplay) {
  EXPECT_LT(std::stoi(ok("wc -l <'" ROTA_SOURCE_DIR "/plugins/example/sjf.cpp'")), 60);
  ok("cmake --install '" ROTA_BIN_DIR
     "/..' --prefix first && mv first prefix && cp -r '" ROTA_SOURCE_DIR "/plugins/example' sjf");
  ok("cmake -S sjf -B sjf/build -G Ninja -DCMAKE_PREFIX_PATH=$PWD/prefix && cmake --build "
     "sjf/build");
  write("jobs", R"({"time": "3h", "command": ["sh", "-c", "echo long >>order"]}
{"time": "1h", "command": ["sh", "-c", "echo short >>order"]}
{"time": "2h", "command": ["sh", "-c", "echo middle >>order"]})");
  const std::string rota = "ROTA_PRESETS=sjf/presets.toml prefix/bin/rota ";
  const auto row =
      Json::parse(ok(rota + "sim jobs --procs 1 --preset sjf --schedule out.csv --json"));
  EXPECT_EQ(row["counters"]["started"], 3);
  EXPECT_EQ(ok("cut -d, -f3 out.csv | paste -sd' '"), "start 10800 0 3600");
  ok(rota + "start --cpus 1 --preset sjf && rota submit --wait --file jobs");
  EXPECT_EQ(read("order"), "short\nmiddle\nlong\n");

  // A plugin that is rebuilt in place takes over at the next switch.
  ok("sed -i 's/return pass.describe/return -pass.describe/' sjf/sjf.cpp && cmake --build "
     "sjf/build");
  ok(rota + "preset use sjf && rm order && rota submit --wait --file jobs");
  EXPECT_EQ(read("order"), "long\nmiddle\nshort\n");

  // The other example remembers each group's use through a restart.
  EXPECT_LT(std::stoi(ok("wc -l <sjf/turns.cpp")), 60);
  ok(rota + "preset use turns && rota submit --wait --group 'a b' -- sleep 0.2 && rota stop");
  ok(rota + "start && rm order");
  write("jobs", R"({"group": "a b", "command": ["sh", "-c", "echo heavy >>order"]}
{"group": "c", "command": ["sh", "-c", "echo light >>order"]})");
  ok("rota submit --wait --file jobs");
  EXPECT_EQ(read("order"), "light\nheavy\n");
}

}  // namespace
}  // namespace rota::test
