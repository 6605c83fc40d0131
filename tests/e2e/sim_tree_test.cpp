#include <fmt/core.h>

#include <random>
#include <sstream>

#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

class SimTree : public Program {
 protected:
  /// Returns the figures of each instance, by its path.
  std::map<std::string, Json> figures(const std::string& options) const {
    std::map<std::string, Json> by_path;
    for (const auto& row : lines("sim jobs --tree tree.toml " + options))
      by_path[row["path"]] = row;
    return by_path;
  }
  /// Returns those columns of the schedule, with a space after each row and no header.
  std::string schedule(const std::string& options, const std::string& columns = "3") const {
    return ok("rota sim jobs --tree tree.toml --schedule - " + options +
              " | tail -n +2 | cut -d, -f" + columns + " | paste -sd' '");
  }
  std::string refusal(const std::string& options = "--procs 4") const {
    return fails(2, "rota sim jobs --tree tree.toml " + options);
  }
  /// Fails the test if the schedule ever has more on a worker than that many CPUs. `cpus` gives the
  /// size of each job, in the order of the file.
  void expect_no_overbooking(const std::string& options, const std::vector<int>& cpus,
                             const std::map<std::string, int>& capacity) const {
    std::map<std::string, std::multiset<std::pair<double, int>>> changes;
    std::istringstream rows{schedule(options, "1,3,4,5 --output-delimiter=' '")};
    std::size_t job = 0;
    double start = 0;
    double end = 0;
    for (std::string workers; rows >> job >> start >> end >> workers;) {
      std::istringstream names{workers};
      for (std::string name; std::getline(names, name, '+');)
        changes[name].insert({{start, cpus.at(job - 1)}, {end, -cpus.at(job - 1)}});
    }
    EXPECT_EQ(job, cpus.size());
    for (const auto& [worker, list] : changes) {
      int used = 0;
      for (const auto& [time, change] : list)
        ASSERT_LE(used += change, capacity.at(worker)) << worker << " at " << time;
    }
  }
};

constexpr const char* two_teams = R"([[child]]
name = "a"
share = { cpus = 2 }
[[child]]
name = "b"
share = { cpus = 2 }
)";

/// Team a borrows all 4 CPUs, and team b wants its share 3 s later.
constexpr const char* borrower_and_owner = R"({"at": "a", "array": "1-8", "runtime": "10s"}
{"at": "/b", "array": "1-2", "runtime": "10s", "submit": "3s"}
)";

constexpr int longest_task_s = 120;

/// Holds a job file in which each team submits three bursts. A burst is about 15 minutes of work
/// for 48 CPUs, and the next team's burst comes before it is done or soon after.
struct Bursts {
  Bursts(const std::vector<std::string>& teams, const std::vector<int>& sizes, unsigned seed) {
    std::mt19937 dice{seed};
    const auto below = [&](std::size_t bound) { return static_cast<int>(dice() % bound); };
    for (std::size_t burst = 0; burst < 3 * teams.size(); ++burst) {
      const auto submit = static_cast<int>(burst) * 900 + below(400);
      for (int work = 0; work < 48 * 900;) {
        const auto size =
            cpus.emplace_back(sizes.at(static_cast<std::size_t>(below(sizes.size()))));
        const auto runtime = 30 + below(longest_task_s - 29);
        text += fmt::format(R"({{"at": "{}", "submit": "{}s", "cpus": {}, "time": "{}s"}})",
                            teams[burst % teams.size()], submit, size, runtime) +
                "\n";
        work += size * runtime;
      }
    }
  }

  std::string text;
  std::vector<int> cpus;
};

constexpr const char* three_teams = R"([[child]]
name = "team"
count = 3
share = { cpus = 16 }
)";

