// Tests when the journal commits, and how a child's news reaches its parent.
#include "actors/journal/committer.hpp"
#include "actors/journal/loading.hpp"
#include "actors/journal/parent_feed.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/shell.hpp"

namespace rota::test {
namespace {

using namespace std::chrono_literals;

/// Has a new journal, in its first epoch.
class JournalParts : public testing::Test {
 protected:
  JournalParts() { actors::recover_queue(store_); }

  /// Returns the one message that has been sent since the last call, which must be of that kind.
  template <class Kind>
  Kind take_message() {
    auto sent = std::exchange(out_.envelopes(), {});
    EXPECT_EQ(sent.size(), 1U);
    return std::get<Kind>(sent.at(0).message);
  }

  static Write batch_of(Batch number, Record record) {
    return {.batch = number, .records = {std::move(record)}};
  }
  static record::Submission submission_of(JobId id) {
    const Program program{.options = share(JobOptions{}), .environment = share(Words{})};
    return {.first = id, .jobs = {{"job", program}}};
  }

  const TimePoint start_{1h};
  Scratch scratch_;
  os::Folder folder_{scratch_.path()};
  actors::Store store_{folder_.journal()};
  actors::OutputStore output_{store_, folder_.output(), unlimited};
  Outbox out_{{Role::journal}};
  bool is_disk_full_ = false;
  actors::Committer committer_{folder_, store_, output_,
                               [this](const Write& batch) { apply(batch); }};

 private:
  void apply(const Write& batch) {
    if (is_disk_full_) throw Error("the disk is full");
    for (const auto& record : batch.records)
      handle(record, [&](const auto& kind) -> decltype(store_.write(kind)) { store_.write(kind); });
  }
};

TEST_F(JournalParts, BatchesShareACommitUntilOneIsUrgent) {
  const auto commits_before = store_.commits();
  committer_.add(batch_of(1, submission_of(JobId{1})), start_);
  EXPECT_FALSE(committer_.commit_if_due(start_ + 1ms, out_));
  EXPECT_EQ(committer_.next_commit(), start_ + 25ms);
  EXPECT_TRUE(out_.envelopes().empty());

  auto urgent = batch_of(2, submission_of(JobId{2}));
  urgent.urgent = true;
  committer_.add(urgent, start_ + 2ms);
  EXPECT_TRUE(committer_.commit_if_due(start_ + 2ms, out_));
  EXPECT_EQ(take_message<Written>().batch, 2U);
  EXPECT_EQ(store_.commits(), commits_before + 1);
  committer_.check_invariants();
}

TEST_F(JournalParts, AStallKeepsEveryRecordButThoseOfTheRetractedJobs) {
  committer_.add(batch_of(1, submission_of(JobId{1})), start_);
  is_disk_full_ = true;
  committer_.add(batch_of(2, submission_of(JobId{2})), start_);
  committer_.commit_if_due(start_, out_);
  EXPECT_THAT(take_message<Stalled>().problem, HasSubstr("the disk is full"));
  EXPECT_EQ(committer_.next_commit(), never);
  committer_.check_invariants();

  is_disk_full_ = false;
  committer_.add(batch_of(3, record::Retraction{JobId{2}}), start_);
  committer_.commit_if_due(start_, out_);
  EXPECT_EQ(take_message<Written>().batch, 3U);
  EXPECT_TRUE(store_.job(JobId{1}));
  EXPECT_FALSE(store_.job(JobId{2}));
  committer_.check_invariants();
}

TEST_F(JournalParts, AFullDiskDropsOutputOnlyOnceAUserHasCancelledItsTask) {
  const JobId job{1};
  const auto cancel_while_printing = [&](Batch batch, Reason reason) {
    auto write = batch_of(batch, record::Retraction{JobId{2}});
    write.records.emplace_back(Chunk{.task = {job, 0}, .sequence = batch});
    write.records.emplace_back(record::JobChanged{
        .job = job, .flags = {.cancelling = TaskSet::of(0), .cancel_reason = reason}});
    out_.envelopes().clear();
    committer_.add(write, start_);
    committer_.commit_if_due(start_ + 1s, out_);
    return std::ranges::count_if(out_.envelopes(), [](const Envelope& envelope) {
      return is_one_of<OutputStored>(envelope.message);
    });
  };
  is_disk_full_ = true;
  committer_.add(batch_of(1, submission_of(job)), start_);
  EXPECT_EQ(cancel_while_printing(2, Reason::fail_fast), 0);
  EXPECT_EQ(cancel_while_printing(3, Reason::user), 1);
}

TEST_F(JournalParts, AParentThatWaitsIsAnsweredOnceThereIsNewsAndOnlyCollectedNewsIsDeleted) {
  actors::ParentFeed feed{store_.database()};
  feed.on_collect({parent_as_client, 1}, {.after = 0, .waits = true});
  feed.answer(out_);
  EXPECT_TRUE(out_.envelopes().empty());

  for (int count = 0; count < 3; ++count) feed.add({});
  feed.answer(out_);
  EXPECT_EQ(take_message<Collected>().last, 3U);

  feed.on_collect({parent_as_client, 2}, {.after = 3, .waits = true});
  feed.add({});
  feed.answer(out_);
  EXPECT_EQ(take_message<Collected>().news.size(), 1U);
  EXPECT_EQ(actors::read_portion_news(store_.database(), 0).news.size(), 2U);
}

}  // namespace
}  // namespace rota::test
