// These tests cover sandboxes, the cache, and the sizes that Rota chooses. `transfers_test.cpp`
// breaks the transfers.
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;

class Sandboxes : public Instance {};
INSTANTIATE_TEST_SUITE_P(Layouts, Sandboxes,
                         testing::Values(Layout::one_process, Layout::split, Layout::tcp));

TEST_P(Sandboxes, FilesAndFoldersTravelWithTheirModesAndLeaveNothingBehind) {
  start("--cpus 2 --workdir work");
  ok(R"sh(mkdir -p 'da ta/empty' 'da ta/sub' && head -c 3000000 /dev/urandom >'da ta/sub/big' && : >'da ta/none'
ln -s ../big.sh 'da ta/link'; printf '#!/bin/sh\n[ "$PWD" = "$ROTA_SANDBOX" ] && ls >seen && cp -a in/put copy\n' >big.sh; chmod 750 big.sh)sh");
  ok("rota submit --wait --stage-in big.sh --stage-in 'da ta:in/put' --stage-out copy:out/put "
     "--stage-out seen -- ./big.sh");
  EXPECT_EQ(read("seen"), "big.sh\nin\nseen\n");
  ok("diff -r 'da ta' out/put");
  EXPECT_EQ(ok("stat -c '%a %F' out/put/link"), "750 regular file");
  EXPECT_EQ(ok("find . -name '.rota-part-*' -o -name 'task-*'"), "");
  ok("rota stop");
  await("the workers to clean up", [&] { return ok("ls work").empty(); });
}

TEST_P(Sandboxes, ASharedInputCrossesOnceAChangedOneAgainAndNoTaskSpoilsTheCache) {
  start_one("--cpus 4 --workdir work");
  const auto sweep = [&] {
    const auto id =
        ok("rota submit --wait --array 1-12 --stage-in data --stage-out sum:sums/{index} -- sh -c "
           "'cksum <data >sum; echo spoiled >>data'");
    EXPECT_EQ(ok("cat sums/* | uniq"), ok("cksum <data"));
    std::int64_t fetched = 0;
    for (const auto& task : lines("show " + id))
      fetched += task["transfers"]["fetched"].get<std::int64_t>();
    return fetched;
  };
  ok("head -c 2M /dev/urandom >data");
  EXPECT_EQ(sweep(), 2 * mebibyte);
  EXPECT_EQ(sweep(), 0);
  ok("touch -r data stamp; head -c 2M /dev/urandom >data; touch -r stamp data");
  EXPECT_EQ(sweep(), 2 * mebibyte);
  ok("rota run --stage-in data -- sh -c 'for f in ../cache/*; do chmod u+w $f; echo x 1<>$f; "
     "done'");
  EXPECT_EQ(sweep(), 2 * mebibyte);
  EXPECT_THAT(ok("rota metrics"),
              AllOf(HasSubstr("rota_transfer_bytes_total{path=\"/\",direction=\"in\"} 6291456\n"),
                    HasSubstr("rota_cache_lookups_total{path=\"/\",result=\"hit\"} 46\n"),
                    HasSubstr("rota_cache_bytes{path=\"/\"} 4194304\n"),
                    HasSubstr("rota_stage_out_duration_seconds_count{path=\"/\"} 49\n")));
  EXPECT_GT(lines("overhead").at(0)["parts"]["staging"], 0);
}

TEST_P(Sandboxes, AnInputThatADependencyMayMakeIsLookedForWhenTheJobIsReady) {
  start("--cpus 1");
  EXPECT_THAT(fails(2, "rota submit --array 1-3 --stage-in part{index} -- true"),
              HasSubstr("/part1' is missing"));
  ok("rota submit --hold --stage-out part1 --stage-out part3 -- sh -c 'echo one >part1; echo three "
     ">part3'");
  ok("rota submit --after-ok 1 --array 1-3 --stage-in part{index}:part -- cat part");
  ok("rota submit --after-ok 1 --require name=absent --stage-in nothing -- true; rota release 1");
  EXPECT_EQ(run("rota wait 2 3").status, 1);
  EXPECT_EQ(ok("rota logs 2"), "one\nthree");
  EXPECT_THAT(column("reason", "2 3"),
              ElementsAre("null", "missing-input", "null", "missing-input"));
  EXPECT_THAT(ok("rota show 2_2"), HasSubstr("/part2' is missing"));
  ok("echo two >part2; rota retry 2; rota wait 2");
  EXPECT_EQ(ok("rota logs 2_2"), "two");
}