TEST_F(SimTree, AShareComesBackAsTheBorrowersTasksEnd) {
  write("tree.toml", two_teams);
  write("jobs", borrower_and_owner);
  EXPECT_EQ(schedule("--procs 4"), "0 0 0 0 10 10 20 20 10 10");
  EXPECT_EQ(ok("rota sim jobs --tree tree.toml --procs 4 --schedule - | sed -n '1p;$p'"),
            "job,submit,start,end,workers,gpus,preset,path\n2_2,3,10,20,worker-1,,easy,/b");

  auto rows = figures("--procs 4");
  EXPECT_EQ(rows["/"]["jobs"], 10);
  EXPECT_EQ(rows["/"]["makespan_s"], 30);
  EXPECT_EQ(rows["/"]["max_below_share_s"], 7);
  EXPECT_EQ(rows["/a"]["max_below_share_s"], 0);
  EXPECT_EQ(rows["/b"]["max_below_share_s"], 7);
  EXPECT_EQ(rows["/b"]["jobs"], 2);
  EXPECT_EQ(rows["/b"]["mean_wait_s"], 7);
  EXPECT_DOUBLE_EQ(rows["/"]["utilization"], 100 / 120.0);
  EXPECT_DOUBLE_EQ(rows["/b"]["utilization"], 20 / 120.0);
  EXPECT_THAT(ok("rota sim jobs --tree tree.toml --procs 4 --report page.html"),
              testing::ContainsRegex("BELOW SHARE\n/ +easy +10 .*\n/b +easy +2 .* 7.0+s$"));
  EXPECT_THAT(ok("cat page.html"), HasSubstr("BELOW SHARE"));

  rows = figures("--procs 4 --until 5s");
  EXPECT_EQ(rows["/b"]["unstarted"], 2);
  EXPECT_EQ(rows["/b"]["max_below_share_s"], 2);
}

TEST_F(SimTree, NoRoomOfAShareGathersForAChildThatHasAllOfItsOwn) {
  write("tree.toml", "[[child]]\nname = \"team\"\ncount = 2\nshare = { cpus = 4 }\n");
  write("jobs", R"({"at": "team-1", "array": "1-200", "runtime": "2m"}
{"at": "team-2", "array": "1-4", "cpus": 2, "submit": "5m", "runtime": "10m"})");
  auto rows = figures("--procs 8");
  EXPECT_EQ(rows["/team-1"]["max_below_share_s"], 0);
  EXPECT_EQ(rows["/"]["makespan_s"], 3600);
}

TEST_F(SimTree, ThreeTeamsWithBurstsUseTheWorkersAsOneInstanceDoes) {
  write("tree.toml", three_teams);
  write("cluster.toml", "[[worker]]\ncount = 6\ncpus = 8\n");
  write("jobs", Bursts{{"team-1", "team-2", "team-3"}, {1}, 1}.text);
  const double flat = lines("sim jobs --cluster cluster.toml").at(0)["utilization"];
  auto rows = figures("--cluster cluster.toml");
  EXPECT_EQ(rows["/"]["unstarted"], 0);
  EXPECT_GE(rows["/"]["utilization"], 0.95 * flat);
  EXPECT_GT(rows["/"]["max_below_share_s"], 0);
  EXPECT_LE(rows["/"]["max_below_share_s"], longest_task_s);

  // It takes the lending to get there, since fixed thirds of the workers fall short.
  write("tree.toml", "[[child]]\nname = \"team\"\ncount = 3\ncpus = 8\nnodes = 2\n");
  EXPECT_LT(figures("--cluster cluster.toml")["/"]["utilization"], 0.95 * flat);
}

TEST_F(SimTree, UnlikeJobsOnUnlikeWorkers) {
  write("tree.toml", three_teams);
  write("cluster.toml", R"([[worker]]
name = "big"
cpus = 24
[[worker]]
name = "medium"
count = 2
cpus = 8
[[worker]]
name = "small"
count = 2
cpus = 4
)");
  const Bursts bursts{{"team-1", "team-2", "team-3"}, {1, 1, 2, 3, 4, 8}, 2};
  write("jobs", bursts.text);
  const double flat = lines("sim jobs --cluster cluster.toml").at(0)["utilization"];
  auto rows = figures("--cluster cluster.toml");
  EXPECT_EQ(rows["/"]["unstarted"], 0);
  EXPECT_GE(rows["/"]["utilization"], 0.95 * flat);
  EXPECT_LE(rows["/"]["max_below_share_s"], longest_task_s);
  expect_no_overbooking(
      "--cluster cluster.toml", bursts.cpus,
      {{"big", 24}, {"medium-1", 8}, {"medium-2", 8}, {"small-1", 4}, {"small-2", 4}});
}

