// These tests cover `rota submit --spread`.
#include <csignal>

#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

/// The root has the children /a and /b, jobs 1 and 2, with one CPU each.
class Spread : public Instance {
 protected:
  void start_two(const std::string& worker_options = "--cpus 2") {
    start_one(worker_options);
    ok("for n in a b; do rota nest --name $n && rota --at /$n run -- true; done");
  }
  std::ptrdiff_t lines_in(const std::string& name) const {
    return std::ranges::count(read(name), '\n');
  }
  void await_lines(const std::string& name, std::ptrdiff_t count) const {
    await("lines in " + name, [&] { return lines_in(name) >= count; });
  }
  void await_running(const std::string& id, std::ptrdiff_t count) const {
    await("tasks to run",
          [&] { return std::ranges::count(column("state", id), "running") == count; });
  }
};
INSTANTIATE_TEST_SUITE_P(Layouts, Spread,
                         testing::Values(Layout::one_process, Layout::split, Layout::tcp));

TEST_P(Spread, ASpreadJobIsOneJobToItsUserAndToItsTasks) {
  start_two();
  ok(R"(seq 101 140 | sed 's/^/item /' >items
rota submit --spread --wait --each-line items -- sh -c 'echo "$ROTA_JOB_ID $ROTA_ITEM"; echo $ROTA_DIR >&2')");
  ok("cmp <(rota logs 3) <(seq 40 | awk '{print \"3_\" $1, \"item\", $1 + 100}')");
  EXPECT_EQ(ok("rota logs 3 --stderr | sort -u"), (path() / "instance").string());
  EXPECT_THAT(column("instance", "3"),
              AllOf(Contains("/a"), Contains("/b"), testing::Each(testing::AnyOf("/a", "/b"))));
  EXPECT_THAT(column("attempts", "3"), testing::Each("1"));
  EXPECT_EQ(lines("jobs --recursive --state completed").size(), 42U);
  EXPECT_EQ(ok("rota metrics | awk '/^rota_tasks.*completed/ {a += $2} /^rota_task_ends_total/ {b "
               "+= $2} END {print a, b}'"),
            "42 42");
  EXPECT_EQ(lines("show 2 --at /a").at(0)["portion_of"], (Json{{"path", "/"}, {"id", "3"}}));

  ok("rota submit --spread --wait --array 2-8:2 --output out/%j -- echo {index}");
  EXPECT_EQ(ok("ls out | xargs; rota logs 4 | xargs"), "4_2 4_4 4_6 4_8\n2 4 6 8");
  ok("rota submit --spread --wait --array 1-6 --output all -- echo {index}");
  EXPECT_EQ(ok("sort all | xargs"), "1 2 3 4 5 6");
  EXPECT_EQ(ok("rota run --spread --array 1-2 -- head -c 20000000 /dev/zero | wc -c"), "40000000");
  EXPECT_THAT(fails(2, "rota submit --spread -- true"), HasSubstr("add --array"));
}

TEST_P(Spread, RetriesDependenciesAndFailFastWorkAsForAnyArray) {
  start_two();
  EXPECT_EQ(run("rota submit --spread --wait --retries 1 --array 1-6 -- sh -c 'echo $ROTA_ATTEMPT; "
                "[ $ROTA_ATTEMPT -gt $((ROTA_INDEX % 3)) ]'")
                .status,
            1);
  EXPECT_THAT(column("state", "3"),
              ElementsAre("completed", "failed", "completed", "completed", "failed", "completed"));
  ok("rota submit --spread --after-each 3 --array 1-6 -- true");
  EXPECT_THAT(fails(2, "rota --at /a retry 2"), HasSubstr("portion of job 3 of /"));
  ok("rota retry 3 && rota wait 3 4");
  EXPECT_EQ(ok("rota logs 3 | xargs; rota logs 3_2 --attempt 2"), "2 3 1 2 3 1\n2");

  EXPECT_EQ(run("rota submit --spread --wait --fail-fast --array 1-50 -- sh -c '[ $ROTA_INDEX != 1 "
                "] && exec sleep 100'")
                .status,
            1);
  EXPECT_EQ(std::ranges::count(column("reason", "5"), "fail-fast"), 49);
}

TEST_P(Spread, HoldCancelAndUpdateReachTheChildren) {
  start_two();
  ok("rota submit --spread --array 1-8 -- ./gate g");
  await_running("3", 2);
  await("its output", [&] { return ok("rota logs 3_1") == "before"; });
  EXPECT_THAT(lines("why 3_2").at(0)["message"], HasSubstr("it waits in /a"));
  ok("rota hold 3");
  open_gate("g");
  await_running("3", 0);
  ok("for n in a b; do rota --at /$n wait || true; done");
  EXPECT_EQ(lines_in("g"), 2);
  EXPECT_EQ(std::ranges::count(column("state", "3"), "held"), 6);
  ok("rota release 3 && rota wait 3");
  EXPECT_EQ(lines_in("g"), 8);

  ok("rota submit --spread --array 1-8 -- ./gate h");
  await_running("4", 2);
  const pid_t process = await_file("h");
  ok("rota cancel 4; rota wait 4 || true");
  EXPECT_THAT(column("state", "4"), testing::Each("cancelled"));
  EXPECT_FALSE(is_alive(process));
  EXPECT_EQ(lines_in("h"), 2);

  ok("rota submit --spread --array 1-4 -- ./gate i");
  await_running("5", 2);
  ok("rota update 5 --time 100ms; rota wait 5 || true");
  EXPECT_THAT(column("state", "5"), testing::Each("timeout"));
}

