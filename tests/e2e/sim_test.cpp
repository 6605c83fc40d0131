#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

class Sim : public Program {
 protected:
  /// Returns those columns of the schedule, with a space after each row and no header.
  std::string schedule(const std::string& arguments, const std::string& columns = "1-4") const {
    return ok("rota sim --schedule - " + arguments + " | tail -n +2 | cut -d, -f" + columns +
              " | paste -sd' '");
  }
  std::string refusal(const std::string& content, const std::string& options = "--procs 4") const {
    write("bad", content);
    return fails(2, "rota sim bad " + options);
  }
};

/// These are the five jobs of the manual, for 4 CPUs.
constexpr const char* five_jobs = R"({"cpus": 2, "time": "30s"}
{"cpus": 3, "time": "10s"}
{"cpus": 4, "time": "10s"}
{"cpus": 1, "time": "100s"}
{"cpus": 1, "time": "5s"}
)";

TEST_F(Sim, ComparesPresetsSideBySide) {
  write("five", five_jobs);
  EXPECT_EQ(schedule("five --procs 4 --preset fcfs", "3"), "0 30 40 50 50");
  EXPECT_EQ(schedule("five --procs 4", "3"), "0 30 100 0 0");
  EXPECT_EQ(schedule("five --procs 4 --preset conservative", "3"), "0 30 40 50 0");
  EXPECT_EQ(
      schedule(
          "five --procs 4 --preset easy --preset htc --set htc:queue-depth=1 --set queue-depth=9",
          "3"),
      "0 30 100 0 0 0 30 40 50 50");
  EXPECT_THAT(ok("rota sim five --procs 4 --preset fcfs --preset easy"),
              testing::ContainsRegex("fcfs +easy\n.*\nMean wait +34.0s +26.0s \\*\n"));

  const auto row = lines("sim five --procs 4").at(0);
  EXPECT_EQ(row["preset"], "easy");
  EXPECT_EQ(row["jobs"], 5);
  EXPECT_EQ(row["p95_wait_s"], 100);
  EXPECT_EQ(row["makespan_s"], 110);
  EXPECT_DOUBLE_EQ(row["mean_bounded_slowdown"], (1 + 4 + 11 + 1 + 1) / 5.0);
  EXPECT_DOUBLE_EQ(row["utilization"], (60 + 30 + 40 + 100 + 5) / 440.0);
  EXPECT_EQ(row["passes"], 6);
}

TEST_F(Sim, StopsAfterThePassAtUntil) {
  write("six", std::string{five_jobs} + R"({"runtime": "1s", "submit": "31s"})");
  EXPECT_EQ(schedule("six --procs 4 --until 30s"), "1,0,0,30 2,0,30, 3,0,, 4,0,0, 5,0,0,5 6,,,");
  const auto row = lines("sim six --procs 4 --until 30s").at(0);
  EXPECT_EQ(row["makespan_s"], 30);
  EXPECT_EQ(row["unstarted"], 1);
}

TEST_F(Sim, JobFilesKeepTheirLiveMeaning) {
  write("jobs", R"({"submit": "1m", "runtime": "1.5s"}
# Neither this nor the next line has a position.

{"array": "1-5:2%2", "runtime": "10s", "command": ["false"]}
{"after-ok": 2, "time": "5s", "runtime": "1h"}
{"after-ok": 3, "runtime": "1s"}
{"after-fail": 3, "runtime": "0"}
{"hold": true, "runtime": "1s"}
{"array": "1-3", "cpus": 4, "fail-fast": true, "time": "2s", "runtime": "3s", "submit": "2m"}
)");
  EXPECT_EQ(schedule("jobs --procs 4"),
            "1,60,60,61.5 2_1,0,0,10 2_3,0,0,10 2_5,0,10,20 3,0,20,25 4,0,, 5,0,25,25 6,0,, "
            "7_1,120,120,122 7_2,120,, 7_3,120,,");
  EXPECT_THAT(run("rota sim jobs --procs 4").err, HasSubstr("4 of 11 jobs never started"));
}

TEST_F(Sim, BatchWindowMergesEventsIntoOnePass) {
  write("jobs", R"({"array": "1-3", "runtime": "1s"})");
  EXPECT_EQ(schedule("jobs --procs 1 --set batch-window=10s", "3"), "0 10 20");
}

