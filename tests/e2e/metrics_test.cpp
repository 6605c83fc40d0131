#include <sstream>

#include <regex>
#include "os/files.hpp"
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

/// Returns the value of each series, by its name and its labels other than `path`.
std::map<std::string, double> series_in(const std::string& text) {
  std::map<std::string, double> all;
  std::istringstream lines{text};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('#')) continue;
    const std::string path = "{path=\"/\"";
    const auto labels = line.find(path);
    if (labels == std::string::npos) throw Error("a series without a path: " + line);
    line.erase(labels + 1, path.size() - (line[labels + path.size()] == ',' ? 0 : 1));
    all[line.substr(0, line.rfind(' '))] = std::stod(line.substr(line.rfind(' ')));
  }
  return all;
}

TEST_P(Instance, MetricsCountWhatHappened) {
  start_one("--cpus 4 --mem 8G --resource licence=3", "--preset conservative --set queue-depth=50");
  ok("rota submit --cpus 3 --mem 1G --resource licence=1 --time 1h -- ./gate first");
  await_file("first");
  ok("rota submit --cpus 4 --time 1h -- true; rota submit --hold --array 1-5 -- true; rota submit "
     "--wait --time 1m -- false || true");
  auto series = series_in(ok("rota metrics"));
  const double workers = GetParam() == Layout::tcp ? 2 : 1;
  const std::map<std::string, double> expected{
      {R"(rota_tasks{state="running"})", 1},
      {R"(rota_tasks{state="pending"})", 1},
      {R"(rota_tasks{state="held"})", 5},
      {R"(rota_tasks{state="failed"})", 1},
      {R"(rota_tasks{state="completed"})", 0},
      {R"(rota_task_starts_total{kind="in_order"})", 1},
      {R"(rota_task_starts_total{kind="backfill"})", 1},
      {R"(rota_placement_attempts_total{result="committed"})", 2},
      {R"(rota_placement_attempts_total{result="no_room"})", 0},
      {"rota_task_ends_total{}", 1},
      {"rota_task_failures_total{}", 1},
      {"rota_task_wait_seconds_count{}", 2},
      {"rota_reservations{}", 1},
      {R"(rota_workers{state="up"})", 1},
      {R"(rota_workers{state="drained"})", workers - 1},
      {R"(rota_resources_capacity{resource="cpus"})", 4 * workers},
      {R"(rota_resources_allocated{resource="cpus"})", 3},
      {R"(rota_resources_allocated{resource="mem"})", 1 << 30},
      {R"(rota_resources_allocated{resource="licence"})", 1},
      {R"(rota_preset_info{preset="conservative",plugin="conservative"})", 1},
      {R"(rota_parameter_value{name="reservation-depth"})", 50},
      {R"(rota_parameter_info{name="queue-depth",value="50"})", 1}};
  for (const auto& [name, value] : expected) EXPECT_THAT(series, Contains(Pair(name, value)));
  EXPECT_GE(series["rota_journal_commits_total{}"], 4);
  EXPECT_GE(series["rota_jobs_examined_total{}"], 3);
  EXPECT_GE(series["rota_pass_duration_seconds_count{}"], 3);
  EXPECT_GT(series[R"(rota_overhead_seconds_total{term="execution",part="launch"})"], 0);

  // The two series of the reason for which a job waits go with that job.
  const auto before = series.size() - 2;
  ok("rota cancel 1 2; rota submit --wait --array 1-300 -- true");
  series = series_in(ok("rota metrics"));
  EXPECT_EQ(series.size(), before) << "no series is for a job";
  EXPECT_EQ(series["rota_reservations{}"], 0);
  double starts = 0;
  for (const std::string kind : {"in_order", "backfill", "successor"})
    starts += series["rota_task_starts_total{kind=\"" + kind + "\"}"];
  EXPECT_EQ(starts, series["rota_task_ends_total{}"]);
}

