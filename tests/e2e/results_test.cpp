// `--param`, `$ROTA_RESULT` and `rota results`.
#include <csignal>
#include <sstream>

#include "os/files.hpp"
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

TEST_P(Instance, AGridsResultsComeBackWithItsParameters) {
  start();
  write("fit",
        "printf '{\"sum\": %s, \"who\": {\"name\": \"%s\"}}' $(($1 + $2)) \"$ROTA_COL_m\" "
        ">\"$ROTA_RESULT\"; [ $1 != 2 ]\n");
  run(R"(rota submit --wait --param a=1,2 --param 'm="x,y", z' --param b=10,20 -- sh fit {a} {b})");
  EXPECT_THAT(column("item", "1"), ElementsAre("1,x,y,10", "1,x,y,20", "1,z,10", "1,z,20",
                                               "2,x,y,10", "2,x,y,20", "2,z,10", "2,z,20"));
  EXPECT_EQ(task("1_2")["columns"], (Json{{"a", "1"}, {"m", "x,y"}, {"b", "20"}}));
  kill_scheduler();
  restart();
  const auto rows = lines("results 1");
  ASSERT_EQ(rows.size(), 8U);
  EXPECT_EQ(rows[3]["result"], Json::parse(R"({"sum": 21, "who": {"name": "z"}})"));
  EXPECT_EQ(rows[4]["state"], "failed");
  EXPECT_EQ(rows[4]["result"]["sum"], 12);
  EXPECT_THAT(ok("rota results last --csv --sort -sum"),
              testing::ContainsRegex("^id,a,m,b,state,exit_code,start,end,seconds,sum,who.name\n1_"
                                     "6,2,\"x,y\",20,failed,1,[^\n]*,22,\"x,y\"\n1_8,"));
  EXPECT_THAT(fails(2, "rota results 1 --sort sun"), HasSubstr("did you mean 'sum'"));
}

TEST_F(Program, ABadResultIsReportedInItsRowAndTheTaskKeepsItsState) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"echo '[1]' >$out", "not a JSON object"},
      {"printf '{\"a\":\\n 1,}' >$out", "at line 2"},
      {"echo '{}{}' >$out", "not one JSON object"},
      {": >$out", "is empty"},
      {"printf '{\"a\": \"\\351\"}' >$out", "ill-formed UTF-8"},
      {"head -c 65537 /dev/zero >$out", "over the bound of 64K"},
      {"printf '{\"a\":%.0s' $(seq 5000) >$out", "nests over"},
      {"mkdir $out", "not a plain file"},
      {"mkfifo $out", "not a plain file"}};
  std::string commands;
  for (const auto& one : cases) commands += "out=$ROTA_RESULT; " + one.first + "\n";
  write("commands",
        commands +
            "true\n"
            R"(printf '\357\273\277{"a": NaN,\r\n"b": "NaN \\" NaN"}\r\n' >$ROTA_RESULT)");
  ok("rota start --cpus 1; rota submit --wait --commands commands");
  const auto rows = lines("results 1-99");
  ASSERT_EQ(rows.size(), cases.size() + 2);
  for (std::size_t nth = 0; nth < cases.size(); ++nth) {
    EXPECT_EQ(rows[nth]["state"], "completed");
    EXPECT_EQ(rows[nth]["result"], nullptr);
    EXPECT_THAT(rows[nth]["result_error"].dump(), HasSubstr(cases[nth].second));
  }
  EXPECT_EQ(rows[cases.size()]["result_error"], nullptr)
      << "it must not get the file of the task before it";
  EXPECT_EQ(rows.back()["result"], (Json{{"a", "NaN"}, {"b", "NaN \" NaN"}}));
  for (const char* format : {"", "--csv"})
    EXPECT_THAT(ok(std::string{"rota results 1 "} + format), HasSubstr("not a JSON object"));
}

