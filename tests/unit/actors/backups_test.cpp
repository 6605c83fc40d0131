// Tests the scheduler's side of a backup, on real files.
#include "actors/journal/backups.hpp"

#include <sys/stat.h>

#include "actors/journal/committer.hpp"
#include "actors/journal/extents.hpp"
#include "actors/journal/loading.hpp"
#include "actors/journal/schema.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/shell.hpp"

namespace rota::test {
namespace {

using namespace std::chrono_literals;

/// Has a new journal with one chunk of output.
class JournalBackups : public testing::Test {
 protected:
  using Phase = BackupProgress::Phase;

  JournalBackups() {
    actors::recover_queue(store_);
    commit(Chunk{.attempt = AttemptId{1}, .sequence = 1, .bytes = share(std::string{"output"})});
  }

  void commit(Record record) {
    committer_.add({.batch = ++batch_, .records = {std::move(record)}, .urgent = true}, now_);
    committer_.commit_if_due(now_, out_);
    while (committer_.clean_up_some(out_)) {
    }
  }
  void purge() { commit(record::Purged{.is_last = true}); }
  bool has_output() const { return scratch_.read("output/1.pack") == "output"; }

  BackupProgress begin(std::uint64_t client = 1, const std::string& name = "copy.db") {
    if (!scratch_.has(name)) scratch_.write(name, "");
    struct stat facts {};
    stat(scratch_.path().c_str(), &facts);
    return backups_.on_request({Role::client, client},
                               {.file = scratch_.path() / name, .folder = facts.st_ino}, now_);
  }
  Phase ask(BackUp::Step step, std::uint64_t client = 1) {
    return backups_.on_request({Role::client, client}, {.step = step}, now_).phase;
  }
  /// Does what the journal's actor does when it has no message.
  void idle() {
    do {
      committer_.commit_if_due(now_, out_);
    } while (committer_.clean_up_some(out_) ||
             backups_.advance(now_, /*is_stalled=*/false) == now_);
  }

  TimePoint now_{1h};
  Scratch scratch_;
  os::Folder folder_{scratch_.path()};
  actors::Store store_{folder_.journal()};
  actors::OutputStore output_{store_, folder_.output(), unlimited};
  Outbox out_{{Role::journal}};
  Batch batch_ = 0;
  /// While this is set, the disk has room only once the output has gone.
  bool is_disk_full_ = false;
  actors::Committer committer_{folder_, store_, output_, [this](const Write& batch) {
                                 if (is_disk_full_ && has_output()) throw Error("the disk is full");
                                 handle(
                                     batch.records.front(),
                                     [&](const Chunk& chunk) { output_.add(chunk); },
                                     [&](const record::Purged&) {
                                       store_.database().run("DELETE FROM chunks");
                                       store_.meta().set_leftovers(std::vector<actors::Leftover>{});
                                     });
                               }};
  actors::Backups backups_{folder_, store_.database(), output_};
};

TEST_F(JournalBackups, ACopyHasWhatIsCommittedBetweenItsSteps) {
  const auto set = [&](const std::string& key, const std::string& value) {
    store_.database().begin();
    store_.set_meta(key, value);
    store_.commit();
  };
  set("large", std::string(std::size_t{4} << 20U, 'x'));
  int steps = 0;
  for (actors::DatabaseCopy copy{store_.database(), scratch_.path() / "copy.db"}; !copy.step();)
    set("steps", std::to_string(++steps));
  EXPECT_GT(steps, 4);
  actors::Store copied{scratch_.path() / "copy.db"};
  actors::check_pages_and_rows(copied.database());
  EXPECT_EQ(copied.meta().find("steps"), std::to_string(steps));
}

TEST_F(JournalBackups, APurgeFreesOutputOnlyWhenTheLastBackupHasEnded) {
  EXPECT_EQ(begin(1, "one.db").phase, Phase::copying);
  EXPECT_EQ(begin(2, "two.db").phase, Phase::copying);
  idle();
  purge();
  EXPECT_EQ(ask(BackUp::Step::end, 1), Phase::copied);
  idle();
  EXPECT_TRUE(has_output());
  backups_.on_client_gone({Role::client, 2});
  idle();
  EXPECT_FALSE(has_output());
  EXPECT_EQ(actors::used_extents(actors::Store{scratch_.path() / "one.db"}.database()).size(), 1U);
}

TEST_F(JournalBackups, ASilentClientIsForgotten) {
  begin();
  purge();
  now_ += actors::Backups::longest_silence - 1s;
  idle();
  EXPECT_EQ(ask(BackUp::Step::go_on), Phase::copied);
  now_ += actors::Backups::longest_silence - 1s;
  idle();
  EXPECT_TRUE(has_output());
  now_ += 1s;
  idle();
  EXPECT_FALSE(has_output());
  EXPECT_EQ(ask(BackUp::Step::end), Phase::unknown);
}

TEST_F(JournalBackups, AFullDiskTakesThePurgedRoomAndTheBackupBeginsAgain) {
  begin();
  idle();
  purge();
  is_disk_full_ = true;
  commit(record::WorkerLeft{});
  EXPECT_FALSE(has_output());
  EXPECT_FALSE(committer_.is_stalled());
  EXPECT_EQ(ask(BackUp::Step::end), Phase::unknown);
}

TEST_F(JournalBackups, AFullDiskWithNothingPurgedLeavesTheBackupAlone) {
  begin();
  is_disk_full_ = true;
  commit(record::WorkerLeft{});
  EXPECT_TRUE(committer_.is_stalled());
  idle();
  EXPECT_EQ(ask(BackUp::Step::end), Phase::copied);
}

TEST_F(JournalBackups, ItWritesOnlyAnEmptyFileForItsOwnFolder) {
  scratch_.write("precious", "text");
  EXPECT_EQ(begin(1, "precious").phase, Phase::unknown);
  scratch_.write("empty", "");
  EXPECT_EQ(backups_.on_request({Role::client, 1}, {.file = scratch_.path() / "empty"}, now_).phase,
            Phase::unknown);
  idle();
  EXPECT_EQ(scratch_.read("precious") + scratch_.read("empty"), "text");
  EXPECT_FALSE(output_.is_pinned());
  for (std::uint64_t client = 1; client <= 4; ++client) begin(client, std::to_string(client));
  EXPECT_THAT(begin(5).problem, HasSubstr("4 other backups"));
}

TEST_F(JournalBackups, TheEpochOfABackupLastsThroughLaterStarts) {
  EXPECT_EQ(actors::recover_queue(store_).backup_epoch, 0U);
  store_.database().begin();
  store_.meta().set_backup_epoch(2);
  store_.commit();
  for (int start = 0; start < 2; ++start) EXPECT_EQ(actors::recover_queue(store_).backup_epoch, 2U);
}

}  // namespace
}  // namespace rota::test
