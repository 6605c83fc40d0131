// Tests that damage to what an instance has stored is noticed, and what `rota salvage` rescues.
#include <set>

#include "actors/journal/database.hpp"
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

class Damaged : public Program {
 protected:
  /// Changes the first byte of each occurrence of the text in the file.
  void change_byte(const std::string& file, const std::string& text) const {
    auto bytes = read(file);
    ASSERT_THAT(bytes, HasSubstr(text));
    for (auto place = bytes.find(text); place != std::string::npos; place = bytes.find(text))
      bytes[place] ^= 1;
    write(file, bytes);
  }
  void change_rows(const std::string& sql) const {
    actors::Database{path() / "instance/journal.db"}.execute(sql.c_str());
  }
  /// Zeroes the pages of a table that the condition on SQLite's `dbstat` chooses.
  void zero_pages(const std::string& table, const std::string& which = "") const {
    const auto pages = actors::Database{path() / "instance/journal.db"}.first_value(
        "SELECT group_concat(pageno, ' ') FROM (SELECT pageno FROM dbstat WHERE name = '" + table +
        "' " + which + ")");
    ASSERT_THAT(pages.value_or(""), Not(IsEmpty()));
    ok("for page in " + pages.value_or("") +
       "; do dd if=/dev/zero of=instance/journal.db bs=4096 seek=$((page - 1)) count=1 "
       "conv=notrunc; done");
  }
  /// Puts the salvaged folder in the damaged one's place, and starts it. Returns the list of
  /// losses.
  std::string salvage() const {
    const std::string fingerprint = "find instance -type f | sort | xargs cksum";
    const auto before = ok(fingerprint);
    auto losses = ok("rota salvage new");
    EXPECT_EQ(ok(fingerprint), before);
    EXPECT_THAT(ok("rm -rf instance; mv new instance; rota start --cpus 2 2>&1"),
                Not(HasSubstr("damaged")));
    return losses;
  }
  void make_three_jobs() const {
    ok("rota start --cpus 2; rota submit --wait --array 1-2 -- echo word{index}");
    ok("rota submit --hold -- touch wanted; rota submit --after-ok 2 -- touch next; rota stop");
  }
};

TEST_F(Damaged, AChangedCommandNeverRunsAndTheRestDo) {
  make_three_jobs();
  change_byte("instance/journal.db", "wanted");
  EXPECT_THAT(ok("rota start 2>&1"), AllOf(HasSubstr("is damaged"), HasSubstr("rota salvage")));
  ok("rota submit --wait -- true");
  EXPECT_EQ(task("2")["reason"], "damaged");
  EXPECT_EQ(ok("ls *anted 2>/dev/null || true"), "");
}

TEST_F(Damaged, AChangeInAnyRecordIsNamedAndNeverShown) {
  make_three_jobs();
  ok("cp -a instance good");
  const std::map<std::string, std::string> readers{
      {"ends SET state = 4", "jobs --all --tasks"},
      {"attempts SET failures = 1", "show 1_1"},
      {"chunks SET start = 1", "logs 1"},
      {"chunks SET serial = 2", "logs 1"},
      {"dependencies SET job = 1", "retry 2"},
      {"meta SET value = x'02' WHERE key = CAST('next-job' AS BLOB)", "status"}};
  for (const auto& [change, reader] : readers) {
    ok("rm -r instance; cp -a good instance");
    change_rows("UPDATE " + change);
    const auto start = run("rota start");
    EXPECT_THAT(start.err, HasSubstr("is damaged")) << change;
    if (start.status != 0) continue;
    EXPECT_THAT(fails(1, "rota " + reader), HasSubstr("is damaged")) << change;
    ok("rota stop");
  }
  ok("rm -r instance; cp -a good instance");
  change_byte("instance/settings", "easy");
  EXPECT_THAT(fails(1, "rota start"), HasSubstr("settings is damaged"));
}

TEST_F(Damaged, RecordsOfFormat2AreCheckedOnceTheyHaveBeenMigrated) {
  ok("cp -r '" ROTA_SOURCE_DIR "/tests/stored/format-2' instance; mkdir instance/locks");
  EXPECT_THAT(ok("rota start && rota stop && rota start 2>&1 && rota stop"),
              Not(HasSubstr("damaged")));
  change_byte("instance/journal.db", "printenv");
  ok("rota start");
  await_state("4", "failed");
  EXPECT_EQ(task("4")["reason"], "damaged");
}

TEST_F(Damaged, ANewJobDoesNotInheritADamagedEnvironment) {
  ok("export WORD=precious; rota start --no-worker; rota submit -- true; rota stop");
  change_byte("instance/journal.db", "precious");
  ok("export WORD=precious; rota start --no-worker; rota submit -- printenv WORD; rota stop");
  EXPECT_EQ(ok("rota start --cpus 1 && rota wait 2 && rota logs 2"), "precious");
}