TEST_F(Program, TheMetricsPortIsOnLoopbackAndIsNotShared) {
  ok("rota start --no-worker");
  EXPECT_EQ(status()["metrics"], nullptr);
  ok("rota stop && rota start --cpus 1 --metrics :0");
  const std::string address = status()["metrics"];
  EXPECT_THAT(address, StartsWith("127.0.0.1:"));
  EXPECT_THAT(ok("curl -sf http://" + address + "/metrics"),
              HasSubstr("rota_instance_up{path=\"/\"} 1"));
  EXPECT_EQ(ok("curl -s -o /dev/null -w '%{http_code}' http://" + address + "/journal.db"), "404");
  EXPECT_THAT(fails(1, "rota --dir other start --metrics " + address),
              HasSubstr("Address already in use"));
  EXPECT_THAT(fails(2, "rota --dir other start --metrics 9464"), HasSubstr("is not HOST:PORT"));
  EXPECT_THAT(ok("rota run -- grep SigIgn /proc/self/status"), EndsWith("0000000"))
      << "the server ignores SIGPIPE";
  // Scrapers that never finish their requests hold up neither another nor a stop.
  const auto port = address.substr(address.find(':') + 1);
  for (int nth = 0; nth < 5; ++nth) {
    in_background("exec 3<>/dev/tcp/127.0.0.1/" + port +
                  "; echo $$ >dripping; while printf G >&3; do sleep 0.1; done");
    await_file("dripping");
    ok("rm dripping");
  }
  ok("curl -sf -m 30 http://" + address +
     "/metrics && rota stop && rota start --no-worker --metrics " + address);
  kill_and_await(status()["pid"]);
  EXPECT_EQ(lines("start --no-worker").at(0)["metrics"], address) << "it is kept through a crash";
  ok("rota stop");
  EXPECT_EQ(lines("start --no-worker --forget metrics").at(0)["metrics"], nullptr);
}

class WithPrometheus : public Program {
 protected:
  void SetUp() override {
    if (run(tool("promtool --version")).status != 0)
      GTEST_SKIP() << "needs Prometheus, which `./dev test` fetches";
  }

  static std::string tool(const std::string& command) {
    return "PATH=" ROTA_TOOLS_DIR "/usr/bin:$PATH; " + command;
  }

  void start_prometheus() {
    ok("cp " ROTA_SOURCE_DIR "/deploy/prometheus/* . && sed -i 's/15s/1s/; s/127.0.0.1:9464/" +
       status()["metrics"].get<std::string>() + "/' prometheus.yml");
    server_ = &in_background(tool("exec prometheus --config.file=prometheus.yml "
                                  "--web.listen-address=127.0.0.1:0 --storage.tsdb.path=data"),
                             "prometheus.log");
    await("Prometheus",
          [&] { return read("prometheus.log").find("ready to receive") != std::string::npos; });
    address_ = ok(R"(sed -n 's/.*msg="Listening on" address=\([0-9.:]*\).*/\1/p' prometheus.log)");
  }

  /// Returns the answers to the first query of the dashboard's panel, by the value of that label.
  std::map<std::string, double> panel(const std::string& title, const std::string& label) const {
    const auto dashboard =
        Json::parse(os::try_read_file(ROTA_SOURCE_DIR "/deploy/grafana/rota.json").value());
    std::map<std::string, double> values;
    for (const auto& one : dashboard["panels"]) {
      if (!one["title"].get<std::string>().starts_with(title)) continue;
      const auto expression = std::regex_replace(one["targets"][0]["expr"].get<std::string>(),
                                                 std::regex{R"(\$(instance|path))"}, ".*");
      for (const auto& series : query(expression))
        values[series["metric"][label]] = std::stod(series["value"][1].get<std::string>());
      break;
    }
    return values;
  }

  Json query(const std::string& expression) const {
    write("query", expression);
    const auto reply = Json::parse(
        ok("curl -s --data-urlencode query@query http://" + address_ + "/api/v1/query"));
    if (reply["status"] != "success") throw Error(expression + ": " + reply.dump());
    return reply["data"]["result"];
  }

  void TearDown() override {
    if (server_ != nullptr) kill_and_await(server_->pid());
    Program::TearDown();
  }

 private:
  os::Child* server_ = nullptr;
  std::string address_;
};

TEST_F(WithPrometheus, MetricsAreCleanWhateverUsersCallThings) {
  write("odd.toml", R"([presets."a\"} 1\nrota_forged{path=\"/"]
extends = "easy")");
  ok(R"(rota start --cpus 1 --config odd.toml --preset $'a"} 1\nrota_forged{path="/' --label $'k=\xff"\n' --name 'w"\' --metrics :0)");
  ok("rota run --name $'\\nrota_forged 1' -- true");
  for (const auto& source :
       {std::string{"rota metrics"},
        "curl -sf http://" + status()["metrics"].get<std::string>() + "/metrics"}) {
    const auto checked = run(tool(source + " >metrics && promtool check metrics <metrics"));
    EXPECT_EQ(checked.status, 0);
    EXPECT_EQ(checked.out + checked.err, "");
    EXPECT_THAT(read("metrics"), AllOf(HasSubstr("rota_forged"), Not(HasSubstr("\nrota_forged"))));
  }
}

TEST_F(WithPrometheus, TheAlertsPassTheirTests) {
  EXPECT_THAT(
      ok(tool("cd " ROTA_SOURCE_DIR "/deploy/prometheus && promtool check config prometheus.yml && "
              "promtool test rules alerts_test.yml")),
      HasSubstr("SUCCESS"));
}

