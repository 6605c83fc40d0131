// These tests cover graphs in one job file, and which jobs a bare `rota wait` reports.
#include <fmt/core.h>

#include "tests/e2e/fixture.hpp"
#include "tests/support/dice.hpp"

namespace rota::test {
namespace {

using Graphs = Program;

TEST_F(Graphs, AGraphRunsInTheSameOrderLiveAndInReplay) {
  const int jobs = is_sanitized ? 500 : 10'000;
  Dice dice{1};
  std::string text;
  for (int nth = 1; nth <= jobs; ++nth) {
    Json line{{"ref", fmt::format("n{}", nth)}, {"command", {"true"}}, {"runtime", "1s"}};
    if (dice.one_in(5)) line["priority"] = dice.from(-1, 2);
    for (auto count = nth == 1 ? 0 : dice.from(0, 2); count > 0; --count) {
      const auto earlier = dice.from(std::max(1, nth - dice.among({5, 1000})), nth - 1);
      line[dice.among({"after-ok", "after-any"})].push_back(fmt::format("n{}", earlier));
    }
    text += line.dump() + "\n";
  }
  write("graph.jsonl", text);
  const Scratch memory{
      "/dev/shm"};  // The order holds for as long as a commit takes under a second.
  std::filesystem::create_directory_symlink(memory.path(), path() / "instance");
  ok("rota start --cpus 1 --set queue-depth=all && rota submit --wait -- true");
  ok("rota submit --wait --file graph.jsonl");

  std::map<double, int> live;
  for (const auto& job : lines("jobs --all"))
    live[job["start"]] = std::stoi(job["id"].get<std::string>()) - 1;
  live.erase(live.begin());
  std::string live_order;
  for (const auto& [start, position] : live) live_order += std::to_string(position) + "\n";
  ok("rota sim graph.jsonl --procs 1 --set queue-depth=all --schedule schedule.csv");
  write("live", live_order);
  EXPECT_EQ(std::ssize(live), jobs);
  EXPECT_EQ(ok("tail -n +2 schedule.csv | sort -t, -k3 -g | cut -d, -f1 | diff - live | head"), "");
}

TEST_F(Graphs, AGraphNamesLinesTasksAndOldJobsAndIsSubmittedWholeOrNotAtAll) {
  ok("rota start --cpus 4 && rota submit -- ./gate old && touch nothing");
  const auto refusal = [&](const std::string& second_line) {
    write("bad", R"({"ref": "a", "array": "1-2", "command": ["true"]})"
                 "\n" +
                     second_line + "\n");
    return fails(2, "rota submit --file bad");
  };
  EXPECT_THAT(refusal(R"({"after-ok": [1], "command": ["true"]})"),
              AllOf(HasSubstr("bad:2"), HasSubstr("ambiguous"), HasSubstr("\"job:1\""),
                    HasSubstr("\"ref\"")));
  EXPECT_THAT(refusal(R"({"after-ok": "b", "ref": "b", "command": ["true"]})"),
              HasSubstr("no earlier line"));
  EXPECT_THAT(refusal(R"({"ref": "a", "command": ["true"]})"), HasSubstr("an earlier line has"));
  EXPECT_THAT(refusal(R"({"ref": 7, "command": ["true"]})"), HasSubstr("would read as an id"));
  EXPECT_THAT(refusal(R"({"after-ok": "a_3", "command": ["true"]})"), HasSubstr("no task"));
  EXPECT_THAT(refusal(R"({"after-each": "a", "command": ["true"]})"), HasSubstr("not a sweep"));
  EXPECT_THAT(refusal(R"({"after-ok": ["a", "job:9"], "command": ["true"]})"),
              HasSubstr("no job 9"));
  EXPECT_EQ(lines("jobs --all").size(), 1U);

  write(
      "good",
      R"({"ref": "prep", "after-ok": "job:1", "array": "1-2", "command": ["./gate", "prep{index}"]}
{"ref": "none", "after-ok": "prep_1", "each-line": "nothing", "command": ["false"]}
{"after-ok": "none", "command": ["true"]}
{"after-each": "prep", "array": "1-2", "command": ["true"]}
{"after-fail": "prep", "command": ["true"]}
)");
  EXPECT_EQ(ok("rota submit --file good"), "2\n3\n4\n5");
  EXPECT_EQ(lines("why 2").at(0)["blocked_by"], Json{"1"});
  EXPECT_EQ(lines("why 3").at(0)["blocked_by"], Json{"2_1"});
  open_gate("old");
  open_gate("prep1");
  ok("rota wait 3 4_1");
  open_gate("prep2", 1);
  ok("rota wait 5");
  EXPECT_EQ(task("4_2")["state"], "cancelled");
}

TEST_F(Graphs, ALineMayReplaceTheOutputOfItsPrerequisiteButNotOfItsSibling) {
  ok("rota start --cpus 1");
  const auto line = [&](const std::string& ref, const std::string& after, const std::string& file) {
    // A task frees its CPU before its output has arrived, so c could otherwise overtake b.
    const auto wait =
        ref == "c" ? "until [ -e " + (path() / file).string() + " ]; do sleep 0.01; done; " : "";
    Json object{{"ref", ref},
                {"stage-out", file},
                {"command", {"sh", "-c", wait + "echo " + ref + " >" + file}}};
    if (!after.empty()) object["after-ok"] = after;
    return object.dump() + "\n";
  };
  write("graph", line("a", "", "chain") + line("b", "a", "twins") + line("c", "a", "twins") +
                     line("d", "b", "chain"));
  EXPECT_THAT(run("rota submit --wait --file graph").err,
              HasSubstr("several tasks send an output"));
  EXPECT_THAT(column("state", "--all"),
              ElementsAre("completed", "completed", "failed", "completed"));
  EXPECT_EQ(ok("cat chain twins twins.attempt-1"), "d\nb\nc");
}

TEST_F(Graphs, WhatAFailedAttemptLeftIsNoInputOfItsDependant) {
  write("graph",
        R"({"ref": "sim", "array": "1-3", "retries": 1, "stage-out": "o:parts/{index}", )"
        R"("command": ["sh", "-c", "echo $ROTA_INDEX >o; [ $ROTA_INDEX.$ROTA_ATTEMPT != 2.1 ]"]}
{"after-ok": "sim", "stage-in": "parts/*:p", "command": ["ls", "p"]}
{"after-ok": "sim", "stage-in": "parts:p", "command": ["ls", "p"]}
{"after-ok": "sim", "stage-in": "parts/*.attempt-*:p", "command": ["ls", "p"]}
)");
  ok("rota start --cpus 2 && rota submit --wait --file graph");
  EXPECT_EQ(ok("for job in 2 3 4; do rota logs $job | xargs; done"), "1 2 3\n1 2 3\n2.attempt-1");
}

TEST_P(Instance, ABareWaitReportsEachEarlierFailureOnce) {
  start();
  ok("rota submit -- no-such-program && rota submit --time 100ms -- sleep 100");
  await_state("1", "failed");
  await_state("2", "timeout");
  kill_scheduler();
  restart();
  ok("rota submit -- true");
  EXPECT_THAT(fails(1, "rota wait"), AllOf(HasSubstr("no-such-program"), HasSubstr("job 2")));
  ok("rota wait");

  // The user has already been told of these failures.
  EXPECT_EQ(run("rota run -- false").status, 1);
  EXPECT_EQ(run("rota run --array 1-2 -- false").status, 1);
  EXPECT_EQ(run("rota submit --wait -- false").status, 1);
  EXPECT_EQ(run("rota wait $(rota submit -- false)").status, 1);
  ok("rota cancel $(rota submit --hold -- true) && rota wait");

  // One task's failure does not tell of another's, and a rerun can fail anew.
  ok("rota submit --array 1-2 -- false && rota retry 1");
  await("the failures", [&] { return lines("jobs").empty(); });
  EXPECT_EQ(run("rota wait 9_1").status, 1);
  EXPECT_THAT(fails(1, "rota wait"), AllOf(HasSubstr("9_[1-2]"), HasSubstr("no-such-program")));
  ok("rota submit -- false");
  await_state("10", "failed");
  ok("rota purge 10 && rota wait");
}

}  // namespace
}  // namespace rota::test