TEST_F(Program, TextThatASpreadsheetWouldRunStaysText) {
  write(
      "result",
      R"({"=key": "=1+1", "plus": "+x", "at": " @x", "minus": -0.5, "text": "-1e3", "split": "a;=b", "state": "-2+3"})");
  ok("rota start --cpus 1; rota submit --wait --param id==A1 -- sh -c 'cp result $ROTA_RESULT'");
  const auto csv = ok("rota results 1 --csv");
  EXPECT_THAT(csv, StartsWith("id,param.id,state,exit_code,start,end,seconds,\"'=key\",plus,at,"
                              "minus,text,split,result.state\n1_1,\"'=A1\",completed,"));
  EXPECT_THAT(csv, EndsWith(R"(,"'=1+1","'+x","' @x",-0.5,-1e3,"a;=b","'-2+3")"));
}

TEST_F(Program, ALongIntegerKeepsItsDigits) {
  write("result", R"({"seed": 243799254704924441050048792905230269161, "low":[-9223372036854775809],
      "most": 18446744073709551615, "real": 100000000000000000000.5e-3})");
  ok("rota start --cpus 1; rota submit --wait -- sh -c 'cp result $ROTA_RESULT'");
  EXPECT_EQ(lines("results 1").at(0)["result"],
            (Json{{"seed", "243799254704924441050048792905230269161"},
                  {"low", {"-9223372036854775809"}},
                  {"most", UINT64_MAX},
                  {"real", 1e17}}));
  EXPECT_THAT(ok("rota results 1 --csv"), HasSubstr(",243799254704924441050048792905230269161,"));
}

TEST_P(Instance, TheSecondsOfATaskLeaveOutTheWaitForItsOutputs) {
  start_one("--cpus 1");
  ok("rota submit --stage-out x -- sh -c \"touch x; cd $PWD; exec ./gate g\"");
  const auto process = await_file("g");
  kill_scheduler();
  open_gate("g");
  await("the task's end", [&] { return kill(process, 0) != 0; });
  const double ended = std::stod(ok("date +%s.%N"));
  restart();
  ok("rota wait 1");
  const auto row = lines("results 1").at(0);
  EXPECT_LE(row["seconds"].get<double>(), ended - row["start"].get<double>());
}

TEST_F(Program, OnlyTheLastAttemptsResultCounts) {
  write("try", "[ $ROTA_ATTEMPT = 2 ] || { echo '{\"stale\": 1}' >$ROTA_RESULT; exit 1; }\n");
  ok("rota start --cpus 1; rota submit --wait --retries 1 -- sh try");
  EXPECT_EQ(lines("results 1").at(0)["result"], nullptr);
}

TEST_F(Program, ResultsComeBackFromSandboxesAndChildren) {
  write("fit", "echo \"{\\\"n\\\": $1}\" >$ROTA_RESULT\n");
  ok("rota start --cpus 2; rota submit --wait --param n=1,2 --stage-in fit -- sh fit {n}");
  ok("rota nest --name a --cpus 2; rota submit --wait --spread --param n=3,4 -- sh fit {n}");
  EXPECT_EQ(ok("rota results 1 3 --csv | cut -d, -f1,2,8"),
            "id,n,result.n\n1_1,1,1\n1_2,2,2\n3_1,3,3\n3_2,4,4");
}

