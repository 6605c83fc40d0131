#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

class InChromium : public Program {
 protected:
  void SetUp() override {
    if (run("command -v chromium").status != 0) GTEST_SKIP() << "needs chromium";
  }

  /// Returns what `report_probe.js` finds on the page. The browser can look up no host.
  Json look_at(const std::string& page) const {
    return Json::parse(ok(
        "{ cat " + page +
        "; echo '<script>'; cat " ROTA_SOURCE_DIR
        "/tests/e2e/report_probe.js; echo '</script>'; } >probed.html\n"
        "((EUID != 0)) || sandbox=--no-sandbox\n"
        "chromium --headless $sandbox --disable-gpu --disable-quic --no-first-run "
        "--disable-background-networking "
        "--disable-component-update --disable-sync --no-proxy-server --host-resolver-rules='MAP * "
        "~NOTFOUND' "
        "--user-data-dir=profile --window-size=1200,900 --dump-dom \"file://$PWD/probed.html\" "
        ">dom\n"
        R"sh(printf %b "$(sed -n 's/.*<html[^>]*>SEEN \([^ ]*\) .*/\1/p' dom | sed 's/%/\\x/g')")sh"));
  }
};

TEST_F(InChromium, AReplaysPageShowsTheScheduleOfEachPreset) {
  write("jobs.jsonl", R"({"cpus": 3, "time": "100s", "runtime": "100s", "grace": "0"}
{"cpus": 4, "time": "100s", "runtime": "100s", "grace": "0"}
{"cpus": 1, "time": "100s", "runtime": "100s", "grace": "0"}
)");
  EXPECT_THAT(ok("rota sim jobs.jsonl --procs 4 --preset easy --preset fcfs --report out.html"),
              HasSubstr("Mean wait"));
  EXPECT_THAT(read("out.html"),
              AllOf(Not(HasSubstr("src=")), Not(HasSubstr("href=")), Not(HasSubstr("://"))));
  const auto seen = look_at("out.html");
  EXPECT_EQ(seen["summary"], "In view: 3.33 min; workers: 1; starts: 3, of which backfilled: 1.");
  EXPECT_EQ(seen["utilisation"], "CPUs 100%");
  EXPECT_NEAR(seen["backfilledShare"], 0.1, 0.02) << "an eighth of the plot, which has margins";
  EXPECT_THAT(seen["tips"], ElementsAre(StartsWith("1 \ncompleted, on"),
                                        StartsWith("3 \ncompleted, backfilled")));
  EXPECT_THAT(seen["zoomed"], HasSubstr("starts: 1, of which backfilled: 0"));
  EXPECT_EQ(seen["lastPreset"], "In view: 5 min; workers: 1; starts: 3, of which backfilled: 0.");
  EXPECT_THAT(seen["tables"], AllOf(HasSubstr("easyfcfs"), HasSubstr("Mean wait33.3s *1m40s"),
                                    HasSubstr("bookkeeping")));
}

TEST_F(InChromium, TransfersShowOnTheTimeline) {
  ok("rota start --cpus 1; head -c 20M /dev/zero >a; rota run --stage-in a --stage-out a:b -- "
     "true; rota report out.html");
  const auto seen = look_at("out.html");
  EXPECT_GT(seen["stagingPixels"][0], 0);
  EXPECT_GT(seen["stagingPixels"][1], 0);
  EXPECT_THAT(seen["tips"][1], AllOf(HasSubstr("staged in 20M, and 0B from the cache"),
                                     HasSubstr("staged out 20M")));
}

TEST_F(InChromium, AnInstancesPageOpensWithItsJobsItsFailuresAndALaneForEachGpu) {
  ok("rota start --name box --cpus 2 --gpus 3; rota run --name fit --gpus 2 -- sleep 1");
  run("rota run --name broken --array 1-2 -- sh -c 'echo \"<img src=x> lost\" >&2; exit 3'");
  ok("rota report out.html");
  const auto seen = look_at("out.html");
  EXPECT_THAT(seen["sections"], ElementsAre("Jobs", "Failures", "GPUs"));
  EXPECT_THAT(
      seen["tables"].get<std::string>(),
      testing::ContainsRegex("2broken[^\n]*failed2 failed.*1fit[^\n]*completed1 completed"));
  EXPECT_THAT(seen["failures"], AllOf(HasSubstr("2 tasks failed: exit code 3 2_[1-2]"),
                                      HasSubstr("| <img src=x> lost")));
  EXPECT_EQ(seen["foreignElements"], 0);
  EXPECT_THAT(seen["laneTips"], ElementsAre(StartsWith("1 fit\n"), StartsWith("1 fit\n"), ""));
}