TEST_F(Sim, PlacesOnADescribedCluster) {
  write("cluster.toml", R"([[worker]]
name = "cpu"
count = 2
cpus = 4
mem = "8G"
labels = { rack = "a" }
[[worker]]
name = "big,gpu"
cpus = 4
gpus = 4
resource = ["licence=1"]
)");
  write("jobs", R"({"nodes": 2, "cpus": 4, "runtime": "1m"}
{"gpus": 2, "mem": "1T", "runtime": "1m"}
{"array": "1-2", "gpus": 0.5, "resource": ["licence=1"], "runtime": "1m"}
)");
  EXPECT_EQ(ok("rota sim jobs --cluster cluster.toml --schedule -"),
            R"(job,submit,start,end,workers,gpus,preset
1,0,0,60,cpu-1+cpu-2,,easy
2,0,0,60,"big,gpu",0+1,easy
3_1,0,0,60,"big,gpu",2,easy
3_2,0,60,120,"big,gpu",0,easy)");
  write("log", "1 0 0 10 8 -1 -1 -1 -1\n2 0 0 10 13 -1 -1 -1 -1\n");
  EXPECT_EQ(schedule("log --cluster cluster.toml", "1,5"), "1,cpu-1+cpu-2");

  const auto cluster_refusal = [&](const std::string& text) {
    write("cluster.toml", text);
    return fails(2, "rota sim jobs --cluster cluster.toml");
  };
  EXPECT_THAT(cluster_refusal("[[worker]]\ncpus = 2\ngpu = 1"),
              HasSubstr("cluster.toml:3: unknown key 'gpu': did you mean 'gpus'?"));
  EXPECT_THAT(cluster_refusal("[[worker]]\ncpus = 2\nmem = 16"),
              HasSubstr("cluster.toml:3: --mem 16 is ambiguous"));
  EXPECT_THAT(cluster_refusal("[[worker]]\nmem = '1G'"),
              HasSubstr("cluster.toml:1: this worker has no `cpus`"));
  EXPECT_THAT(cluster_refusal("[[worker]]\nname='a'\ncpus=1\n[[worker]]\nname='a'\ncpus=1"),
              HasSubstr("cluster.toml:4: two workers are named 'a'"));
  EXPECT_THAT(cluster_refusal("[worker]\ncpus = 2"), HasSubstr("only [[worker]] tables"));
  EXPECT_THAT(cluster_refusal(""), HasSubstr("has no worker"));
}

TEST_F(Sim, ReadsSwfLogsPlainOrGzipped) {
  write("log",
        "; MaxNodes: 1\r\n;MaxProcs:  4\r\n"
        "7 5.9 0 10.9 2 -1 -1 -1 -1 0\r\n"  // This job has decimals, and no request.
        "3 0 0 50 1 -1 -1 4 20 0\r\n"       // This job is out of order, and ends at its limit.
        "8 -1 0 10 1 -1 -1 1 10 0\r\n9 6 0 0 1 -1 -1 1 10 0\r\n10 6 0 5 0 -1 -1 -1 10 0\r\n11 6 0 "
        "5 5 -1 -1 5 10 0");
  EXPECT_EQ(schedule("log"), "7,5,20,30 3,0,0,20");
  ok("(head -n 3 log | gzip; tail -n +4 log | gzip) >packed");
  EXPECT_EQ(schedule("- <packed"), "7,5,20,30 3,0,0,20");
  EXPECT_EQ(lines("sim packed").at(0)["skipped"], 4);
  EXPECT_EQ(lines("sim packed --procs 5").at(0)["skipped"], 3);
  EXPECT_THAT(fails(2, "head -c 40 packed >cut; rota sim cut"),
              HasSubstr("cut is a damaged gzip file"));
}

