// Choosing jobs by `last`, brackets, ranges and filters, and changing what is chosen.
#include <fmt/format.h>

#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

class Selectors : public Program {
 protected:
  /// Nothing runs, since the instance has no worker.
  void SetUp() override {
    ok(R"(rota start --no-worker
rota submit --name train-a --array 1-12 -- true
rota submit --name train-b --array 1,4,9,16,25,36,49,64,81,100 -- true
rota submit --name plot -- true
rota submit --name plot --group guests -- true)");
  }

  std::string said(const std::string& arguments) const {
    return ok("rota " + arguments + " 2>&1 | grep -v 'no worker can hold'");
  }
};

TEST_F(Selectors, ChooseJobsAndTasks) {
  EXPECT_THAT(column("id", "'1_[2-4,9]'"), ElementsAre("1_2", "1_3", "1_4", "1_9"));
  EXPECT_THAT(column("id", "'1_[1-12:5],3' '2_[5-30]'"),
              ElementsAre("1_1", "1_6", "1_11", "3", "2_9", "2_16", "2_25"));
  EXPECT_THAT(column("id", "3-700"), ElementsAre("3", "4"));
  EXPECT_THAT(column("id", "last"), ElementsAre("4"));
  EXPECT_THAT(column("id", "last_4 --name 'train*'"), ElementsAre("2_4"));
  EXPECT_THAT(column("id", "--name 'p?ot'"), ElementsAre("3", "4"));
  EXPECT_THAT(column("id", "--name plot --group guests --since 1h"), ElementsAre("4"));
  EXPECT_THAT(column("id", "--since 1ms"), IsEmpty());
  ok("ROTA_JOB_GROUP=other rota submit -- true");
  EXPECT_THAT(column("id", "last"), ElementsAre("4")) << "somebody else has submitted job 5";
  ok("rota submit --after-ok last --after-any '1_[2-3]' -- true");
  EXPECT_THAT(task("6")["dependencies"],
              ElementsAre("after-ok 4", "after-any 1_2", "after-any 1_3"));
}

TEST_F(Selectors, EveryCommandTakesTheIdsThatAreListed) {
  EXPECT_EQ(ok("rota jobs | awk 'NR > 1 { print $1 }' | tee ids"), "1_[1-12]\n2_[1-100]\n3\n4");
  const auto with_ids = [&](const std::string& command) {
    return ok("xargs rota " + command + " <ids 2>&1");
  };
  for (const char* command : {"jobs", "show", "why", "logs", "results"}) with_ids(command);
  EXPECT_EQ(with_ids("hold"), "rota: held 24 tasks");
  EXPECT_EQ(with_ids("release"), "rota: released 24 tasks");
  EXPECT_EQ(with_ids("update --priority 1"), "rota: updated 24 tasks");
  EXPECT_EQ(with_ids("cancel"), "rota: cancelled 24 tasks");
  EXPECT_THAT(with_ids("retry"), EndsWith("rota: 24 tasks will run again"));
  EXPECT_EQ(said("cancel --all"), "rota: cancelled 24 tasks");
  EXPECT_THAT(fails(1, "rota wait $(cat ids)"), HasSubstr("24 tasks were cancelled"));
  EXPECT_EQ(with_ids("purge"), "rota: purged 4 jobs (24 tasks)");
}

TEST_F(Selectors, ChangesReachOnlyWhatIsChosen) {
  EXPECT_EQ(said("hold '1_[1-5,9]' 3"), "rota: held 7 tasks");
  EXPECT_EQ(said("cancel --state held --name 'train*'"), "rota: cancelled 6 tasks");
  EXPECT_THAT(column("id", "--state cancelled"),
              ElementsAre("1_1", "1_2", "1_3", "1_4", "1_5", "1_9"));
  EXPECT_EQ(said("hold --all"), "rota: held 17 tasks");
  EXPECT_EQ(said("release --group guests"), "rota: released 1 task");
  EXPECT_EQ(said("retry '1_[4-10]'"), "rota: 3 tasks will run again");
  EXPECT_EQ(said("cancel 3-4"), "rota: cancelled 2 tasks");
  EXPECT_EQ(said("purge --state cancelled"), "rota: purged 2 jobs (2 tasks)");
  EXPECT_THAT(fails(2, "rota purge '1_[1-2]'"), HasSubstr("purged as a whole"));
}

TEST_F(Selectors, OneThatMatchesNothingSaysSoAndChangesNothing) {
  const auto before = ok("rota jobs --all --json");
  for (const std::string command : {"cancel", "hold", "release", "retry", "requeue", "signal TERM",
                                    "update -j 1", "purge", "show", "logs", "results"}) {
    for (const char* selector :
         {"--name 'x*'", "--group nobody", "--state failed", "--since 1ms --name '*'"})
      EXPECT_THAT(fails(1, "rota " + command + " " + selector), HasSubstr("no job matches"))
          << command;
    EXPECT_THAT(fails(2, "rota " + command + " 1 50-60"), HasSubstr("no job has an id in 50-60"));
    EXPECT_THAT(fails(2, "rota " + command + " '1_[1,13-20]'"), HasSubstr("there is no task 1_13"));
    fails(2, "rota " + command);
  }
  EXPECT_THAT(fails(1, "rota wait --name 'x*'"), HasSubstr("no job matches"));
  EXPECT_EQ(said("jobs --name 'x*'"), "rota: no job matches '--name x*'");
  for (const char* id :
       {"1_[", "1_[]", "1_[1%2,7]", "1_[3-1]", "4-3", "1-2_3", "last-3", "", "1_x", "-"})
    fails(2, fmt::format("rota cancel -- 3 '{}'", id));
  fails(2, "rota cancel --all 3");
  EXPECT_THAT(fails(2, "rota purge --since 30d"), HasSubstr("the newest jobs"));
  EXPECT_EQ(ok("rota jobs --all --json"), before);
}

