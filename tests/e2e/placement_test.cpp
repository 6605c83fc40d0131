// These tests replay hard cases of placement for the checker to judge, and try the options about
// place on a live instance.
#include <sstream>

#include "tests/e2e/fixture.hpp"
#include "tests/support/cases.hpp"

namespace rota::test {
namespace {

class HardCase : public Program {
 protected:
  /// Returns the line of `--json`.
  Json replay(PlacementCase& one, const std::string& options) const {
    auto result = lines("sim --schedule out.csv " + one.write_to(*this) + " " + options).at(0);
    one.read_schedule(read("out.csv"));
    EXPECT_EQ(checker::overcommitment(one.run), "");
    EXPECT_EQ(checker::broken_constraint(one.run), "");
    EXPECT_EQ(result["refused"], 0);
    return result;
  }
  static std::int64_t started_at_once(const PlacementCase& one) {
    return std::ranges::count(one.run.tasks, 0, &checker::Task::start);
  }
  static std::vector<int> tasks_by_worker(const PlacementCase& one) {
    std::vector<int> tasks(one.run.workers.size());
    for (const auto& task : one.run.tasks) ++tasks.at(task.gpus_by_worker.begin()->first);
    return tasks;
  }
};

TEST_F(HardCase, APilotsGpusStayBusyAndItsLargeJobsRun) {
  auto pilot = gpu_pilot();
  replay(pilot, "--preset gpu");
  EXPECT_EQ(started_at_once(pilot), 8);
  EXPECT_LE(std::max(pilot.run.tasks[0].start, pilot.run.tasks[1].start), 80 * 60);
  constexpr std::int64_t span = 6L * 3600;
  std::int64_t busy = 0;
  for (const auto& task : pilot.run.tasks)
    busy += std::min(task.end, span) - std::min(task.start, span);
  EXPECT_GE(busy, 8 * span * 9 / 10);
}

TEST_F(HardCase, FlowFindsTheOnlyWayToPlaceEverything) {
  for (const auto& [seed, choices] : {std::pair{1U, 3U}, {2U, 2U}, {3U, 12U}}) {
    auto tight = tight_fit(seed, 400, choices);
    replay(tight, "--preset flow");
    EXPECT_EQ(started_at_once(tight), 1600) << choices << " choices";
  }
  auto tight = tight_fit(1, 400, 3);
  replay(tight, "--preset easy");
  EXPECT_LT(started_at_once(tight), 1550);
}

TEST_F(HardCase, FlowSpreadsGroupsThatEachShunAWorkerWithFewArcs) {
  for (const auto& [options, most_arcs] :
       {std::pair{"", 100'000}, {"--set topology=none --set max-arcs=2000", 2000}}) {
    auto groups = shunning_groups(1, 800);
    EXPECT_THAT(replay(groups, std::string{"--preset flow "} + options)["counters"]["max_arcs"],
                AllOf(Ge(1000), Le(most_arcs)));
    EXPECT_EQ(started_at_once(groups), 15'200);
    EXPECT_THAT(tasks_by_worker(groups), testing::Each(AllOf(Ge(18), Le(20))));
  }
}

TEST_F(HardCase, FlowGroupsNearlyEqualRequestsAndStillOvercommitsNothing) {
  std::vector<int> arcs;
  for (const char* options : {"", "--set tolerance=0"}) {
    auto groups = small_groups(1, 800);
    add_loners(groups, 20);
    arcs.push_back(replay(groups, std::string{"--preset flow "} + options)["counters"]["max_arcs"]);
    EXPECT_EQ(started_at_once(groups), 15'220);
  }
  EXPECT_LT(2 * arcs[0], arcs[1]);
  EXPECT_LE(arcs[1], 100'000);
}

TEST_F(HardCase, PackAllocatesTheGpusOfAProductionCluster) {
  if (is_sanitized) GTEST_SKIP() << "unoptimised, it takes over a quarter of an hour";
  const std::string generator = ROTA_SOURCE_DIR "/../shared/scenarios/generate.py";
  if (run("test -e '" + generator + "' && command -v python3").status != 0)
    GTEST_SKIP() << "this needs python3 and " << generator;
  const auto milli = [](const Json& amount) { return std::llround(amount.get<double>() * 1000); };
  const auto bytes = [](const Json& size) { return std::stol(size.get<std::string>()) << 20U; };
  constexpr int seeds = 5;
  double allocated = 0;
  for (int seed = 1; seed <= seeds; ++seed) {
    ok("python3 '" + generator + "' openb given " + std::to_string(seed));
    PlacementCase openb;
    std::int64_t gpus = 0;
    for (const auto& worker : Json::parse(ok("python3 -c 'import json, sys, tomllib; "
                                             "print(json.dumps(tomllib.load(sys.stdin.buffer)["
                                             "\"worker\"]))' <given/cluster.toml"))) {
      openb.add_worker({{"cpus", milli(worker["cpus"])},
                        {"gpus", milli(worker["gpus"])},
                        {"mem", bytes(worker["mem"])}});
      gpus += milli(worker["gpus"]);
    }
    std::istringstream pods{read("given/jobs.jsonl")};
    for (std::string line; std::getline(pods, line);) {
      const auto pod = Json::parse(line);
      openb.add_job(
          {std::ssize(openb.run.tasks),
           0,
           {{"cpus", milli(pod["cpus"])}, {"gpus", milli(pod["gpus"])}, {"mem", bytes(pod["mem"])}},
           1,
           30L * 86'400});
    }
    replay(openb, "--preset gpu --set max-wait=never --until 1d");
    std::vector<std::size_t> first_to_wait;
    for (std::size_t nth = 0; const auto& task : openb.run.tasks) {
      if (task.start != checker::not_yet)
        allocated += static_cast<double>(task.each.at("gpus")) / static_cast<double>(gpus);
      if (task.start != task.submit && first_to_wait.size() < 10) first_to_wait.push_back(nth);
      ++nth;
    }
    EXPECT_EQ(checker::idle_room(openb.run, first_to_wait), "");
  }
  EXPECT_GE(allocated / seeds, 0.954);
}

class LivePlacement : public Instance {};
INSTANTIATE_TEST_SUITE_P(Layouts, LivePlacement,
                         testing::Values(Layout::one_process, Layout::split, Layout::tcp));

TEST_P(LivePlacement, APilotFillsItsGpusAndEachTaskSeesItsOwn) {
  start_one("--cpus 10 --gpus 8 --mem 40G", "--preset gpu");
  std::string jobs;
  for (const char* size : {R"("mem": "25G")", R"("mem": "12G")", R"("mem": "4G", "array": "1-16")"})
    jobs +=
        std::string{
            R"({"gpus": 1, "time": "10m", "command": ["sh", "-c", "echo $CUDA_VISIBLE_DEVICES >>gpus; exec sleep 1000"], )"} +
        size + "}\n";
  write("jobs.jsonl", jobs);
  ok("rota submit --file jobs.jsonl");
  await("8 tasks", [&] { return std::ranges::count(read("gpus"), '\n') == 8; });
  EXPECT_EQ(ok("sort gpus | paste -sd' '"), "0 1 2 3 4 5 6 7");
  EXPECT_EQ(task("1")["state"], "pending");
  ok("rota preset use gpu --set max-wait=0");
  EXPECT_EQ(lines("why 1").at(0)["start_kind"], "reserved");
}

TEST_P(LivePlacement, ConstraintsHoldThroughARestartAndWhyNamesThem) {
  start_one("--cpus 4 --label rack=a", "--preset flow");
  add_worker("odd", "--cpus 8 --label rack=a --taint slow");
  ok("rota submit --apart app=noisy@rack -- ./gate shy");
  await_file("shy");
  kill_scheduler();
  restart();
  const auto message = [&](const std::string& options) -> std::string {
    const auto id = ok("rota submit " + options + " -- true");
    await("a reason", [&] { return lines("why " + id).at(0)["constraint"].is_string(); });
    return lines("why " + id).at(0)["message"];
  };
  EXPECT_THAT(message("--tag app=noisy --tolerate slow --require name=odd"),
              HasSubstr("their --apart app=noisy@rack keeps it away from job 1"));
  EXPECT_THAT(message("--require 'rack = b|c'"), HasSubstr("--require rack=b|c keeps it off"));
  EXPECT_THAT(message("--cpus 8"), HasSubstr("the taint slow (see --tolerate)"));
  EXPECT_THAT(message("--with app=db"), HasSubstr("it has --with app=db, and no such task runs"));
  EXPECT_THAT(ok("rota jobs"), HasSubstr("constraint (--with app=db)"));
  EXPECT_THAT(fails(2, "rota run --private --require rack=b -- true"),
              HasSubstr("--require rack=b"));
  EXPECT_EQ(task("2")["tag"], Json{"app=noisy"});

  open_gate("shy");
  await_state("2", "completed");
  EXPECT_EQ(task("2")["workers"], Json{"odd"});
  EXPECT_THAT(ok("rota metrics"),
              testing::ContainsRegex("rota_plugin_figure.*name=\"max_arcs\"} [1-9]"));
}

TEST_P(LivePlacement, ChildrenAndSpreadTasksFollowTheirLabels) {
  start_one("--cpus 2 --label zone=a");
  add_worker("other", "--cpus 2 --label zone=b --taint slow");
  write("tree.toml",
        "[[child]]\nname = 'a'\n[[child]]\nname = 'b'\nrequire = ['zone=b']\ntolerate = 'slow'\n");
  ok("rota deploy tree.toml");
  await_state("2", "running");
  EXPECT_EQ(ok("rota run --spread --array 1-20 --require zone=b --tolerate slow -- printenv "
               "ROTA_INSTANCE | sort -u"),
            "/b");
}

TEST_F(Program, BadPlaceOptionsAreRefusedWithTheCause) {
  for (const auto& [options, words] : std::initializer_list<std::pair<std::string, const char*>>{
           {"--require zone", "is not LABEL=VALUE"},
           {"--prefer zone=", "has an empty value"},
           {"--require 'mem>=4'", "labels are text"},
           {"--tag db", "is not a tag"},
           {"--apart 'a=1|2'", "repeat the option"},
           {"--with a=1@", "after the @"},
           {"--with a=1 --apart a=1", "cannot both hold"},
           {"--tolerate ''", "is empty"},
           {"--array 1-2 --spread --tag a=1", "--spread does not go with"}})
    EXPECT_THAT(fails(2, "rota submit " + options + " -- true"), HasSubstr(words));
  EXPECT_THAT(fails(2, "rota preset show gpu --set max-wait=soon"), HasSubstr("or never"));
  EXPECT_THAT(fails(2, "rota preset show easy --set max-wait=1h"), HasSubstr("does not use"));
  EXPECT_THAT(fails(2, "rota preset show easy --set mem-overcommit=0"), HasSubstr("too small"));
  EXPECT_EQ(
      lines("preset show easy --set mem-overcommit=1.50").at(0)["parameters"]["mem-overcommit"],
      1.5);
}

}  // namespace
}  // namespace rota::test