TEST_F(Program, PlaceholdersWorkInEveryPathAndAJobFileHasThemAsLists) {
  write("rows.csv", "my file,to\nin/a b.txt,x\nin/c:d.txt,y\n");
  ok("mkdir in; echo 1 >'in/a b.txt'; echo 2 >in/c:d.txt");
  ok("rota run --private --each-row rows.csv --stage-in '{col:my file}:{to}.in' --stage-out "
     "'{to}.out:res/%a/' -- cp {to}.in {to}.out");
  EXPECT_EQ(read("res/1/x.out") + read("res/2/y.out"), "1\n2\n");
  write(
      "jobs.jsonl",
      R"({"stage-in": ["in/c:d.txt:e"], "stage-out": ["f"], "size": "learn", "command": ["cp", "e", "f"]})");
  ok("rota start; rota submit --wait --file jobs.jsonl");
  EXPECT_EQ(read("f"), "2\n");
  EXPECT_EQ(task("1")["stage_in"], Json::array({"in/c:d.txt:e"}));
}

TEST_F(Program, NoNameLeavesASandboxAndAMissingOutputIsNamed) {
  ok("rota start --cpus 2; echo secret >secret; mkdir loop; ln -s . loop/self; mkfifo pipe");
  for (const char* option :
       {"--stage-in secret:../x", "--stage-in secret:/x", "--stage-in .", "--stage-out a/../../x",
        "--stage-out /etc/passwd", "--stage-in :x", "--stage-in pipe",
        "--stage-in secret:x --stage-in loop:x", "--size lern"})
    EXPECT_THAT(fails(2, std::string{"rota submit "} + option + " -- true"), StartsWith("rota: "))
        << option;
  EXPECT_THAT(
      fails(1, "printf 'a\\n../b\\n' | rota run --each-line - --stage-out {}:got -- touch a"),
      HasSubstr("cannot leave the sandbox"));
  const auto outcome = [&](const std::string& name, const std::string& script) {
    return fails(1, "rota run --stage-out good --stage-out " + name +
                        ":stolen -- sh -c 'touch good; " + script + "'");
  };
  EXPECT_THAT(outcome("wanted", "true"), HasSubstr("the output 'wanted' is missing"));
  EXPECT_THAT(outcome("x", "ln -s " + (path() / "secret").string() + " x"),
              HasSubstr("'x' leaves the sandbox"));
  EXPECT_THAT(outcome("x/secret", "ln -s " + path().string() + " x"),
              HasSubstr("leaves the sandbox"));
  EXPECT_THAT(outcome("x", "mkdir x; ln -s ../.. x/up"), HasSubstr("'x/up' leaves the sandbox"));
  EXPECT_EQ(task("5")["reason"], "missing-output");
  EXPECT_FALSE(has("stolen") || has("good"));
  EXPECT_THAT(fails(125, "rota run --stage-in loop -- true"),
              HasSubstr("a link to a folder that holds it"));
  EXPECT_EQ(ok("rota run --stage-out x -- sh -c 'echo inside >y; ln -s y x'; cat x"), "inside");
}

TEST_F(Program, AFailedTaskSendsItsLogAndNoOutputAndAFolderKeepsWhatItHad) {
  ok("rota start --cpus 2; mkdir res; echo old >res/kept; echo old >res/new");
  fails(3,
        "rota run --output logs/%j --stage-out res -- sh -c 'mkdir res; echo bad >res/new; echo "
        "why >&2; exit 3'");
  EXPECT_EQ(read("logs/1") + read("res/new"), "why\nold\n");
  ok("rota run --array 1-3 --output all --error /dev/null --stage-out res -- sh -c 'mkdir res; "
     "echo new >res/new; echo $ROTA_INDEX'");
  EXPECT_EQ(ok("cat res/kept res/new; sort all"), "old\nnew\n1\n2\n3");
}

TEST_F(Program, InputsOfThreeTimesTheDiskAreAllProcessedAndTheOldestUseGoesFirst) {
  ok("rota start --cpus 3 --disk 30M --workdir work; for n in $(seq 9); do head -c 10M "
     "/dev/urandom >in$n; done");
  ok("rota submit --wait --array 1-9 --stage-in in{index}:in --stage-out sum:sum{index} -- sh -c "
     "'cksum <in >sum; test $(du -sm .. 2>/dev/null | cut -f1) -le 31'");
  EXPECT_EQ(ok("cat sum?"), ok("for f in in?; do cksum <$f; done"));
  const auto fetches = [&](const std::string& name) {
    return task(ok("rota submit --wait --stage-in " + name + " -- true"))["transfers"]["fetched"] >
           0;
  };
  ok("for f in a b c; do head -c 6M /dev/urandom >$f; done; head -c 31M /dev/zero >huge; head -c "
     "25M /dev/zero >large");
  EXPECT_THAT((std::vector{fetches("a"), fetches("b"), fetches("a"), fetches("c"), fetches("a"),
                           fetches("b")}),
              ElementsAre(true, true, false, true, false, true));
  EXPECT_TRUE(fetches("large"));
  EXPECT_THAT(fails(125, "rota run --stage-in huge -- true"),
              HasSubstr("inputs take 31M, and the worker has 30M"));
}