TEST_F(Selectors, CancellingAllLeavesChildren) {
  ok("rota nest --name team --cpus 1");
  EXPECT_THAT(said("cancel 5-9"), StartsWith("rota: left the child team"));
  EXPECT_EQ(
      said("cancel --all"),
      "rota: left the child team as it is: `rota cancel 5` ends it\nrota: cancelled 24 tasks");
}

TEST_P(Instance, RetryChangesOnlyTheNamedTasks) {
  start("--cpus 4 --gpus 2");
  write("try", "echo \"$ROTA_INDEX $MODE $ROTA_CPUS [$CUDA_VISIBLE_DEVICES]\"; test -e fixed\n");
  run("rota submit --wait --array 1-4 --env MODE=old --time 1h -- sh try");
  ok("touch fixed; rota hold 1 || true; rota retry 1_2 --env MODE=new-{index} --cpus 3 --gpus 2 "
     "--time 2h; rota retry 1_3 --mem 1G");
  kill_scheduler();
  restart();
  ok("rota retry 1; rota wait 1");
  EXPECT_EQ(ok("rota logs 1"), "1 old 1 []\n2 new-2 3 [0,1]\n3 old 1 []\n4 old 1 []");
  EXPECT_THAT(column("time", "1"), ElementsAre("3600.0", "7200.0", "3600.0", "3600.0"));
  EXPECT_THAT(column("mem", "1"), ElementsAre("0", "0", "1073741824", "0"));
  EXPECT_THAT(ok("rota show 1_2"), HasSubstr("MODE=new-2 sh try"));
  EXPECT_THAT(ok("rota jobs --all"),
              testing::ContainsRegex(" 1\\.\\.3 +none\\.\\.2 +none\\.\\.1G +1h\\.\\.2h "));
}

TEST_F(Program, RetryOfASpreadTaskLeavesTheOthersOfItsPortionAlone) {
  ok("rota start --cpus 4; rota nest --name a --cpus 4");
  await_state("1", "running");
  ok("rota submit --spread --array 1-4 --time 1h -- ./gate g{index}");
  for (const char* gate : {"g1", "g2", "g3", "g4"}) await_file(gate);
  for (const char* gate : {"g1", "g2"}) open_gate(gate, 1);
  run("rota wait 2_1 2_2");
  // The size that no child has comes last, and must not hold up the other.
  ok("rota retry 2_1 --cpus 2 --time 2h; ! rota wait 2_1; rota retry 2_2 --cpus 16");
  EXPECT_THAT(run("rota retry 2_2 --cpus 2").err, HasSubstr("cancel it and then retry it"));
  open_gate("g1");
  ok("rota retry 2_1; rota wait 2_1");
  for (const char* gate : {"g3", "g4"}) open_gate(gate);
  ok("rota wait 2_3 2_4");
  EXPECT_THAT(column("time", "2"), ElementsAre("7200.0", "3600.0", "3600.0", "3600.0"));
  EXPECT_EQ(lines("--at a show 1_4").at(0)["time"], 3600);
}

TEST_P(Instance, UpdateThrottlesARunningSweep) {
  start_one("--cpus 3");
  ok("rota submit --array 1-8 -- ./gate g{index}");
  for (const char* gate : {"g1", "g2", "g3"}) await_file(gate);
  EXPECT_EQ(ok("rota update last -j 1 2>&1"), "rota: updated 8 tasks");
  for (const char* gate : {"g1", "g2", "g3"}) open_gate(gate);
  await_file("g4");
  await("the limit", [&] { return lines("why 1").at(0)["reason"] == "max-running"; });
  EXPECT_THAT(column("id", "1 --state running"), ElementsAre("1_4"));
  ok("rota update 1 -j none");
  await_file("g6");
  ok("rota cancel 1");
}

TEST_F(Program, SuggestionsKnowOtherSchedulersAndNeverDestroyWork) {
  for (const auto& [typed, meant] : {std::pair{"ls", "'jobs'"},
                                     {"squeue", "'jobs'"},
                                     {"kill 1", "'cancel'"},
                                     {"tpo", "'top'"},
                                     {"submit --gres gpu:1 true", "'--gpus'"},
                                     {"submit --job-name=a true", "'--name'"},
                                     {"run -c4 true", "'--cpus'"},
                                     {"logs -n 5 1", "'--tail'"}})
    EXPECT_THAT(fails(2, std::string{"rota "} + typed),
                HasSubstr(std::string{"did you mean "} + meant));
  for (const char* typed : {"sop", "step", "purg", "merge", "cancle", "requeu", "rm",
                            "access revok", "cancel --al", "purge --forc"})
    EXPECT_THAT(fails(2, std::string{"rota "} + typed),
                Not(testing::ContainsRegex(
                    "mean '(stop|purge|cancel|requeue|access revoke|--all|--force)")));
}

}  // namespace
}  // namespace rota::test