TEST_F(SimTree, ManyLargeJobsDoNotHideASmallOneFromTheParent) {
  write("tree.toml", two_teams);
  write("cluster.toml", "[[worker]]\ncount = 2\ncpus = 3\n");
  std::string jobs;
  for (int limit = 10; limit < 110; ++limit)
    jobs += fmt::format(R"({{"at": "a", "cpus": 2, "time": "{}s"}})", limit) + "\n";
  write("jobs", jobs + R"({"at": "a", "time": "5s"})");
  EXPECT_THAT(schedule("--cluster cluster.toml", "1,3"), testing::EndsWith(" 101,0"));
}

TEST_F(SimTree, SmallTasksDoNotStarveALargeOneThatTheyPass) {
  write("tree.toml", two_teams);
  std::string jobs;
  for (int nth = 0; nth < 200; ++nth) {
    if (nth == 4)
      jobs += R"({"at": "a", "cpus": 2, "runtime": "10s"})"
              "\n";
    for (const char* team : {"a", "b"})
      jobs += fmt::format(R"({{"at": "{}", "runtime": "{}s"}})", team, 7 + nth % 5 * 3) + "\n";
  }
  write("jobs", jobs);
  const auto start =
      ok("rota sim jobs --tree tree.toml --procs 4 --schedule - | grep ^9, | cut -d, -f3");
  EXPECT_LT(std::stod(start), 100) << "the small tasks go on for 1,300 s";
}

TEST_F(SimTree, NoRoomGathersForATaskThatAShareKeepsOut) {
  write("tree.toml", two_teams);
  write("jobs", R"({"at": "a", "array": "1-40", "runtime": "10s"}
{"at": "b", "cpus": 4, "submit": "1s", "runtime": "10s"})");
  EXPECT_EQ(figures("--procs 4")["/"]["makespan_s"], 110);
}

TEST_F(SimTree, ATaskThatAFixedChildKeepsOutHoldsUpNoOther) {
  write("tree.toml", "[[child]]\nname = 'fixed'\n[[child]]\nname = 'a'\nlimit = { cpus = 4 }\n");
  write("jobs", R"({"at": "a", "cpus": 4, "submit": "1s", "runtime": "10s"}
{"at": "a", "array": "1-6", "submit": "1s", "runtime": "10s"})");
  EXPECT_EQ(figures("--procs 4")["/a"]["unstarted"], 1);
}

TEST_F(SimTree, ManyJobsThatFitNowhereHoldUpNoOther) {
  write("tree.toml", two_teams);
  std::string jobs;
  for (int mem = 1; mem < 30; ++mem)
    jobs += fmt::format(R"({{"at": "a", "gpus": 1, "mem": "{}M", "runtime": "5s"}})", mem) + "\n";
  write("cluster.toml", "[[worker]]\ncpus = 4\nmem = '1G'\ngpus = 1\n");
  write("jobs", jobs + R"({"at": "a", "runtime": "5s"})");
  EXPECT_THAT(schedule("--cluster cluster.toml", "1,3"), testing::EndsWith(" 30,0"));
}

