#include "actors/tree/schedulers.hpp"

#include <gmock/gmock.h>

#include <deque>

namespace rota::actors {
namespace {

using namespace std::chrono_literals;

class SchedulersTest : public testing::Test {
 protected:
  struct Started {
    JobId job{};
    std::optional<int> status;
    bool is_let_go = false;
  };

  class Process : public SchedulerProcess {
   public:
    explicit Process(Started& started) : started_(started) {}
    std::optional<Exit> poll() override {
      return started_.status ? std::optional{Exit{*started_.status, "bad settings"}} : std::nullopt;
    }
    void let_go() override { started_.is_let_go = true; }
    void kill() override { started_.status = 137; }

   private:
    Started& started_;
  };

  void want(std::uint64_t job, const std::string& name) {
    rows[JobId{job}] = {
        .job = JobId{job}, .name = name, .nesting = share(Nesting{name}), .life = job};
    schedulers.match(rows, now, out);
  }
  void exit_with(std::size_t nth, int status) {
    started.at(nth).status = status;
    schedulers.collect_exits(now, out);
    now += 500ms;
    schedulers.match(rows, now, out);
  }
  std::vector<std::string> reported() {
    std::vector<std::string> problems;
    for (const auto& envelope : out.envelopes()) {
      if (const auto* exit = std::get_if<ChildExited>(&envelope.message))
        problems.push_back(exit->problem);
    }
    return problems;
  }

  TimePoint now{1h};
  Outbox out{{Role::child_router}};
  std::map<JobId, ChildRow> rows;
  std::deque<Started> started;
  Schedulers schedulers{[this](const ChildRow& row) {
    return std::make_unique<Process>(started.emplace_back(Started{row.job}));
  }};
};

TEST_F(SchedulersTest, OneThatCrashesStartsAgainUntilItHasDoneSoTooOften) {
  want(1, "a");
  for (std::size_t nth = 0; nth < 10; ++nth) exit_with(nth, 1);
  EXPECT_THAT(reported(), testing::IsEmpty());
  exit_with(10, 1);
  EXPECT_THAT(reported(), testing::ElementsAre(testing::HasSubstr("bad settings")));
  EXPECT_EQ(started.size(), 11U);
}

TEST_F(SchedulersTest, SlowCrashesCountOnlyUntilItAnswers) {
  want(1, "a");
  for (std::size_t nth = 0; nth < 10; ++nth, now += 1min) exit_with(nth, 1);
  schedulers.on_answered(JobId{1}, 4s, now);
  for (std::size_t nth = 10; nth < 20; ++nth, now += 1min) exit_with(nth, 1);
  EXPECT_THAT(reported(), testing::IsEmpty());
  exit_with(20, 1);
  EXPECT_EQ(reported().size(), 1U);
}

TEST_F(SchedulersTest, OneThatHangsBeforeItConnectsIsKilled) {
  want(1, "a");
  const auto start = now;
  while (!started.at(0).status && now < start + 1h) schedulers.watch(now += 1s, out);
  EXPECT_EQ(started.at(0).status, 137);
  EXPECT_GE(now, start + 10min);
}

TEST_F(SchedulersTest, OneThatWasStoppedStaysEnded) {
  want(1, "a");
  exit_with(0, 0);
  EXPECT_THAT(reported(), testing::ElementsAre(""));
  EXPECT_EQ(started.size(), 1U);
}

TEST_F(SchedulersTest, AQueueIsResumedOnlyOnceItsLastSchedulerHasExited) {
  want(1, "a");
  rows.clear();
  want(2, "a");
  want(3, "b");
  EXPECT_TRUE(started.at(0).is_let_go);
  EXPECT_EQ(started.back().job, JobId{3});
  exit_with(0, 1);
  EXPECT_EQ(started.back().job, JobId{2});
  EXPECT_THAT(reported(), testing::IsEmpty());
}

TEST_F(SchedulersTest, AChildThatIsCancelledWhileItAwaitsItsQueueStillWaits) {
  want(1, "a");
  rows.at(JobId{1}).has_ended = true;
  want(2, "a");
  rows.at(JobId{2}).has_ended = true;
  schedulers.match(rows, now, out);
  EXPECT_EQ(started.size(), 1U);
  rows.erase(JobId{1});
  exit_with(0, 0);
  EXPECT_EQ(started.at(1).job, JobId{2});
}

TEST_F(SchedulersTest, ALongPauseOfTheWholeMachineIsNotTakenForAHang) {
  want(1, "a");
  schedulers.on_answered(JobId{1}, 4s, now);
  now += 1h;
  for (int check = 0; check < 3; ++check, now += 1s)
    EXPECT_EQ(schedulers.watch(now, out).size(), 1U);
  EXPECT_FALSE(started.at(0).status);
  schedulers.watch(now, out);
  EXPECT_EQ(started.at(0).status, 137);
}

}  // namespace
}  // namespace rota::actors
