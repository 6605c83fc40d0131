// Tests a full disk, a take-over, a damaged journal, the stored formats, and `rota purge`.
#include <sys/mount.h>

#include <csignal>

#include <fmt/core.h>
#include "actors/journal/database.hpp"
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

/// Returns the start of a command that sees a network file system with those traits. They are
/// listed in tests/variants/network_disk.cpp.
std::string on_network_disk(const std::string& traits) {
  return "LD_PRELOAD='" TEST_BUILD_DIR "/libnetwork_disk.so' NETWORK_DISK='" + traits + "' ";
}

/// Puts the instance's folder on a disk of 24M, which `fill` fills.
class FullDisk : public Program {
 protected:
  void SetUp() override {
    ok("mkdir instance");
    if (mount("tmpfs", (path() / "instance").c_str(), "tmpfs", 0, "size=24m,mode=700") != 0) {
      GTEST_SKIP() << "cannot mount a small disk, which needs root: " << os::system_error_text();
    }
  }
  void TearDown() override {
    Program::TearDown();
    umount2((path() / "instance").c_str(), MNT_DETACH);
  }

  void fill() const { run("cat /dev/zero >>instance/filler"); }
};

TEST_F(FullDisk, SubmissionsAreRefusedWorkGoesOnAndAllIsRecordedOnceThereIsRoom) {
  ok("rota start --cpus 1 && rota submit -- sh -c './gate g; seq 50000; exit 3' && rota submit -- "
     "touch next");
  await_file("g");
  fill();
  EXPECT_THAT(fails(1, "rota submit --name refused -- touch never"),
              AllOf(HasSubstr("nothing was submitted"), HasSubstr("space left")));
  open_gate("g");
  await("the next job to run", [&] { return has("next"); });
  EXPECT_THAT(fails(1, "rota submit --after-any 1 -- touch never"),
              HasSubstr("nothing was submitted"));
  EXPECT_THAT(run("rota status").err, HasSubstr("warning"));
  EXPECT_EQ(lines("jobs --all").size(), 2U);

  EXPECT_EQ(ok("rm instance/filler; rota submit --wait -- true"), "3");
  EXPECT_THAT(column("exit_code", "--all"), ElementsAre("3", "0", "0"));
  ok("rota logs 1 | cmp - <(echo before; echo after; seq 50000)");
  EXPECT_EQ(status()["storage_problem"], nullptr);
  EXPECT_EQ(status()["jobs"]["pending"], 0);
  EXPECT_FALSE(has("never"));
}

TEST_F(FullDisk, ASubmissionThatIsTooLargeForTheRoomHarmsNoOther) {
  ok("rota start --cpus 1");
  ok(R"(seq 40000 | awk '{printf "true %01000d\n", $1}' >commands)");
  EXPECT_THAT(fails(1, "rota submit --commands commands"), HasSubstr("nothing was submitted"));
  EXPECT_EQ(ok("rota submit --wait -- true"), "1");
}

TEST_F(FullDisk, APurgeMakesRoom) {
  ok("rota start --cpus 1 && rota submit --wait -- head -c 8000000 /dev/zero");
  fill();
  fails(1, "rota submit -- true");
  ok("rota purge --all && rota submit --wait -- echo hello");
  EXPECT_EQ(ok("rota logs 2"), "hello");
}

TEST_F(FullDisk, ATaskWhoseOutputFilledItCanBeCancelledAndPurged) {
  ok("rota start --cpus 1 && rota submit -- sh -c 'head -c 40000000 /dev/zero; sleep 1000'");
  await("the disk to fill", [&] { return !status()["storage_problem"].is_null(); });
  ok("rota cancel 1");
  await_state("1", "cancelled");
  ok("rota purge 1 && rota submit --wait -- head -c 10000000 /dev/zero");
}