TEST_F(Program, InputsAvoidASmallDiskAndRanksNeverWaitForRoom) {
  ok("rota start --name small --cpus 8 --disk 20M; head -c 30M /dev/zero >large; mkdir met; for n "
     "in 1 2 3 4; do head -c 10M /dev/urandom >in$n; done");
  in_background("exec rota worker --name big --cpus 8 --disk 31M");
  await("the second worker", [&] { return status()["workers"] == 2; });
  EXPECT_EQ(ok("rota run --stage-in large -- printenv ROTA_WORKER"), "big");
  ok(R"sh(timeout 60 rota run --nodes 2 --array 1-4 --stage-in in{index} -- sh -c 'touch $0/$ROTA_INDEX.$ROTA_RANK; until [ $(ls $0 | wc -l) = 8 ]; do sleep 0.05; done' "$PWD/met")sh");
}

TEST_F(Program, InputsThatProveTooLargeForAWorkerGoToAnotherAtNoCost) {
  ok("rota start --name small --cpus 2 --disk 10M");
  auto& large = in_background("exec rota worker --name large --cpus 2 --disk 100M");
  await("the second worker", [&] { return status()["workers"] == 2; });
  ok("rota submit -- sh -c 'head -c 20M /dev/zero >made'");
  ok("rota submit --wait --after-ok 1 --array 1-4 --stage-in made -- printenv ROTA_WORKER");
  EXPECT_EQ(ok("rota logs 2 | uniq -c | xargs"), "4 large");

  ok("rota nest --name c --cpus 2 --disk 5M");
  ok("rota submit --hold -- true; rota submit --spread --after-ok 4 --array 1-2 --stage-in made -- "
     "true; rota release 4; rota wait 5");

  ok("rota submit --hold --stage-in made -- true");
  large.signal(SIGTERM);
  await("it to leave", [&] { return status()["workers"] == 1; });
  EXPECT_THAT(ok("rota release 6; rota why 6"), HasSubstr("its inputs need 16M of disk"));
  in_background("exec rota worker --name later --cpus 1 --disk 20M");
  ok("rota wait 6");
}

TEST_F(Program, LinksCountOnceAndLeadOutputsToTheirTargets) {
  ok("rota start; head -c 3M /dev/urandom >a; ln -s target link");
  ok("rota run --disk 1M --stage-in a --stage-out b:link -- ln a b; cmp a target; test -L link");
}

TEST_F(Program, AWorkerMakesItsFolderAgainIfItIsRemoved) {
  ok("rota start --workdir work; echo in >a");
  for (const char* removed : {"work/*/cache/*", "work/*/cache", "work"})
    EXPECT_EQ(ok(std::string{"rota run --stage-in a -- true; rm -r "} + removed +
                 "; rota run --stage-in a -- cat a"),
              "in");
}

TEST_F(Program, FilesThatWouldCollideFailTheTaskBeforeAnyIsReplacedAndItsLogArrives) {
  ok("rota start; mkdir -p a there/z; echo 1 >a/x; echo 2 >x");
  EXPECT_THAT(fails(125, "rota run --stage-in a:d --stage-in x:d/x -- true"),
              HasSubstr("both be named 'd/x'"));
  EXPECT_THAT(fails(2, "rota run --stage-out p:same --stage-out q:same -- true"),
              HasSubstr("two outputs"));
  EXPECT_THAT(fails(1,
                    "rota run --output log --stage-out first --stage-out there -- sh -c 'echo "
                    "said; mkdir there; touch first there/z'"),
              HasSubstr("there/z': something else is there"));
  EXPECT_FALSE(has("first"));
  EXPECT_THAT(
      fails(1,
            "rota run --stage-out f:first/f --stage-out d:first -- sh -c 'mkdir d; touch f d/f'"),
      HasSubstr("two outputs would both be"));
  EXPECT_FALSE(has("first/f"));
  EXPECT_EQ(read("log"), "said\n");
}