TEST_F(Sim, ReadsSacctByItsColumnNames) {
  write("acct", R"(State|JobName|Timelimit|End|Start|Submit|JobID|NCPUS|NNodes|AllocTRES
COMPLETED|a|b|01:00:00|2026-03-01T08:30:00|2026-03-01T08:00:00|2026-03-01T08:00:00|41|8|2|cpu=8,gres/gpu:a100=2,mem=2G,node=2
COMPLETED|batch||2026-03-01T08:30:00|2026-03-01T08:00:00|2026-03-01T08:00:00|41.batch|4|1|
FAILED|c|UNLIMITED|2026-03-02T09:00:00|2026-03-01T09:00:00|2026-03-01T08:10:00|42_3|2|1|cpu=2
TIMEOUT|d|05:00|2026-03-01T09:05:20|2026-03-01T09:00:00|2026-03-01T08:20:00|43|1|1|cpu=1
CANCELLED by 1000|e|1-00:00:00|2026-03-01T08:25:00|None|2026-03-01T08:21:00|44|1|1|
CANCELLED by 1000|f|10:00|2026-03-01T08:25:00|2026-03-01T08:25:00|2026-03-01T08:21:00|45|1|1|
PENDING|g|Partition_Limit|Unknown|Unknown|2026-03-01T08:22:00|46_[1-9]|1|1|
RUNNING|h|10:00|Unknown|2026-03-01T09:00:00|2026-03-01T08:23:00|47|1|1|cpu=1
)");
  EXPECT_EQ(schedule("acct --procs 8"), "41,0,0,1800 42_3,600,1800,88200 43,1200,1800,2100");
  const auto result = run("rota sim acct --json");
  EXPECT_EQ(Json::parse(result.out)["skipped"], 5);
  EXPECT_THAT(result.err, HasSubstr("replaying on 8 CPUs"));
  EXPECT_THAT(result.err,
              HasSubstr("1 that are steps of jobs, 1 that have not ended, 3 that never started"));
  write("cluster.toml", "[[worker]]\ncount = 2\ncpus = 16\ngpus = 1");
  EXPECT_THAT(schedule("acct --cluster cluster.toml", "1,5,6"),
              HasSubstr("41,worker-1+worker-2,0+0 42_3,worker-1, "));

  write("raw", "JobIDRaw|Submit|ElapsedRaw|TimelimitRaw|AllocCPUS|\n5|1700000000|100|1|1K|\n");
  EXPECT_EQ(schedule("raw --procs 1024"), "5,0,0,60");
  write("saved",
        "Jobs of "
        "May\r\n\r\n\"jobid\";JOBNAME;Submit;Elapsed;NCPUS\r\n5;\"a;b|c\";1700000000;01:40;2\r\n;;;"
        ";\r\n");
  EXPECT_EQ(schedule("saved --procs 2"), "5,0,0,100");
}

TEST_F(Sim, BadInputIsNamedWithItsLine) {
  EXPECT_THAT(refusal(""), HasSubstr("bad is empty"));
  EXPECT_THAT(refusal("hello\n"), HasSubstr("bad:1: this is not an SWF log"));
  EXPECT_THAT(refusal("; x\n1 0 0 5 1 -1 -1 1 5\n2 0 0 5"), HasSubstr("bad:3: 4 fields"));
  EXPECT_THAT(refusal("1 0 0 5 1 -1 -1 1 50 0\n2 0 0 5 1 -1 -1 1 5"),
              HasSubstr("bad:2: the last line has fewer fields"));
  EXPECT_THAT(refusal("; x\n1 0 0 five 1 -1 -1 1 5\n"), HasSubstr("bad:2: field 4 is 'five'"));
  EXPECT_THAT(refusal("1 0 0 1e30 1 -1 -1 1 5\n"), HasSubstr("bad:1: field 4 is too large"));
  EXPECT_THAT(refusal("1 0 0 5 1 -1 -1 1 5\n", ""), HasSubstr("add --procs N"));
  EXPECT_THAT(refusal("JobID  JobName\n"), HasSubstr("--parsable2"));
  EXPECT_THAT(refusal("JobID|Elapsed|NCPUS\n"), HasSubstr("bad:1: there is no column Submit"));
  EXPECT_THAT(refusal("JobID|Submit|Elapsed|NCPUS\n1|Ystday 09:00|10:00|1\n"),
              HasSubstr("bad:2: Submit 'Ystday 09:00' is not a time"));
  EXPECT_THAT(refusal("{\"cpus\": 1}"), HasSubstr("bad:1: a replay must know how long"));
  EXPECT_THAT(refusal("{\"runtime\": 60}"), HasSubstr("ambiguous"));
  EXPECT_THAT(refusal(R"({"runtime": "1s", "after-ok": 1})"),
              HasSubstr("bad:1: cannot wait for job 1"));
  EXPECT_THAT(refusal(five_jobs, ""), HasSubstr("add --procs N or --cluster"));
  EXPECT_THAT(refusal(five_jobs, "--procs 4 --set esy:queue-depth=1"),
              HasSubstr("did you mean 'easy'"));
  EXPECT_THAT(refusal(five_jobs, "--procs 4 --preset easy,hybrid --set reservation-depth=2"),
              HasSubstr("--set PRESET:K=V"));
  EXPECT_THAT(refusal(five_jobs, "--procs 4 --schedule ./bad"), HasSubstr("would overwrite"));
  EXPECT_EQ(read("bad"), five_jobs);
  EXPECT_THAT(run("rota sim bad --procs 4 --preset hybrid --set queue-depth=8").err,
              HasSubstr("queue-depth 8 overrides reservation-depth 64"));
}