TEST_F(WithPrometheus, AServerFindsTheTrueCountsAndAnswersEveryQueryOfTheDashboard) {
  ok("rota start --cpus 3 --metrics :0 && rota submit -- ./gate first && rota submit --hold "
     "--array 1-17 -- true");
  ok("rota submit --wait --array 1-3 -- false || true; rota submit --array 1-10000000 -- sleep "
     "0.01");
  ok("rota nest --name huge --cpus 99; rota worker --name short --cpus 1 --taint spare & until "
     "rota workers | grep -q ^short; do sleep 0.05; done; kill $!; wait");
  start_prometheus();

  const auto dashboard =
      Json::parse(os::try_read_file(ROTA_SOURCE_DIR "/deploy/grafana/rota.json").value());
  int queries = 0;
  for (const auto& panel : dashboard["panels"]) {
    for (const auto& target : panel["targets"]) {
      std::string expression = target["expr"];
      for (const auto& [name, value] : std::map<std::string, std::string>{
               {"$instance", ".*"}, {"$path", ".*"}, {"$__rate_interval", "1m"}}) {
        for (auto place = expression.find(name); place != std::string::npos;
             place = expression.find(name))
          expression.replace(place, name.size(), value);
      }
      await("an answer to " + expression, [&] {
        const auto answer = query(expression);
        return !answer.empty() && answer[0]["value"][1] != "NaN";
      });
      ++queries;
    }
  }
  EXPECT_GE(queries, 20);
  // An alert on a name that is not exported would never fire, whatever its own test says. One
  // name needs a bad worker, so the tests of that check it.
  std::istringstream names{
      ok("grep -o 'rota_[a-z_]*' alerts.yml | sort -u | grep -v worker_failing")};
  for (std::string name; names >> name;) EXPECT_THAT(query(name), Not(IsEmpty())) << name;

  ok("rota hold 4");
  await("the sweep to pause", [&] { return status()["jobs"]["running"] == 1; });
  const auto truth = status()["jobs"];
  EXPECT_EQ(truth["failed"], 3);
  EXPECT_EQ(truth["completed"].get<int>() + truth["held"].get<int>(), 10'000'017);
  await("Prometheus to have " + truth.dump(), [&] {
    Json counts;
    for (const auto& series : query(R"(rota_tasks{path="/"})"))
      counts[series["metric"]["state"]] = std::stoi(series["value"][1].get<std::string>());
    return counts == truth;
  });
}

TEST_F(WithPrometheus, TheDashboardCountsEachWorkerAndEachGpuOfATreeOnce) {
  ok("rota start --cpus 8 --gpus 8 --metrics :0; rota nest --name a --cpus 4 --gpus 4; rota --at "
     "/a nest --name b --share cpus=1 --limit cpus=1");
  ok("rota --at /a/b submit --gpus 1 --array 1-3 -- ./gate g; rota submit --hold -- true");
  await_file("g");
  start_prometheus();
  await("a scrape", [&] { return panel("Waiting tasks", "reason").contains("parent"); });
  EXPECT_EQ(panel("Resources used", "resource")["gpus"], 0.125);
  EXPECT_EQ(panel("Workers", "state")["up"], 1);
  using Values = std::map<std::string, double>;
  EXPECT_EQ(panel("GPUs used", "path"), (Values{{"/", 0}, {"/a", 0}, {"/a/b", 1}}));
  EXPECT_EQ(panel("Waiting tasks", "reason"), (Values{{"held", 1}, {"parent", 2}}));
  EXPECT_GT(panel("Age of the oldest", "reason")["parent"], 0);
}

TEST_F(Program, ASecondOfComputeCountsOnceThroughACrashOfAChildsScheduler) {
  ok("rota start --cpus 1; rota nest --name a; rota --at /a submit -- ./gate g");
  const auto counted = [&](const std::string& path) {
    return std::stod(ok("rota metrics | grep -F 'rota_compute_seconds_total{path=\"" + path +
                        "\"}' | cut -d' ' -f2"));
  };
  await("a second", [&] { return run("rota --at /a status").status == 0 && counted("/a") > 1; });
  const auto crash = std::chrono::steady_clock::now();
  kill_and_await(lines("status --at /a").at(0)["pid"]);
  await("the new scheduler to count",
        [&] { return run("rota --at /a status").status == 0 && counted("/a") > 0; });
  const auto since_restart = counted("/a");
  EXPECT_LE(since_restart,
            std::chrono::duration<double>{std::chrono::steady_clock::now() - crash}.count());
  EXPECT_EQ(counted("/"), 0);
}

}  // namespace
}  // namespace rota::test