TEST_F(FullDisk, ACancelIsKeptAndTheInstanceStopsAndStartsAgainAndAgain) {
  ok("rota start --no-worker && rota submit -- true");
  fill();
  ok("rota cancel 1");
  for (int round = 0; round < 3; ++round) {
    fill();
    ok("rota stop");
    fill();
    ok("rota start --no-worker");
  }
  EXPECT_EQ(task("1")["state"], "cancelled");
}

TEST_F(FullDisk, AStopLeavesUnrecordedResultsWithTheirWorkers) {
  ok("rota start --cpus 1 && rota submit -- sh -c './gate g; head -c 3000000 /dev/zero'");
  await_file("g");
  fill();
  open_gate("g");
  await("the stall", [&] { return !status()["storage_problem"].is_null(); });
  EXPECT_THAT(run("rota stop --drain").err, HasSubstr("workers stay"));
  ok("rm instance/filler && rota start && rota wait 1");
  EXPECT_EQ(ok("rota logs 1 | wc -c"), "3000013");
  EXPECT_EQ(task("1")["attempts"], 1);
}

TEST_F(FullDisk, AStopLeavesAChildsUnrecordedResultsWithTheirWorkers) {
  ok("rota start --cpus 1 --set worker-timeout=3s; rota nest --name a --grace 1s");
  ok("rota --at /a submit -- sh -c './gate g; head -c 3000000 /dev/zero; touch printed'");
  await_file("g");
  fill();
  open_gate("g");
  await("the stall", [&] { return !lines("status --at /a").at(0)["storage_problem"].is_null(); });
  ok("until [ -e printed ]; do sleep 0.02; done");
  EXPECT_THAT(run("timeout 60 rota stop").err, HasSubstr("workers stay"));
  ok("rm instance/filler && rota start && rota --at /a wait 1");
  EXPECT_EQ(ok("rota --at /a logs 1 | wc -c; wc -l <g"), "3000013\n1");
}

TEST_F(FullDisk, AQuotaIsAFullDisk) {
  const auto start = on_network_disk("quota") + "rota start --no-worker";
  ok(start + " && rota submit -- true && rota submit -- true");
  fill();
  EXPECT_THAT(fails(1, "rota submit -- true"), AllOf(HasSubstr("quota"), HasSubstr("rota purge")));
  ok("rota cancel 1");
  for (int round = 0; round < 3; ++round) {
    fill();
    ok("rota stop");
    fill();
    ok(start);
  }
  fill();
  ok("rota purge 1");
  EXPECT_THAT(column("id", "--all"), ElementsAre("2"));
}

TEST_F(FullDisk, APurgeMakesRoomWhereHolesCannotBePunched) {
  ok(on_network_disk("quota no-holes") + "rota start --cpus 1");
  ok("rota submit --wait -- head -c 8000000 /dev/zero && rota submit --wait -- seq 1000000");
  fill();
  ok("rota purge 1 && rota submit --wait -- head -c 6000000 /dev/zero");
  ok("rota logs 2 | cmp - <(seq 1000000)");
}

TEST_F(Program, WithoutHolesAPurgeAlsoGivesBackGapsThatAreSmallerThanWhatIsKept) {
  ok(on_network_disk("no-holes") + "rota start --cpus 1");
  ok("for n in $(seq 12); do echo 'head -c 2000 /dev/zero'; echo \"printf %03000d $n\"; done | "
     "rota submit --wait --commands -");
  ok("rota purge $(seq 1 2 23)");
  EXPECT_EQ(ok("cat instance/output/* | wc -c"), "36000");
  ok("rota submit --wait -- echo new && rota stop && rota start");
  ok("for n in $(seq 12); do rota logs $((2 * n)) | cmp - <(printf %03000d $n); done");
  EXPECT_EQ(ok("rota logs 25"), "new");
}