TEST_F(Damaged, ChangedOutputIsRefusedAndSalvageKeepsTheRest) {
  make_three_jobs();
  change_byte("instance/output/1.pack", "word2");
  EXPECT_THAT(fails(1, "rota start && rota logs 1_2"),
              AllOf(HasSubstr("damaged"), HasSubstr("1.pack")));
  EXPECT_THAT(fails(1, "rota salvage new"), HasSubstr("`rota stop` it first"));
  ok("rota stop");
  EXPECT_THAT(fails(2, "rota salvage ."), HasSubstr("is not empty"));
  EXPECT_THAT(fails(2, "rota salvage instance/new"), HasSubstr("outside"));
  EXPECT_EQ(salvage(), "job 1: some of the output of task 2 cannot be read");
  EXPECT_EQ(ok("rota logs 1_1; rota release 2; rota wait 1 2 3; ls wanted next"),
            "word1\nnext\nwanted");
}

TEST_F(Damaged, ALogThatHasLostOnlyResultsIsReported) {
  ok("rota start --cpus 2; rota submit -- ./gate g; rota submit --no-requeue -- ./gate h");
  await_file("g");
  await_file("h");
  await_state("1", "running");
  const auto size = ok("stat -c %s instance/journal.db-wal");
  open_gate("g");
  open_gate("h");
  ok("rota wait 1 2");
  kill_and_await(status()["pid"]);
  ok("rota stop; truncate -s " + size + " instance/journal.db-wal; cp instance/journal.db-wal cut");
  EXPECT_THAT(fails(1, "rota start"), HasSubstr("tasks that have ended may run again"));
  ok("cmp cut instance/journal.db-wal");
  EXPECT_THAT(salvage(), AllOf(HasSubstr("has lost its last"), HasSubstr("job 2: 1 task")));
  ok("rota wait 1");
  EXPECT_EQ(task("2")["reason"], "damaged");
  EXPECT_EQ(ok("wc -l <h"), "1");
}

TEST_F(Damaged, ZeroedPagesAreNamedAndSalvageCopiesEveryOtherJob) {
  ok("rota start --cpus 2 --preset htc; seq 400 | sed 's/^/echo /' | rota submit --wait --commands "
     "-");
  ok("rota nest --name child --wait -- rota submit -- echo below");
  ok("rota submit --wait -- true; rota purge 402; rota stop");
  zero_pages("jobs", "AND pagetype = 'leaf' LIMIT 2 OFFSET 1");
  EXPECT_THAT(ok("rota start 2>&1"), HasSubstr("is damaged"));
  for (const std::string command : {"purge --all", "jobs --all"}) {
    EXPECT_THAT(fails(1, "rota " + command),
                AllOf(HasSubstr("is damaged"), HasSubstr("rota salvage"), Not(HasSubstr("room"))));
  }
  ok("rota stop");
  const auto losses = salvage();
  ASSERT_THAT(losses, testing::MatchesRegex("jobs [0-9]+-[0-9]+: cannot be read[^\n]*"));
  const int first = std::stoi(losses.substr(losses.find(' ')));
  const int last = std::stoi(losses.substr(losses.find('-') + 1));
  const auto names = column("name", "--all");
  ASSERT_EQ(names.size(), 401U);
  for (int id = 1; id <= 400; ++id)
    EXPECT_EQ(names.at(static_cast<std::size_t>(id - 1)),
              id < first || id > last ? "echo" : "(damaged)")
        << id;
  for (const int id : {1, first, last, 400})
    EXPECT_EQ(ok("rota logs " + std::to_string(id)), std::to_string(id));
  EXPECT_EQ(status()["jobs"]["completed"], 401);
  EXPECT_EQ(status()["preset"], "htc");
  EXPECT_EQ(ok("rota --at /child logs 1; rota submit -- true"), "below\n403");
}

TEST_F(Damaged, WhicheverTableIsLostTheSalvagedFolderStartsAndRepeatsNoTaskAndNoId) {
  make_three_jobs();
  ok("cp -a instance good");
  for (const std::string table : {"sqlite_schema", "meta", "blobs", "jobs", "unfinished_jobs",
                                  "ends", "attempts", "chunks"}) {
    SCOPED_TRACE(table);
    ok("rm -r instance; cp -a good instance");
    zero_pages(table);
    const auto losses = salvage();
    const std::set<std::string> lose_something{"meta", "blobs", "jobs", "attempts", "chunks"};
    EXPECT_EQ(!losses.empty(), lose_something.contains(table)) << losses;
    EXPECT_THAT(column("state", "1"), ElementsAre("completed", "completed"));
    if (table != "attempts" && table != "chunks") {
      EXPECT_EQ(ok("rota logs 1"), "word1\nword2");
    }
    EXPECT_EQ(ok("rota submit --wait -- true && rota stop"), "4");
  }
}

TEST_F(Damaged, SalvageHoldsAJobWhosePrerequisiteIsLost) {
  make_three_jobs();
  change_byte("instance/journal.db", "wanted");
  EXPECT_THAT(salvage(),
              AllOf(HasSubstr("job 2: the command"), HasSubstr("job 3: it waited for job 2")));
  EXPECT_THAT(column("state", "2 3"), ElementsAre("failed", "held"));
  ok("rota release 3 && rota wait 3 && ls next");
}

}  // namespace
}  // namespace rota::test