TEST_F(SimTree, SharesMoveAsideForALargeTaskThatTheyLeaveRoomFor) {
  write(
      "tree.toml",
      "[[child]]\nname = 'a'\nshare = { cpus = 4 }\n[[child]]\nname = 'b'\nshare = { cpus = 4 }\n");
  write("cluster.toml",
        "[[worker]]\nname = 'big'\ncpus = 8\n[[worker]]\nname = 'small'\ncpus = 4\n");
  for (const std::string large :
       {R"({"at": "a", "cpus": 8,)", R"({"cpus": 4, "require": "name=big",)",
        R"({"cpus": 4, "require": "name=small",)"}) {
    std::string jobs = large + R"( "submit": "20s", "runtime": "10s", "priority": 1})"
                               "\n";
    for (int nth = 0; nth < 300; ++nth) {
      for (const char* team : {"a", "b"})
        jobs += fmt::format(R"({{"at": "{}", "runtime": "{}s"}})", team, 7 + nth % 11) + "\n";
    }
    write("jobs", jobs);
    const auto start =
        ok("rota sim jobs --tree tree.toml --cluster cluster.toml --schedule - | grep ^1, | cut "
           "-d, -f3");
    EXPECT_LE(std::stod(start), 20 + 17) << large;
  }
}

TEST_F(SimTree, SharesHoldThroughThreeLevels) {
  write("tree.toml", R"(preset = "conservative"
[[child]]
name = "lab"
count = 2
share = { cpus = 24 }
  [[child.child]]
  name = "project"
  count = 2
  share = { cpus = 12 }
  preset = "htc"
)");
  write("cluster.toml", "[[worker]]\ncount = 6\ncpus = 8\n");
  write("jobs",
        Bursts{{"lab-1/project-1", "lab-1/project-2", "lab-2/project-1", "lab-2"}, {1}, 3}.text);
  const double flat = lines("sim jobs --cluster cluster.toml").at(0)["utilization"];
  auto rows = figures("--cluster cluster.toml");
  EXPECT_EQ(rows["/"]["preset"], "conservative");
  EXPECT_EQ(rows["/lab-2/project-1"]["preset"], "htc");
  EXPECT_EQ(rows["/lab-1"]["jobs"], rows["/lab-1/project-1"]["jobs"].get<int>() +
                                        rows["/lab-1/project-2"]["jobs"].get<int>());
  EXPECT_EQ(rows["/"]["unstarted"], 0);
  EXPECT_GE(rows["/"]["utilization"], 0.95 * flat);
  EXPECT_GT(rows["/"]["max_below_share_s"], 0);
  EXPECT_LE(rows["/"]["max_below_share_s"], longest_task_s);
}

TEST_F(SimTree, EachFixedChildRunsItsOwnPresetInItsOwnRoom) {
  write("tree.toml", R"([[child]]
name = "strict"
cpus = 4
preset = "fcfs"
[[child]]
name = "outer"
share = { cpus = 4 }
  [[child.child]]
  name = "inner"
  cpus = 4
  preset = "conservative"
)");
  std::string jobs;
  for (const auto* group : {"strict", "inner", "/"}) {
    for (const auto& [cpus, seconds] : {std::pair{2, 30}, {3, 10}, {4, 10}, {1, 100}, {1, 5}})
      jobs += fmt::format(R"({{"group": "{}", "cpus": {}, "time": "{}s"}})", group, cpus, seconds) +
              "\n";
  }
  write("jobs", jobs);
  // These are the starts of the same five jobs on 4 CPUs under fcfs, conservative and easy.
  EXPECT_EQ(schedule("--procs 12"), "0 30 40 50 50 0 30 40 50 0 0 30 100 0 0");
  EXPECT_EQ(figures("--procs 12")["/strict"]["max_below_share_s"], nullptr);
}

TEST_F(SimTree, LimitsAndWeightsDivideIdleRoom) {
  write("tree.toml", R"([[child]]
name = "light"
weight = 1
[[child]]
name = "heavy"
weight = 3
[[child]]
name = "capped"
limit = { cpus = 1 }
)");
  write("jobs", R"({"at": "light", "array": "1-2", "runtime": "10s"}
{"at": "heavy", "array": "1-6", "runtime": "10s"}
{"at": "capped", "array": "1-2", "runtime": "10s", "submit": "1m"}
)");
  EXPECT_EQ(schedule("--procs 4"), "0 10 0 0 0 10 10 10 60 70");
}