TEST_P(Spread, WhatWaitsInABusyChildMovesToOneWithRoom) {
  start_two();
  ok("rota --at /a submit -- ./gate own");
  await_file("own");
  ok("rota submit --spread --wait --array 1-10 -- true");
  EXPECT_THAT(column("instance", "3"), testing::Each("/b"));
  open_gate("own");
  ok("rota submit --spread --wait -j 1 --array 1-10 -- sh -c 'mkdir lock && sleep 0.02 && rmdir "
     "lock'");
}

TEST_P(Spread, EachTaskRunsOnceThroughCrashesOfTheParentAndOfAChild) {
  start_two();
  ok("rota submit --spread --array 1-1500 -- sh -c 'echo $ROTA_INDEX | tee -a ran'");
  for (int kills = 1; kills <= 6; ++kills) {
    await_lines("ran", 200L * kills);
    kill_and_await(lines(kills % 2 == 0 ? "status" : "status --at /a").at(0)["pid"]);
    if (kills % 2 == 0) restart();
  }
  ok("rota wait 3; cmp <(sort -n ran) <(seq 1500); cmp <(rota logs 3) <(seq 1500)");
}

TEST_P(Spread, TheTasksOfACancelledChildRunElsewhereAndInTheEndOnTheParentsWorkers) {
  start_two();
  ok("rota submit --spread --array 1-6 -- ./gate g");
  await_running("3", 2);
  ok("rota cancel 1");
  await_state("3_1", "pending");
  EXPECT_EQ(task("3_1")["history"][0]["outcome"], "stopped");
  open_gate("g");
  ok("rota wait 3");
  EXPECT_THAT(column("instance", "3"), testing::Each("/b"));

  ok("rota submit --spread --no-requeue --array 1-4 -- ./gate h");
  await_running("4", 1);
  ok("rota cancel 2");
  await_state("4_1", "failed");
  open_gate("h");
  ok("rota wait 4_2 4_3 4_4");
  EXPECT_EQ(task("4_4")["instance"], nullptr);
  EXPECT_EQ(lines_in("h"), 4);
  EXPECT_THAT(run("rota submit --spread --wait --array 1-2 -- true").err,
              HasSubstr("no child that can hold"));
}

TEST_P(Spread, AStopLosesNoResultAndADrainPassesDownTheTree) {
  start_two();
  ok("rota submit --spread --array 1-6 -- ./gate g");
  await_running("3", 2);
  ok("rota --at /a submit -- echo own");
  auto& stopper = in_background("exec rota stop --drain");
  for (const std::string child : {"/a", "/b"})
    await("it to drain",
          [&] { return lines("status --at " + child).at(0)["state"] == "stopping"; });
  open_gate("g");
  EXPECT_EQ(stopper.wait(), 0);
  EXPECT_EQ(lines_in("g"), 2);
  start_one("--cpus 2");
  ok("rota wait 3 && rota --at /a wait");
  EXPECT_THAT(column("attempts", "3"), testing::Each("1"));
  EXPECT_EQ(ok("rota --at /a logs 3"), "own");

  ok("rota submit --spread --array 1-6 -- ./gate h");
  await_running("4", 2);
  ok("rota stop");
  open_gate("h");
  start_one("--cpus 2");
  ok("rota wait 4");
  EXPECT_EQ(task("4_1")["history"][0]["outcome"], "stopped");
  EXPECT_EQ(lines_in("h"), 8);
}

TEST_P(Spread, AChildGivesBackTasksForWhichItsOwnChildrenLeaveNoRoom) {
  start_one("--cpus 8");
  ok("rota nest --name team --cpus 4 && rota --at /team nest --name inner --cpus 2 && rota --at "
     "/team/inner run -- true");
  EXPECT_EQ(ok("rota run --spread --array 1-3 --cpus 3 -- printenv ROTA_INSTANCE | sort -u"), "/");
  EXPECT_EQ(lines("tree").at(1)["jobs"]["cancelled"], 0);
}

TEST_P(Spread, AChildOffersTasksToItsChildrenAndRunsTheRestItself) {
  start_one("--cpus 2");
  ok("rota nest --name a --cpus 2 && rota --at /a nest --name b && rota --at /a/b run -- true");
  ok("rota submit --spread --array 1-8 -- sh -c './gate g; echo $ROTA_JOB_ID'");
  await_running("2", 2);
  open_gate("g");
  ok("rota wait 2");
  EXPECT_THAT(column("instance", "2"), AllOf(Contains("/a"), Contains("/a/b")));
  EXPECT_EQ(ok("rota logs 2 | grep _ | xargs"), "2_1 2_2 2_3 2_4 2_5 2_6 2_7 2_8");
  const auto prediction = lines("overhead --predict --tasks 100 --runtime 1s --fan-out 2").at(0);
  EXPECT_NEAR(prediction["makespan_s"], 50, 10);
  EXPECT_THAT(fails(2, "rota overhead --predict --tasks 9 --runtime 0 --fan-out 3"),
              HasSubstr("a slot for each child"));
}

}  // namespace
}  // namespace rota::test