TEST_F(Sim, TheExampleWorkloadIsWhatItsGeneratorMakes) {
  const std::string folder = ROTA_SOURCE_DIR "/docs/examples";
  ok("'" + folder + "/generate.sh' | cmp - '" + folder + "/workload.jsonl'");
  const auto rows = lines("sim '" + folder + "/workload.jsonl' --procs 64 --preset fcfs,easy");
  EXPECT_GT(rows.at(0)["mean_wait_s"].get<double>(), 2 * rows.at(1)["mean_wait_s"].get<double>());
}

TEST_F(Sim, HistoryReplaysTheInstancesOwnJobs) {
  ok("rota start --cpus 2 --name own && rota submit --wait --array 1-4 -- sleep 0.1 && rota submit "
     "--hold -- true");
  ok("rota submit --wait --cpus 2 --after-ok 1 -- true && rota cancel $(rota submit --hold -- "
     "true)");
  EXPECT_EQ(schedule("--history", "1,5"), "1_1,own 1_2,own 1_3,own 1_4,own 3,own");
  EXPECT_EQ(lines("sim --history").at(0)["skipped"], 2);
  const auto first = task("1_1");
  EXPECT_NEAR(std::stod(schedule("--history", "4")),
              first["end"].get<double>() - first["start"].get<double>(), 1e-5);
  EXPECT_GE(lines("sim --history --procs 1").at(0)["max_wait_s"].get<double>(), 0.3);
  ok("rota stop");
}

class LiveAndReplayed : public Instance {};
INSTANTIATE_TEST_SUITE_P(Layouts, LiveAndReplayed,
                         testing::Values(Layout::one_process, Layout::split));

// The test ends the live tasks in the order in which they end in the replay. Limits are minutes
// apart, so no decision depends on how long that takes.
TEST_P(LiveAndReplayed, StartInTheSameOrder) {
  constexpr std::array cpus{3, 6, 2, 1, 8, 4, 1, 2, 5, 1, 3, 1, 7, 2};
  constexpr std::array hours{9, 4, 20, 3, 2, 6, 30, 1, 5, 8, 2, 12, 3, 7};
  std::string jobs;
  for (std::size_t nth = 0; nth < cpus.size(); ++nth) {
    jobs += Json{{"cpus", cpus[nth]},
                 {"time", std::to_string(hours[nth] * 3600 + (300 << nth % 4)) + "s"},
                 {"runtime", std::to_string((1 << (nth * 5 % 14)) + 1000) + "ms"},
                 {"command", {"./gate", "job" + std::to_string(nth + 1)}}}
                .dump() +
            "\n";
  }
  write("jobs", jobs);
  std::set<std::string> orders;
  for (const std::string preset : {"fcfs", "easy", "conservative"}) {
    ok("rm -rf instance job[0-9]*; rota sim jobs --procs 8 --schedule out.csv --preset " + preset);
    start("--cpus 8", "--preset " + preset);
    ok("rota submit --file jobs");
    std::istringstream ends{ok("tail -n +2 out.csv | sort -t, -k4,4g | cut -d, -f1,4 | tr , ' '")};
    for (std::string job, end; ends >> job >> end;) {
      const auto started = std::stoul(ok("awk -F, 'NR > 1 && $3 < " + end + "' out.csv | wc -l"));
      await("the replay's starts",
            [&] { return column("id", "--state running,completed").size() >= started; });
      open_gate("job" + job);
      ok("rota wait " + job);
    }
    auto tasks = lines("jobs --all");
    std::ranges::stable_sort(tasks, {}, [](const Json& one) { return one["start"].get<double>(); });
    std::string live;
    for (const auto& one : tasks) live += (live.empty() ? "" : " ") + one["id"].get<std::string>();
    EXPECT_EQ(live, ok("tail -n +2 out.csv | sort -s -t, -k3,3g | cut -d, -f1 | paste -sd' '"))
        << preset;
    orders.insert(live);
    ok("rota stop");
  }
  EXPECT_EQ(orders.size(), 3U);
}

}  // namespace
}  // namespace rota::test
