#include "core/resource/sessions.hpp"

#include "tests/unit/resource/fixture.hpp"

namespace rota::resource {
namespace {

class ResourceSessions : public testing::Test {
 protected:
  using Greeting = Sessions::Greeting;
  using Receipt = Sessions::Receipt;

  ResourceSessions() {
    sessions.configure({}, now);  // The heartbeat is then 2 s, and the timeout 60 s.
    sessions.add(w1, now, now);
    sessions.on_hello(w1, 1, now, out);
  }
  void TearDown() override { sessions.check_invariants(); }

  Receipt report(std::uint64_t session, std::uint64_t sequence) {
    return sessions.on_report(w1, {.session = session, .sequence = sequence}, now, out);
  }
  /// Checks at each heartbeat while the queue answers, and returns how long it took to find `w1`.
  Duration time_until_silent() {
    const auto began = now;
    do {
      now = sessions.next_check();
      sessions.on_queue_alive();
    } while (sessions.find_silent(now, out).empty() && now < began + 1h);
    return now - began;
  }

  TimePoint now{1000h};
  Outbox out{{Role::resource}};
  Sessions sessions;
};

TEST_F(ResourceSessions, ARepeatIsIgnoredAndAGapEndsTheSession) {
  EXPECT_EQ(report(1, 1), Receipt::accepted);
  EXPECT_EQ(report(1, 1), Receipt::ignored);
  EXPECT_THAT(take_sent<Rejected>(out), IsEmpty());
  EXPECT_EQ(report(1, 3), Receipt::gap);
  EXPECT_EQ(report(1, 2), Receipt::ignored);
  EXPECT_EQ(sessions.on_hello(w1, 1, now, out), Greeting::refused);
  EXPECT_EQ(take_sent<Rejected>(out).size(), 3U);
  EXPECT_EQ(sessions.on_hello(w1, 2, now, out), Greeting::new_session);
  EXPECT_EQ(sessions.on_hello(w1, 2, now, out), Greeting::repeated);
  EXPECT_EQ(report(2, 1), Receipt::accepted);
}

TEST_F(ResourceSessions, OrdersAreBatchedAndNumberedWithinASession) {
  sessions.orders_for(w1).stops.push_back(AttemptId{1});
  sessions.orders_for(w1).stops.push_back(AttemptId{2});
  sessions.send_orders(out);
  sessions.end_session(w1);
  sessions.orders_for(w1).stops.push_back(AttemptId{3});
  sessions.send_orders(out);
  sessions.on_hello(w1, 2, now, out);
  report(2, 1);  // This is a heartbeat, which is answered.
  sessions.send_orders(out);
  const auto sent = take_sent<Orders>(out);
  ASSERT_EQ(sent.size(), 2U);
  EXPECT_THAT(sent[0].stops, ElementsAre(AttemptId{1}, AttemptId{2}));
  EXPECT_THAT(sent[1].stops, IsEmpty());
  EXPECT_EQ(sent[1].session, 2U);
  EXPECT_EQ(sent[1].sequence, 1U);
  EXPECT_EQ(sessions.find_orders(w2), nullptr);
}

TEST_F(ResourceSessions, AWorkerIsSilentAfterTheTimeoutOrSoonerWhileTheInstanceStops) {
  EXPECT_EQ(time_until_silent(), 60s);
  report(1, 1);
  sessions.set_stopping(true);
  EXPECT_EQ(time_until_silent(), 6s) << "that is the first check after 5 s";
}

TEST_F(ResourceSessions, SilenceDoesNotCountWhileTheSchedulerSleepsOrTheQueueIsSilent) {
  now += 1h;
  EXPECT_THAT(sessions.find_silent(now, out), IsEmpty());
  for (int check = 0; check < 100; ++check) {
    now += 2s;
    EXPECT_THAT(sessions.find_silent(now, out), IsEmpty());
  }
  EXPECT_EQ(take_sent<GetStatus>(out).size(), 1U);
}

}  // namespace
}  // namespace rota::resource