TEST_F(InChromium, UsersTextStaysTextOnAnInstancesPage) {
  const std::string text = R"(</script><img src=x><!--<script>"{data}\&amp;)";
  write("text", text);
  ok(R"sh(export ROTA_DIR='<b>{title}'; trap 'rota stop' EXIT
rota start --cpus 1 --name "$(cat text)"; rota run --name "$(cat text)" -- sleep 0.5; rota report out.html)sh");
  const auto seen = look_at("out.html");
  EXPECT_EQ(seen["foreignElements"], 0);
  EXPECT_THAT(seen["heading"], HasSubstr("<b>{title}"));
  EXPECT_THAT(seen["tips"][0], StartsWith("1 " + text + "\ncompleted, on " + text + "\n"));
  EXPECT_THAT(seen["tables"], AllOf(HasSubstr("fcfseasyconservative"), HasSubstr("launch")));
}

TEST_F(InChromium, APageHoldsAHundredThousandTasks) {
  write("jobs.jsonl", R"({"array": "1-100000", "runtime": "1m"})");
  write("cluster.toml", "[[worker]]\nname = 'n'\ncpus = 20\ncount = 50\n");
  ok("rota sim jobs.jsonl --cluster cluster.toml --report out.html");
  EXPECT_LT(read("out.html").size(), 8'000'000U);
  const auto seen = look_at("out.html");
  EXPECT_EQ(seen["summary"],
            "In view: 1.67 h; workers: 50; starts: 100,000, of which backfilled: 0.");
  EXPECT_THAT(seen["filtered"], HasSubstr("workers: 1; starts: 2,000,"));
}

TEST_F(InChromium, AWideJobIsOneStartAndWorkersThatHaveLeftHadWhatTheyUsed) {
  ok("rota start --cpus 1 --gpus 1 && rota submit --nodes 2 --gpus 1 -- sleep 0.2");
  auto& worker = in_background("exec rota worker --cpus 1 --gpus 1");
  ok("rota wait 1");
  kill_and_await(worker.pid());
  await("it to be missed", [&] { return status()["workers"] == 1; });
  ok("rota report out.html");
  const auto seen = look_at("out.html");
  EXPECT_THAT(seen["summary"], HasSubstr("workers: 2; starts: 1,"));
  const std::string legend = seen["utilisation"];
  const auto cpus = legend.substr(5, legend.find('%') - 4);
  EXPECT_EQ(legend, "CPUs " + cpus + "GPUs " + cpus);
  ok("rota report none.html --since 0");
  EXPECT_THAT(read("none.html"), HasSubstr(R"("id":[])"));
}

TEST_F(InChromium, AnInstanceWithoutTasksOrWorkersHasAPageToo) {
  ok("rota start --no-worker && rota report out.html");
  EXPECT_THAT(look_at("out.html")["summary"], HasSubstr("workers: 0; starts: 0"));
}

TEST_F(Program, AReportReplacesNothingButItsOwnFile) {
  write("jobs.jsonl", R"({"runtime": "1s"})");
  EXPECT_THAT(fails(2, "rota sim jobs.jsonl --procs 1 --report ./jobs.jsonl"),
              HasSubstr("would overwrite"));
  EXPECT_THAT(fails(2, "rota sim jobs.jsonl --procs 1 --report a --schedule a"),
              HasSubstr("would overwrite"));
  EXPECT_THAT(fails(2, "rota sim jobs.jsonl --procs 1 --report - --json"),
              HasSubstr("both go to stdout"));
  EXPECT_THAT(fails(2, "rota sim jobs.jsonl --procs 1 --report no/such.html"),
              HasSubstr("cannot write no/such.html"));
  write("out.html", std::string(1'000'000, 'x'));
  EXPECT_THAT(fails(1, "rota report out.html"), HasSubstr("no instance is running"));
  ok("rota start --no-worker");
  EXPECT_THAT(fails(2, "rota report out.html --preset eazy"), HasSubstr("did you mean"));
  EXPECT_EQ(read("out.html").size(), 1'000'000U);
  ok("rota report out.html");
  EXPECT_THAT(read("out.html"), EndsWith("</html>\n"));
}

}  // namespace
}  // namespace rota::test