TEST_F(Program, ASchedulerThatIsTakenOverByMistakeAcknowledgesNothingMoreAndStops) {
  ok("rota start --no-worker --listen 127.0.0.1:0; rota submit --name first -- true");
  const pid_t old_scheduler = status()["pid"];
  ok("cp instance/access old-access; sed -i 's/^host .*/host faraway/' instance/instance");
  kill(old_scheduler, SIGSTOP);
  auto& late = in_background("exec rota --access old-access submit --name late -- true", "late");
  ok(on_network_disk("local-locks") + "rota start --no-worker --take-over");
  EXPECT_EQ(ok("rota submit --name second -- true"), "2");
  kill(old_scheduler, SIGCONT);
  await("the old scheduler to stop", [&] { return !is_alive(old_scheduler); });
  EXPECT_THAT(read("instance/log"), HasSubstr("has been taken over"));
  late.signal(SIGTERM);
  EXPECT_NE(late.wait(), 0);
  // This host cannot see the new scheduler's lock either.
  kill_and_await(std::stoi(ok("awk '$1 == \"pid\" {print $2}' instance/instance")));
  EXPECT_THAT(ok("rota start --no-worker 2>&1"), Not(HasSubstr("damaged")));
  EXPECT_THAT(column("name", "--all"), ElementsAre("first", "second"));
}

TEST_F(Program, AClaimToTheFolderIsSeenBeforeTheNextSubmissionIsAcknowledged) {
  ok("rota start --no-worker");
  const pid_t scheduler = status()["pid"];
  auto& client = in_background(
      "sed -i 's/^claim .*/claim other/' instance/instance; exec rota submit -- true >id");
  await("the scheduler to stop", [&] { return !is_alive(scheduler); });
  client.signal(SIGTERM);
  client.wait();
  EXPECT_EQ(read("id"), "");
}

class Journal : public Program {
 protected:
  /// Runs SQL on the journal of the stopped instance.
  void tamper(const char* sql) const {
    actors::Database{path() / "instance/journal.db"}.execute(sql);
  }
};

TEST_F(Journal, ADamagedJournalIsReportedAndLeftAsItIs) {
  ok("rota start --no-worker && rota submit -- true && rota stop && cp instance/journal.db older");
  ok("rota start --no-worker && rota submit -- true && rota stop && cp instance/journal.db good");
  for (const std::string harm :
       {"head -c 9000 /dev/urandom >$j", "head -c 6000 good >$j",
        "(head -c 4096 good; head -c 90000 /dev/zero) >$j", "cp older $j"}) {
    ok("j=instance/journal.db; " + harm + "; cp $j harmed");
    EXPECT_THAT(fails(1, "rota start --no-worker"), HasSubstr("is damaged")) << harm;
    ok("cmp harmed instance/journal.db");
  }
  for (const std::string harm : {": >$j", "rm $j"}) {
    ok("j=instance/journal.db; " + harm);
    for (int tries = 0; tries < 2; ++tries)
      EXPECT_THAT(fails(1, "rota start --no-worker"), HasSubstr("empty or missing")) << harm;
  }
  ok("cp good instance/journal.db && rota start --no-worker");
  EXPECT_EQ(lines("jobs").size(), 2U);
}

TEST_F(Journal, ALogThatHasLostAcknowledgedJobsIsReported) {
  ok("rota start --no-worker; for n in 1 2 3 4; do rota submit -- true; done");
  kill_and_await(lines("status").at(0).at("pid"));
  ok("truncate -s -10000 instance/journal.db-wal");
  EXPECT_THAT(fails(1, "rota start --no-worker"), HasSubstr("it has lost the jobs from 4 to 4"));
  ok("rm instance/instance && rota start --no-worker");
  EXPECT_EQ(lines("jobs").size(), 3U);
  EXPECT_EQ(ok("rota submit -- true"), "5");
}

TEST_F(Journal, AJobWhosePackIsGoneNeverShowsAnotherJobsOutput) {
  ok("rota start && rota submit --wait -- echo first && rota stop && rm instance/output/*");
  EXPECT_EQ(ok("rota start && rota submit --wait -- echo the second && rota logs 2"),
            "2\nthe second");
  EXPECT_THAT(fails(1, "rota logs 1"), HasSubstr("1.pack"));
}