TEST_F(Program, ParamMultipliesATableAndWorksInJobFiles) {
  write("rows.csv", "model\nsmall\nlarge\n");
  EXPECT_EQ(
      ok("rota run --private --each-row rows.csv --param s=1,2 -- sh -c 'echo $ROTA_ITEM' 2>&1"),
      "small,1\nsmall,2\nlarge,1\nlarge,2");
  EXPECT_EQ(ok("rota run --private --param s=1,2 -- sh -c 'echo {s}' 2>&1"), "1\n2");
  EXPECT_THAT(ok("rota run --private --param 's=a;b' -- sh -c ': \"{s}\"' 2>&1"),
              HasSubstr("pasted into a shell script"));
  write("jobs.jsonl",
        R"({"param": {"z": [1, 2], "a": ["p,q", "r"]}, "command": ["echo", "{z}{a}"]})");
  EXPECT_EQ(ok("rota start --cpus 1; rota submit --wait --file jobs.jsonl; rota logs 1"),
            "1\n1p,q\n1r\n2p,q\n2r");
  for (const auto& [options, cause] :
       {std::pair{"--param a", "is not NAME=VALUE"},
        {"--param a=", "has no values"},
        {"--param a=1,", "an empty value"},
        {"--param a=1 --param a=2", "twice"},
        {"--param index=1", "another name"},
        {"--param 'a=\"1'", "never closed"},
        {"--param a=1 --array 1-2", "does not go with --array"},
        {"--param={a,b,c}=$(seq -s, 1000)", "1000000000 combinations"}})
    EXPECT_THAT(fails(2, std::string{"rota submit "} + options + " -- true"), HasSubstr(cause));
}

TEST_F(Program, ShowPrintsACommandThatCanBePasted) {
  write("items", "it's $HOME; {a,b} `x` \t\"\\ \xc3\xa9\xff\n");
  write("print", "printf '<%s>' \"$@\" \"$V\" \"${PWD##*/}\"\n");
  ok("mkdir sub; rota start --cpus 1; rota submit --wait --each-line items --cwd sub --env 'V=a "
     "{index}' -- sh ../print {} '' '{a,b}' 'x={index}'");
  ok(R"(rota submit --wait --param 'Rate=a b' -- sh -c 'echo "$ROTA_COL_rate"; echo {{}} >$ROTA_RESULT')");
  const auto pasted = [&](const std::string& id) {
    return ok("rota show " + id + " | sed -n 's/^Command  *//p' >pasted; bash pasted | cat");
  };
  EXPECT_EQ(pasted("1_1"), ok("rota logs 1_1"));
  EXPECT_EQ(pasted("2_1"), "a b\n{}");
  EXPECT_EQ(task("1_1")["command_as_run"].back(), "x=1");
}

/// Runs the guide as it stands, and compares the lines that do not depend on the time or the place.
TEST_F(Program, TheGuideLeadsFromAGridToACompleteTableInSixCommands) {
  auto guide = os::try_read_file(ROTA_SOURCE_DIR "/docs/guides/results.md").value();
  guide.erase(guide.find("\n## Afterwards"));
  std::istringstream page{guide};
  std::string block;
  std::string preparation;
  std::vector<std::pair<std::string, std::vector<std::string>>> commands;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("```")) {
      block = line.substr(3);
    } else if (block == "sh" && !line.starts_with("export ROTA_DIR=")) {
      preparation += line + "\n";
    } else if (block == "console" && line.starts_with("$ ")) {
      commands.emplace_back().first = line.substr(2);
    } else if (block == "console" && line.starts_with("rota: ") &&
               line.find("/home/you") == std::string::npos) {
      commands.back().second.push_back(line);
    }
  }
  EXPECT_THAT(preparation, Not(HasSubstr("rota ")));
  EXPECT_THAT(commands, testing::SizeIs(Le(6U)));
  ok(preparation);
  std::string table;
  for (const auto& [command, messages] : commands) {
    EXPECT_THAT(command, AllOf(StartsWith("rota "), Not(testing::ContainsRegex("jq|[|;&]"))));
    const auto result = run(command);
    for (const auto& message : messages)
      EXPECT_THAT(result.err, HasSubstr(message + "\n")) << command;
    table = result.out;
  }
  EXPECT_THAT(ok("rota show 1_9 | sed -n 's/^Command  *//p' | bash | cat"),
              StartsWith("{\"loss\": 1.39"));
  EXPECT_THAT(table,
              testing::MatchesRegex(
                  "id +rate +depth +seed +state +seconds +loss +steps\n"
                  "(1_[0-9]+ +[0-9.]+ +[0-9] +[0-9] +completed +[0-9.]+ +[0-9.]+ +[0-9]+\n){12}"));
}

}  // namespace
}  // namespace rota::test
