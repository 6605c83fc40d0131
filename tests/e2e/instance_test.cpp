// These tests cover the command line, instance folders, presets and access.
#include <csignal>

#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

TEST_F(Program, EveryCommandHasHelpWithAnExample) {
  const auto overview = ok("rota --help");
  for (const std::string command :
       {"start",  "stop",   "status",  "instances", "worker", "workers",     "drain",
        "resume", "submit", "run",     "jobs",      "show",   "logs",        "wait",
        "cancel", "hold",   "release", "retry",     "update", "preset list", "preset show"}) {
    EXPECT_THAT(overview, HasSubstr("  " + command + " "));
    EXPECT_THAT(ok("rota " + command + " --help"),
                testing::ContainsRegex("Example:\n.*rota " + command));
  }
}

TEST_F(Program, BadUsageNamesTheThingAndTheWayOut) {
  const std::map<std::string, std::string> cases{
      {"sumbit", "did you mean 'submit'?"},
      {"submit --cpu 2 -- true", "did you mean '--cpus'?"},
      {"submit --cpus -- true", "--cpus needs a value"},
      {"submit --time 30 -- true", "--time 30 is ambiguous: write 30s or 30m"},
      {"submit --gpus 1.5 -- true", "would split a GPU"},
      {"submit --each-line nowhere -- true", "cannot read nowhere: No such file"},
      {"submit", "no command was given"},
      {"cancel", "ID is missing"},
      {"cancel x", "'x' is not a job id"},
      {"status now", "unexpected 'now'"},
      {"jobs --state runing", "did you mean 'running'?"},
      {"start --preset esay", "did you mean 'easy'?"},
      {"start --set depth=1", "does not use the parameter 'depth'"},
      {"start --mem 4", "write 4M or 4G"},
      {"start --listen 7000", "is not HOST:PORT"}};
  for (const auto& [arguments, message] : cases)
    EXPECT_THAT(fails(2, "rota " + arguments), HasSubstr(message));
  EXPECT_FALSE(has("instance"));
}

TEST_F(Program, OptionValuesAndCommandsAreTakenAsTyped) {
  EXPECT_EQ(ok("rota run --private --priority -3 --env 'A=[x, y]' -j1 sh -c 'echo \"$A\" \"$@\"' - "
               "--json --help -- -0"),
            "[x, y] --json --help -- -0");
}

TEST_F(Program, SetBeatsConfigWhichBeatsThePresetAndWhatItExtends) {
  write(".config/rota/presets.toml",
        "[presets.mine]\nextends = 'hybrid'\nplacement = 'spread'\nqueue-depth = 500\nbatch-window "
        "= '1ms'\n");
  write("rota.toml", "queue-depth = 400\nbatch-window = '2ms'\n");
  const auto shown = lines("preset show mine --config rota.toml --set batch-window=3ms").at(0);
  EXPECT_EQ(shown["plugin"], "conservative");
  EXPECT_EQ(shown["parameters"],
            Json::parse(R"({"reservation-depth":64,"placement":"spread","queue-depth":400,
      "batch-window":"3ms","worker-timeout":"60s","plugin-timeout":"10s","output-limit":"64M",
      "mem-overcommit":1,"disk-share":0.5})"));
  EXPECT_EQ(ok("rota preset list | cut -d' ' -f1 | xargs"),
            "PRESET fcfs fcfs-relaxed easy htc hybrid conservative fair adaptive gpu multilevel "
            "flow mine");
}

TEST_F(Program, StartAndPresetShowWarnWhenQueueDepthCutsReservationDepth) {
  for (const std::string command : {"preset show conservative", "start --preset conservative"}) {
    EXPECT_THAT(run("rota " + command + " --set queue-depth=8 --set reservation-depth=64").err,
                HasSubstr("queue-depth 8 overrides reservation-depth 64"));
  }
  EXPECT_EQ(lines("status")[0]["parameters"]["reservation-depth"], 8);
}

TEST_P(Instance, ASecondStartIsRefusedAndHarmsNothing) {
  start();
  ok("rota submit -- ./gate g");
  await_state("1", "running");
  const auto before = lines("status");
  EXPECT_THAT(fails(1, "rota start --preset fcfs"), HasSubstr("already running"));
  EXPECT_EQ(lines("status"), before);
  open_gate("g");
  ok("rota wait 1");
}