TEST_F(Program, ASweepOnAWorkerThatSeesNoneOfTheFilesGivesTheBytesOfALocalRun) {
  if (run("unshare --mount true").status != 0) GTEST_SKIP() << "needs root, for a mount namespace";
  ok("rota start --no-worker --listen 127.0.0.1:0; mkdir -p home/in home/local; for n in $(seq "
     "20); do seq $n 7 90000 >home/in/$n; done; seq 5 >home/shared");
  in_background(
      "exec unshare --mount sh -c 'mount -t tmpfs none home && exec rota worker --access "
      "instance/access --cpus 4'");
  ok("rota nest --name child --cpus 2");
  const std::string sweep =
      " --array 1-20 --stage-in in/{index}:own --stage-in shared --output $to/{index}.log "
      "--stage-out out:$to/{index} -- "
      "sh -c 'test ! -e \"$0\" && sort -r own shared >out && echo done' \"$PWD/shared\"; diff -r "
      "local $to";
  ok("cd home; for n in $(seq 20); do sort -r in/$n shared >local/$n; echo done >local/$n.log; "
     "done");
  ok("cd home; to=flat; rota submit --wait" + sweep);
  ok("cd home; to=spread; rota submit --wait --spread" + sweep);
  ok("cd home; to=below; rota --at /child submit --wait" + sweep);
  EXPECT_THAT(column("instance", "3"), testing::Each("/child"));
}

TEST_F(Program, AProportionalTaskStartsInWhatIsLeftAtEveryDiskShare) {
  ok("rota start --cpus 4 --mem 10240M --disk 51200M; rota submit --cpus 3 --mem 7680M --disk "
     "38741M -- ./gate g");
  await_file("g");
  for (const auto& [share, granted] :
       {std::pair{"0.1", 1280}, {"0.5", 6400}, {"0.98", 12459}, {"1", 12459}}) {
    ok(std::string{"rota preset use easy --set disk-share="} + share);
    const auto shown = task(ok("rota submit --wait --size proportional -- true"));
    EXPECT_EQ(shown["granted"], (Json{{"mem", 2560 * mebibyte}, {"disk", granted * mebibyte}}))
        << share;
    EXPECT_EQ(shown["stated"]["mem"], nullptr);
  }
}

TEST_F(Program, ATaskThatOutgrowsAGuessGetsMoreAndItsCategoryRemembers) {
  ok("rota start --cpus 2 --mem 2G --disk 1G");
  const auto submit = [&](const std::string& options, int megabytes) {
    return task(run("rota submit --wait --size learn --category c --stage-out done " + options +
                    " -- sh -c 'head -c " + std::to_string(megabytes) +
                    "M /dev/zero >scratch; touch done'")
                    .out.substr(0, 1));
  };
  EXPECT_EQ(submit("", 2)["granted"]["disk"], 256 * mebibyte);
  const auto outgrown = submit("", 20);
  EXPECT_EQ(outgrown["state"], "completed");
  EXPECT_EQ(outgrown["history"][0]["outcome"], "out-of-disk");
  EXPECT_EQ(outgrown["used"]["disk"], 20 * mebibyte);
  ok("rota stop; rota start --cpus 2 --mem 2G --disk 1G");
  const auto later = submit("", 20);
  EXPECT_EQ(later["attempts"], 1);
  EXPECT_EQ(later["granted"]["disk"], 26 * mebibyte);
  const auto stated = submit("--disk 5M", 20);
  EXPECT_EQ(stated["reason"], "out-of-disk");
  EXPECT_EQ(stated["attempts"], 1);
  EXPECT_THAT(ok("rota show 2"),
              AllOf(HasSubstr("Stated"), HasSubstr("Granted"), HasSubstr("Used")));
}

TEST_F(Program, ATaskThatOutgrowsAGuessOfMemoryCompletes) {
  ok("rota start --cpus 8 --mem 400M");
  const std::string submit =
      "rota submit --wait --size learn -- perl -e '$x = 1; $x x= 120 << 20; sleep 1'";
  const auto first = task(ok(submit));
  EXPECT_EQ(first["history"][0]["outcome"], "out-of-memory");
  EXPECT_EQ(first["history"][0]["granted"]["mem"], 50 * mebibyte);
  EXPECT_EQ(task(ok(submit))["attempts"], 1);
}

TEST_F(Program, ARunningTaskIsStoppedOnceItsSandboxPassesItsDisk) {
  EXPECT_THAT(fails(137,
                    "rota run --private --disk 1M --stage-out x -- sh -c 'head -c 2M /dev/zero >x; "
                    "exec sleep 1000'"),
              HasSubstr("out of disk"));
}

}  // namespace
}  // namespace rota::test
