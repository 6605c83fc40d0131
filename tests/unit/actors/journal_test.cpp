// Tests the journal's actor as a whole, on real files: its listings, and the cleanup after a purge.
#include "actors/journal/journal.hpp"

#include <fmt/core.h>

#include "actors/journal/checksum.hpp"
#include "actors/journal/compaction.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/scenario.hpp"
#include "tests/support/shell.hpp"

namespace rota::test {
namespace {

class JournalActor : public testing::Test {
 protected:
  static constexpr Caller client{{Role::client, 1}, 1};
  static constexpr WallTime first_day{std::chrono::days{20'000}};

  JournalActor() { restart(); }

  void restart() {
    journal_.reset();
    journal_.emplace(folder_, settings_of("easy", {}), [](const UsePreset&) {});
    journal_->recover(0);
  }
  void tell(Message message) {
    Envelope envelope{.message = std::move(message)};
    journal_->on_message(envelope, now_, out_);
  }
  /// Returns whether the journal has more to do.
  bool step() { return journal_->on_idle(now_, out_) == now_; }
  void write(Records records) {
    tell(Write{.batch = ++batch_, .records = std::move(records), .urgent = true});
    step();
  }
  template <class Reply, class Request>
  Reply ask(Request request) {
    out_.envelopes().clear();
    tell(Query{client, std::move(request)});
    while (out_.envelopes().empty()) step();
    return std::get<Reply>(out_.envelopes().back().message);
  }

  /// Adds a job whose tasks have each printed `text` and ended. Those in `failed` have failed.
  JobId add_job(std::uint32_t tasks, const std::string& text = "", const TaskSet& failed = {},
                WallTime time = first_day, const std::string& name = "job") {
    const JobId id{++jobs_};
    JobOptions options{.priority = static_cast<std::int32_t>(tasks)};
    if (tasks > 1) options.indices.append(0, 1, tasks);
    Records records{record::Submission{
        .first = id, .jobs = {{name, {join_words({"true"}), share(options), share(Words{})}}}}};
    record::JobChanged change{id};
    for (Position position = 0; position < tasks; ++position) {
      const auto state = failed.contains(position) ? State::failed : State::completed;
      run(records, {id, position}, 1, text, state, time + position * 1ms);
      ++change.counts[state];
    }
    records.emplace_back(change);
    write(std::move(records));
    return id;
  }
  void run(Records& records, TaskId task, std::uint32_t number, const std::string& text,
           State state, WallTime end) {
    const AttemptId attempt{++attempts_};
    if (!text.empty())
      records.emplace_back(
          Chunk{.attempt = attempt, .task = task, .sequence = 1, .bytes = share(text)});
    records.emplace_back(record::AttemptChanged{
        task, {.id = attempt, .number = number, .result = RecordedResult{.end = end}}});
    records.emplace_back(
        record::TasksEnded{task.job, {task.position, task.position + 1}, state, Reason::none, end});
  }

  std::string output_of(JobId job, std::optional<std::uint32_t> index = {}) {
    std::string text;
    for (const auto& piece : ask<OutputPage>(ReadOutput{.job = {job, index}}).pieces) {
      if (const auto* part = std::get_if<OutputPage::Text>(&piece)) text += part->bytes;
    }
    return text;
  }
  /// Returns the listing's rows, and counts its pages in `pages_`.
  std::vector<TaskRow> rows_of(ListTasks request) {
    std::vector<TaskRow> rows;
    for (pages_ = 1;; ++pages_) {
      const auto page = ask<TaskList>(request);
      rows.insert(rows.end(), page.rows.begin(), page.rows.end());
      if (!page.more) return rows;
      request.from = *page.more;
    }
  }
  std::vector<std::string> ids_of(const ListTasks& request) {
    std::vector<std::string> ids;
    for (const auto& row : rows_of(request)) ids.push_back(row.id.text());
    return ids;
  }
  /// Closes the journal, and counts the rows of one of its tables.
  std::string count_rows(const std::string& table) {
    journal_.reset();
    return actors::Store{folder_.journal()}
        .database()
        .first_value("SELECT count(*) FROM " + table)
        .value_or("");
  }
  void purge(JobId job, bool output_only = false) {
    write({record::Purged{.jobs = {job}, .output_only = output_only, .is_last = true}});
  }

  TimePoint now_{1h};
  Scratch scratch_;
  os::Folder folder_{scratch_.path()};
  std::optional<actors::Journal> journal_;
  Outbox out_{{Role::journal}};
  Batch batch_ = 0;
  std::uint64_t jobs_ = 0;
  std::uint64_t attempts_ = 0;
  int pages_ = 0;
};

TEST_F(JournalActor, TasksThatShareARowOfEndsKeepTheirOwnTimes) {
  add_job(100);
  const auto rows = rows_of({.since = first_day + 3ms});
  ASSERT_EQ(rows.size(), 97U);
  for (const auto& row : rows) EXPECT_EQ(row.end, first_day + row.id.index.value_or(0) * 1ms);
  EXPECT_EQ(count_rows("ends"), "10");
}

TEST_F(JournalActor, AFilterFindsItsFewTasksAmongManyInAPageOrTwo) {
  const auto today = first_day + 72h;
  for (int nth = 0; nth < 1200; ++nth) add_job(1);
  add_job(60'000, "", TaskSet::of(7) + TaskSet::of(59'000));
  add_job(1, "", TaskSet::of(0), today, "new");
  EXPECT_THAT(ids_of({.states = {State::failed, State::running}}),
              ElementsAre("1201_7", "1201_59000", "1202"));
  EXPECT_EQ(pages_, 1);
  EXPECT_THAT(ids_of({.since = today}), ElementsAre("1202"));
  EXPECT_EQ(pages_, 1);
  EXPECT_THAT(ids_of({.names = {"other", "new"}}), ElementsAre("1202"));
  EXPECT_EQ(pages_, 1);
  EXPECT_EQ(rows_of({.states = {State::completed}}).size(), 61'198U);
}

TEST_F(JournalActor, TheQuestionOfAClientThatHasGoneIsDropped) {
  add_job(1);
  out_.envelopes().clear();
  tell(Query{client, ListTasks{}});
  tell(Disconnected{client.client});
  step();
  EXPECT_TRUE(out_.envelopes().empty());
}

TEST_F(JournalActor, WhatIsAddedBetweenTheStepsOfACleanupStays) {
  const auto before = add_job(3, "before");
  purge(add_job(5'000, std::string(1000, 'x')));
  std::vector<JobId> added;
  // The options of these jobs were those of no job when the cleanup began.
  while (step()) added.push_back(add_job(1 + added.size() % 2, "new"));
  EXPECT_GT(added.size(), 10U);
  ask<Done>(AwaitCleanup{});
  restart();
  EXPECT_EQ(output_of(before), "beforebeforebefore");
  for (const auto job : added) EXPECT_THAT(output_of(job), testing::AnyOf("new", "newnew"));
  for (const auto& row : rows_of({})) EXPECT_EQ(row.name, "job");
  EXPECT_LT(std::stoi(Shell{}.run("du -sk " + scratch_.path().string() + "/output").out), 100);
  EXPECT_EQ(count_rows("attempts WHERE job = 2"), "0");
  EXPECT_EQ(count_rows("blobs"), "4");
}

TEST_F(JournalActor, OptionsThatANewJobTakesUpDuringACleanupStay) {
  for (int steps = 0; steps < 8; ++steps) {
    purge(add_job(2));
    for (int nth = 0; nth < steps; ++nth) step();
    const auto job = add_job(2);
    ask<Done>(AwaitCleanup{});
    restart();
    EXPECT_EQ(rows_of({}).at(0).options->priority, 2) << steps;
    purge(job);
  }
}

TEST_F(JournalActor, ACleanupEndsAlthoughFurtherPurgesKeepComing) {
  purge(add_job(5'000, "text"));
  tell(Query{client, AwaitCleanup{}});
  const auto is_answered = [&] {
    return std::ranges::any_of(out_.envelopes(),
                               [](const Envelope& one) { return is_one_of<Done>(one.message); });
  };
  for (int nth = 0; nth < 200 && !is_answered(); ++nth) purge(add_job(1));
  EXPECT_TRUE(is_answered());
  EXPECT_EQ(count_rows("attempts"), "0");
}

TEST_F(JournalActor, APurgeWhoseClientHasGoneIsCleanedUpAllTheSame) {
  for (const bool goes_before_the_write : {true, false}) {
    const auto job = add_job(50, "text");
    tell(Lookup{.caller = client, .request = Purge{{job}}, .ids = {job}});
    if (goes_before_the_write) tell(Disconnected{client.client});
    write({record::Purged{.jobs = {job}}});
    if (!goes_before_the_write) tell(Disconnected{client.client});
    while (step()) {
    }
    EXPECT_EQ(count_rows("attempts"), "0");
    restart();
  }
}

TEST_F(JournalActor, AChildsFolderGoesInStepsAndItsLinksAreNotFollowed) {
  const auto child = folder_.children() / "1";
  const Shell shell;
  shell.write("precious", "text");
  ASSERT_EQ(shell
                .run(fmt::format("mkdir -p {0}/a/b; touch {0}/a/b/{{1..40}}; ln -s $PWD {0}/link",
                                 child.string()))
                .status,
            0);
  purge(add_job(1));
  EXPECT_FALSE(exists(child));
  EXPECT_FALSE(is_empty(folder_.children()));
  ask<Done>(AwaitCleanup{});
  EXPECT_TRUE(is_empty(folder_.children()));
  EXPECT_EQ(shell.read("precious"), "text");
}

TEST_F(JournalActor, NewOutputMayComeBetweenTheStepsOfACompaction) {
  constexpr std::size_t bytes = 20'000;
  for (char letter = 'a'; letter <= 'z'; ++letter) add_job(2, std::string(bytes + jobs_, letter));
  journal_.reset();
  std::string appended;
  {
    actors::Store store{folder_.journal()};
    auto& database = store.database();
    database.execute("DELETE FROM chunks WHERE attempt % 2 = 1");
    actors::Packs packs{folder_.output()};
    const auto before = packs.size_of(1);
    actors::PackCompactor compactor{database, packs, 1};
    const auto commit = [&] {
      packs.sync();
      database.commit();
    };
    std::vector<actors::Packs::Extent> added;
    while (compactor.step(commit)) {
      added.push_back(packs.append("new"));
      packs.sync();
    }
    EXPECT_GT(added.size(), 3U);
    EXPECT_LT(packs.size_of(1), before * 6 / 10);
    for (const auto& extent : added) packs.read(extent, actors::checksum_of("new"), appended);
  }
  restart();
  for (std::uint64_t nth = 0; nth < jobs_; ++nth)
    EXPECT_EQ(output_of(JobId{nth + 1}, 1), std::string(bytes + nth, static_cast<char>('a' + nth)));
}

TEST_F(JournalActor, TheNextSchedulerFinishesACleanup) {
  purge(add_job(5'000, "text"));
  EXPECT_THAT(rows_of({}), IsEmpty());
  EXPECT_NE(count_rows("attempts"), "0");
  restart();
  ask<Done>(AwaitCleanup{});
  for (const auto* table : {"attempts", "ends", "chunks", "blobs"})
    EXPECT_EQ(count_rows(table), "0") << table;
  EXPECT_FALSE(scratch_.has("output/1.pack"));
}

TEST_F(JournalActor, ATaskThatRunsAgainDuringAPurgeOfItsOutputKeepsItsNewOutput) {
  const auto job = add_job(5'000, "old", TaskSet::of(4'999));
  purge(job, /*output_only=*/true);
  Records records{record::TasksReopened{job, TaskSet::of(4'999)}};
  run(records, {job, 4'999}, 2, "new", State::completed, first_day);
  write(records);
  ask<Done>(AwaitCleanup{});
  EXPECT_EQ(output_of(job, 4'999), "new");
  EXPECT_EQ(count_rows("chunks"), "1");
}

TEST_F(JournalActor, APurgeByAgeReadsALargeJobInSeveralPages) {
  TaskSet every_other;
  for (Position position = 0; position < 30'000; position += 2) every_other.insert(position);
  const auto old = add_job(30'000, "", every_other);
  add_job(30'000, "", every_other, first_day + 1ms);
  Purge request{.ended_before = first_day + 29'999ms};
  std::vector<JobId> found;
  for (pages_ = 1;; ++pages_) {
    tell(Lookup{.caller = client, .request = request});
    const auto page = std::get<Lookup>(out_.envelopes().back().message);
    for (const auto& entry : page.purgeable) found.push_back(entry.job);
    if (!page.more) break;
    request.from = *page.more;
  }
  EXPECT_THAT(found, ElementsAre(old));
  EXPECT_GE(pages_, 6);
}

}  // namespace
}  // namespace rota::test