TEST_F(Program, TheDefaultFolderIsPrivateAndNamedForTheHostOrAllocation) {
  const std::string clean = "unset ROTA_DIR; export XDG_STATE_HOME=$PWD/state; ";
  ok(clean + "rota start; rota run -- true; rota show 1; SLURM_JOB_ID=42 rota start; rota stop");
  EXPECT_EQ(ok("stat -c %a state/rota/$(uname -n)"), "700");
  EXPECT_THAT(ok(clean + "rota instances"),
              AllOf(testing::ContainsRegex("slurm-42 +running"), HasSubstr("stopped")));
  ok("rota stop --dir state/rota/slurm-42");
}

TEST_F(Program, StartOverwritesNoFileOfTheUsers) {
  write("instance/access", "mine");
  EXPECT_THAT(fails(1, "rota start"), HasSubstr("would be overwritten"));
  EXPECT_EQ(read("instance/access"), "mine");
}

TEST_F(Program, AWorkerUnderNohupOutlivesAHangUp) {
  ok("rota start --no-worker; rota submit -- ./gate g");
  auto& worker = in_background("exec nohup rota worker");
  await_file("g");
  worker.signal(SIGHUP);
  ok("rota submit --wait --cpus 0.5 --after-ok 1 -- true & echo 0 >g.open; wait $!");
  EXPECT_EQ(task("1")["attempts"], 1);
}

TEST_F(Program, AFolderMayHaveALongPath) {
  EXPECT_EQ(ok("export ROTA_DIR=$PWD/" + std::string(200, 'x') +
               "; rota start --split; rota run -- echo hi; rota stop"),
            "hi");
}

TEST_F(Program, AnotherHostsFolderIsReachedByItsAccessFileOrTakenOver) {
  const std::string move = "sed -i 's/^host .*/host faraway/' instance/instance";
  ok("rota start; " + move);
  EXPECT_THAT(fails(1, "rota jobs"), HasSubstr("runs on faraway"));
  ok("sed -i \"s/^host .*/host $(uname -n)/\" instance/instance; rota stop; " + move);
  EXPECT_THAT(fails(1, "rota start"), HasSubstr("--take-over"));
  ok("rota start --take-over --listen 127.0.0.1:0; " + move + "; rm instance/socket");
  EXPECT_EQ(ok("rota run -- echo hi"), "hi");
}

TEST_F(Program, OnlyHoldersOfTheAccessFileAreAdmitted) {
  ok("rota start --no-worker");
  EXPECT_TRUE(lines("status")[0]["listen"].is_null());
  ok("rota stop; rota start --listen 127.0.0.1:0; rota --dir other start --no-worker --listen "
     "127.0.0.1:0; rota --dir other stop");
  EXPECT_EQ(
      ok("stat -c %a instance/access; cp instance/access copy; rota --access copy run -- echo hi"),
      "600\nhi");
  ok("{ grep -E 'endpoint|server' copy; grep -E 'public|secret' other/access; } >stranger");
  ok("{ grep endpoint copy; grep -v endpoint other/access; } >misdirected");
  for (const std::string command :
       {"status --access stranger", "worker --access stranger", "status --access misdirected"}) {
    EXPECT_THAT(fails(1, "rota " + command), HasSubstr("does not accept this access file"))
        << command;
  }
  EXPECT_THAT(fails(2, "rota status --access gate"), HasSubstr("no access file"));
  EXPECT_EQ(lines("workers").size(), 1U);
}

TEST_F(Program, WorkersWaitForTheInstanceAndGetDistinctNames) {
  in_background("exec rota worker");
  in_background("exec rota worker --access instance/access");
  auto& instance = in_background("exec rota start --foreground --listen 127.0.0.1:0");
  await("three workers",
        [&] { return run("rota workers --json | cut -d, -f1 | sort -u | wc -l").out == "3\n"; });
  instance.signal(SIGINT);
  EXPECT_EQ(instance.wait(), 0);
}

}  // namespace
}  // namespace rota::test