TEST_F(SimTree, ReclaimingStopsTasksAndCountsThem) {
  write("tree.toml", std::string{two_teams} + "reclaim-after = \"2s\"\n");
  write("jobs", borrower_and_owner);
  auto rows = figures("--procs 4");
  EXPECT_EQ(rows["/b"]["max_wait_s"], 2);
  EXPECT_EQ(rows["/b"]["max_below_share_s"], 2);
  EXPECT_EQ(rows["/a"]["requeued"], 2);
  EXPECT_EQ(rows["/"]["requeued"], 2);
  EXPECT_EQ(rows["/"]["unstarted"], 0);
}

TEST_F(SimTree, JobsKeepTheirMeaningInAChild) {
  write("tree.toml", two_teams);
  write("cluster.toml", "[[worker]]\ncount = 2\ncpus = 2\ngpus = 1\n");
  write("jobs", R"({"at": "b", "submit": "1m", "runtime": "1.5s"}
{"at": "a", "array": "1-5:2%2", "runtime": "10s"}
{"at": "a", "after-ok": 2, "time": "5s", "runtime": "1h"}
{"at": "a", "after-ok": 3, "runtime": "1s"}
{"at": "a", "after-fail": 3, "runtime": "0"}
{"at": "b", "hold": true, "runtime": "1s"}
{"at": "b", "array": "1-3", "cpus": 2, "nodes": 2, "fail-fast": true, "time": "2s", "runtime": "3s", "submit": "2m"}
{"at": "b", "array": "1-3", "gpus": 1, "runtime": "1s", "submit": "3m"}
{"at": "a", "cpus": 3, "runtime": "1s"}
)");
  EXPECT_EQ(schedule("--cluster cluster.toml", "1-4"),
            ok("rota sim jobs --cluster cluster.toml --schedule - | tail -n +2 | cut -d, -f1-4 | "
               "paste -sd' '"));
  EXPECT_EQ(figures("--cluster cluster.toml")["/"]["unstarted"], 5);
}

TEST_F(SimTree, SaysWhichChildNeverStartedOrEnded) {
  write("tree.toml", R"([[child]]
name = "wide"
cpus = 3
[[child]]
name = "brief"
share = { cpus = 1 }
time = "1m"
)");
  write("cluster.toml", "[[worker]]\ncount = 2\ncpus = 2\n");
  write("jobs", R"({"at": "wide", "runtime": "1s"}
{"at": "brief", "time": "10s"}
{"at": "brief", "time": "10s", "submit": "2m"}
{"time": "10s", "submit": "3m"}
)");
  EXPECT_EQ(schedule("--cluster cluster.toml", "1,3"), "1, 2,0 3, 4,180");
  const auto warnings = run("rota sim jobs --tree tree.toml --cluster cluster.toml").err;
  EXPECT_THAT(warnings, HasSubstr("/wide never started"));
  EXPECT_THAT(warnings, HasSubstr("/brief reached its time limit at 1m"));
}

TEST_F(SimTree, AWaitOfACenturyIsReplayedAtOnce) {
  write("tree.toml", two_teams);
  write("jobs", R"({"at": "a", "array": "1-2", "cpus": 4, "runtime": "36000d"})");
  EXPECT_EQ(schedule("--procs 4"), "0 3110400000");
}