TEST_F(Journal, UnreadableJobsFailAndTheRestRun) {
  ok("rota start --no-worker; rota submit --array 1-3 -- touch one; rota submit --time 1h -- touch "
     "two; rota submit --time 2h -- touch three");
  ok("rota submit --after-ok 1 -- touch four; rota submit -- touch five; rota stop");
  tamper(
      "UPDATE blobs SET data = x'c1' WHERE id = (SELECT options FROM jobs WHERE id = 1);"
      "UPDATE jobs SET counts = 'nonsense' WHERE id = 2; UPDATE jobs SET environment = 999 WHERE "
      "id = 3");
  fails(1, "rota start && rota wait 1 2 3 4 5");
  EXPECT_THAT(column("reason", "--all"), ElementsAre("damaged", "damaged", "damaged", "damaged",
                                                     "damaged", "dependency", "null"));
  EXPECT_EQ(ok("ls one two three four five 2>/dev/null || true"), "five");
  EXPECT_THAT(read("instance/log"), HasSubstr("job 2 cannot be read"));
  EXPECT_THAT(fails(1, "rota retry 1"), HasSubstr("submit it anew"));
  EXPECT_EQ(lines("status").at(0)["jobs"]["pending"], 0);
}

TEST_F(Journal, ANewerFormatIsRefusedAndLeftAsItIs) {
  ok("rota start --no-worker && rota stop");
  tamper("PRAGMA user_version = 1000");
  ok("cp instance/journal.db before");
  EXPECT_THAT(fails(1, "rota start"), HasSubstr("use a newer Rota"));
  ok("cmp before instance/journal.db");
}

TEST_F(Journal, Format1IsRefusedAndLeftAsItIs) {
  ok("rota start && rota submit --wait -- echo kept && rota stop");
  tamper("PRAGMA user_version = 1");
  const std::string checksums = "find instance -type f ! -name log | sort | xargs cksum";
  const auto before = ok(checksums);
  EXPECT_THAT(fails(1, "rota start"), AllOf(HasSubstr("has format 1"), HasSubstr("a new folder")));
  EXPECT_EQ(ok(checksums), before);
}

// `tests/stored/make.sh` wrote each of these folders, using a Rota that had that format.
TEST_F(Journal, EachStoredFormatOpensWhole) {
  std::size_t formats = 0;
  for (const auto& stored : std::filesystem::directory_iterator{ROTA_SOURCE_DIR "/tests/stored"}) {
    if (!stored.path().filename().string().starts_with("format-")) continue;
    ++formats;
    ok("rm -rf instance; cp -r '" + stored.path().string() +
       "' instance; mkdir instance/locks; rota start --cpus 2");
    EXPECT_EQ(lines("status").at(0)["preset"], "hybrid");
    EXPECT_THAT(column("state", "1 2 3 4 5"),
                ElementsAre("completed", "completed", "failed", "cancelled", "held", "pending"));
    EXPECT_EQ(ok("rota logs 1"), "ünï 1\nb 2");
    EXPECT_EQ(task("2")["history"].size(), 2U);
    EXPECT_EQ(task("2")["exit_code"], 3);
    EXPECT_EQ(task("4")["mem"], 256 << 20);
    EXPECT_EQ(ok("rota release 4 && rota wait 5 && rota logs 4"), "kept");
    EXPECT_EQ(ok("rota release 7 8 && rota wait 7 && rota logs 7 && rota --at /child logs 1"),
              "in\nbelow");
    EXPECT_THAT(ok("rota show 7"), AllOf(HasSubstr("name!=other"), HasSubstr("32M of memory")));
    await_state("8", "failed");
    EXPECT_EQ(task("8")["exit_code"], 2);
    EXPECT_EQ(ok("rota submit --hold -- true"), "10");
    ok("rota stop");
  }
  EXPECT_GE(formats, 2U);
}