TEST_F(SimTree, TheGroupsOfLogsNameChildren) {
  write("tree.toml", R"([[child]]
name = "group"
count = 2
limit = { cpus = 2 }
  [[child.child]]
  name = "twin"
  weight = 1
[[child]]
name = "physics"
weight = 1
)");
  write("jobs", R"(; MaxProcs: 4
1 0 0 10 1 -1 -1 1 10 -1 1 7 2 -1 -1 -1 -1 -1
2 0 0 10 1 -1 -1 1 10 -1 1 7 1 -1 -1 -1 -1 -1
3 0 0 10 1 -1 -1 1 10 -1 1 7 9 -1 -1 -1 -1 -1
4 0 0 10 1 -1 -1 1 10 -1 1 7 -1 -1 -1 -1 -1 -1
5 0 0 10 3 -1 -1 3 10 -1 1 7 1 -1 -1 -1 -1 -1
)");
  EXPECT_EQ(schedule("", "1,8"), "1,/group-2 2,/group-1 3,/ 4,/");
  const auto warnings = run("rota sim jobs --tree tree.toml").err;
  EXPECT_THAT(warnings, testing::ContainsRegex("no child has their name: .group-9.\n"));
  EXPECT_THAT(warnings, HasSubstr("skipped 1 larger than their child"));

  write("jobs", R"(JobID|JobName|Account|Submit|Elapsed|NCPUS
1|x|physics|2026-01-01T00:00:00|00:00:10|1
2|x|y|physics|2026-01-01T00:00:00|00:00:10|1
3|x|twin|2026-01-01T00:00:00|00:00:10|1
4|x||2026-01-01T00:00:00|00:00:10|1
)");
  EXPECT_EQ(schedule("--procs 4", "1,8"), "1,/physics 2,/physics 3,/ 4,/");
  EXPECT_THAT(run("rota sim jobs --tree tree.toml --procs 4").err,
              testing::ContainsRegex("several children have their name: .twin."));

  write("jobs", R"({"at": "group-1/twin", "group": "physics", "runtime": "1s"})");
  EXPECT_EQ(schedule("--procs 4", "8"), "/group-1/twin");
}

TEST_F(SimTree, RefusesBadInputAndNamesItsLine) {
  write("tree.toml", std::string{two_teams} + "limit = { cpus = 3 }\n");
  const auto second_line = [&](const std::string& keys) {
    write("jobs", "{\"at\": \"a\", \"runtime\": \"1s\"}\n{\"runtime\": \"1s\", " + keys + "}\n");
    return refusal();
  };
  EXPECT_THAT(second_line(R"("at": "c")"), HasSubstr(R"(jobs:2: "at" names no child)"));
  EXPECT_THAT(second_line(R"("at": "")"), HasSubstr(R"(jobs:2: "at" names no child)"));
  EXPECT_THAT(second_line(R"("at": ["a"])"), HasSubstr(R"(jobs:2: "at" takes text)"));
  EXPECT_THAT(second_line(R"("at": "b", "cpus": 4)"),
              HasSubstr("jobs:2: this job needs 4 CPUs, but /b has a limit of 3 CPUs"));
  EXPECT_THAT(second_line(R"("at": "b", "after-ok": 1)"),
              HasSubstr("jobs:2: this job goes to /b and depends on one in /a"));
  EXPECT_THAT(second_line(R"("array": "1-9", "spread": true)"),
              HasSubstr("jobs:2: a replay cannot spread"));
  EXPECT_THAT(fails(2, "rota submit --file jobs"),
              HasSubstr(R"(jobs:1: "at" is only for `rota sim`)"));

  write("jobs", borrower_and_owner);
  EXPECT_THAT(refusal("--procs 3"), HasSubstr("tree.toml:4: b is to be sure of 2 CPUs"));
  EXPECT_THAT(refusal("--procs 4 --preset fcfs"), HasSubstr("write it in the tree file"));
  EXPECT_THAT(refusal("--procs 4 --schedule tree.toml"), HasSubstr("would overwrite"));
  write("tree.toml", "[[child]]\nname = \"a\"\nshar = 2\n");
  EXPECT_THAT(refusal(), HasSubstr("tree.toml:3: "));
  write("tree.toml", "[[child]]\nname = \"a\"\npreset = \"nonesuch\"\n");
  EXPECT_THAT(refusal(), HasSubstr("tree.toml:1: "));
}

}  // namespace
}  // namespace rota::test