// `tests/stored/trees/make.sh` wrote this folder, using the first release.
TEST_F(Journal, AReleasedTreeGoesOnWithItsChildrensJobs) {
  ok("cp -r '" ROTA_SOURCE_DIR "/tests/stored/trees/format-2' instance; mkdir instance/locks");
  ok("rota start --cpus 4; rota nest --name ended");
  for (const auto& [path, preset, ran, held] : {std::tuple{"/team", "hybrid", 2, 3},
                                                {"/team/inner", "htc", 1, 2},
                                                {"/ended", "easy", 1, 2}}) {
    const auto there = std::string{"rota --at "} + path;
    EXPECT_EQ(ok(fmt::format("{0} release {2}; {0} wait {2}; {0} logs {1}; {0} logs {2}", there,
                             ran, held)),
              fmt::format("ran in {0}\nheld in {0}", path));
    EXPECT_EQ(lines(std::string{"status --at "} + path).at(0)["preset"], preset);
    EXPECT_EQ(ok(there + " submit -- true"), std::to_string(held + 1));
  }
}

TEST_F(Program, PurgeRemovesOnlyWhatItIsToldToAndNothingThatIsNeeded) {
  ok("rota start --cpus 2; for n in 1 2 3 4; do rota submit --wait --array 1-2 -- echo job $n; "
     "done; rota submit --hold --after-ok 2 -- true");
  EXPECT_THAT(fails(2, "rota purge"), HasSubstr("say what to purge"));
  EXPECT_THAT(fails(2, "rota purge 1 5"), HasSubstr("job 5 has not ended"));
  EXPECT_THAT(fails(1, "rota purge 2"), HasSubstr("unfinished jobs depend on"));
  EXPECT_EQ(lines("purge --older-than 1h").at(0)["jobs"], 0);
  EXPECT_EQ(lines("purge --all --dry-run").at(0)["jobs"], 3);
  EXPECT_EQ(lines("purge --keep 1").at(0), Json::parse(R"({"jobs": 2, "tasks": 4, "kept": 1})"));
  ok("rota purge 4 --output-only && rota stop && rota start --cpus 2");
  EXPECT_THAT(column("id", "--all"), ElementsAre("2_1", "2_2", "4_1", "4_2", "5"));
  EXPECT_EQ(lines("status").at(0)["jobs"]["completed"], 4);
  EXPECT_EQ(ok("rota logs 2"), "job 2\njob 2");
  EXPECT_THAT(ok("rota logs 4"), Not(HasSubstr("job 4")));
  for (const std::string command :
       {"wait 1", "logs 1", "show 1", "retry 1", "submit --after-ok 1 -- true"}) {
    EXPECT_THAT(fails(2, "rota " + command), HasSubstr("there is no job 1"));
  }
  EXPECT_EQ(ok("rota release 5 && rota wait 5 && rota purge --all && rota submit --hold -- true"),
            "6");
}

TEST_F(Program, PurgeGivesTheRoomBack) {
  const auto kilobytes = [&] { return std::stoi(ok("du -sk instance")); };
  ok("rota start --cpus 2 && rota submit --wait -- echo first");
  const int before = kilobytes();
  ok("rota submit --wait -- head -c 30000000 /dev/zero && rota submit --wait -- echo last");
  ok("seq 30000 | sed 's/^/true /' | rota submit --hold --commands - >ids && xargs rota cancel "
     "<ids");
  EXPECT_GT(kilobytes(), before + 30'000);
  ok("rota purge 2 && rota purge --keep 30000 --dry-run && xargs rota purge <ids");
  EXPECT_LT(kilobytes(), before + 200);
  EXPECT_EQ(ok("rota logs 1; rota logs 3"), "first\nlast");
}

}  // namespace
}  // namespace rota::test
