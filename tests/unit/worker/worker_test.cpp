// These tests play both the instance and the launcher, and send a worker what a network can: late,
// repeated and missing messages.
#include "core/worker/worker.hpp"

#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

using namespace std::chrono_literals;

class WorkerSession : public testing::Test {
 protected:
  static constexpr WorkerId id{1};
  static constexpr AttemptId attempt{1};

  WorkerSession() {
    deliver(Connected{});
    welcome(1);
  }

  static Launch launch() {
    return {.attempt = {.id = attempt, .parts = {{.worker = id}}},
            .program = {.command = join_words({"true"}),
                        .options = share(JobOptions{}),
                        .environment = share(Words{})},
            .hosts = {"host"}};
  }

  /// Delivers the message, and forgets what the worker has sent before.
  void deliver(Message message) {
    out_.envelopes().clear();
    Envelope envelope{
        .from = {Role::resource}, .to = Address::of(id), .message = std::move(message)};
    worker_.on_message(envelope, now_, out_);
    worker_.on_idle(now_, out_);
    worker_.check_invariants();
  }
  void welcome(std::uint64_t session) {
    deliver(Welcome{.session = session, .now = now_, .worker_settings = {.heartbeat = 10s}});
  }

  template <class Kind>
  std::vector<Kind> sent() {
    std::vector<Kind> messages;
    for (const auto& envelope : out_.envelopes()) {
      if (const auto* message = std::get_if<Kind>(&envelope.message)) messages.push_back(*message);
    }
    return messages;
  }

 private:
  TimePoint now_{1h};
  worker::Worker worker_{worker::Hardware{.info = {.id = id, .capacity = {whole}}}};
  Outbox out_{Address::of(id)};
};

TEST_F(WorkerSession, RepeatedAndStaleOrdersStartNothing) {
  deliver(Orders{.session = 0, .sequence = 1, .launches = {launch()}});
  EXPECT_THAT(sent<ToKeeper>(), IsEmpty());
  deliver(Orders{.session = 1, .sequence = 1, .launches = {launch()}});
  EXPECT_EQ(sent<ToKeeper>().size(), 1U);
  for (const std::uint64_t sequence : {1U, 2U}) {
    deliver(Orders{.session = 1, .sequence = sequence, .launches = {launch()}});
    EXPECT_THAT(sent<ToKeeper>(), IsEmpty());
  }
}

TEST_F(WorkerSession, AGapOpensANewSessionThatListsTheTasksAndRepeatsTheirResults) {
  deliver(Orders{.session = 1, .sequence = 1, .launches = {launch()}});
  deliver(FromKeeper{attempt, Result{.exit_code = 3}});
  deliver(Orders{.session = 1, .sequence = 3});
  const auto hello = sent<Hello>().at(0);
  EXPECT_EQ(hello.session, 2U);
  EXPECT_TRUE(hello.held.at(0).ended);
  welcome(1);
  EXPECT_THAT(sent<Report>(), IsEmpty());
  welcome(2);
  EXPECT_EQ(sent<Report>().at(0).exits.at(0).result.exit_code, 3);
}

TEST_F(WorkerSession, ALateRejectionKillsNothing) {
  deliver(Orders{.session = 1, .sequence = 1, .launches = {launch()}});
  deliver(Rejected{.session = 1, .kind = Rejected::Kind::disowned});
  EXPECT_THAT(sent<ToKeeper>(), IsEmpty());
}

TEST_F(WorkerSession, OrdersAndEventsForAnUnknownAttemptAreIgnored) {
  deliver(Orders{.session = 1,
                 .sequence = 1,
                 .resized_attempts = {launch().attempt},
                 .limits = {{attempt, 1s}},
                 .input = {{.place = {.attempt = attempt}, .bytes = "x"}},
                 .receipts = {{.worker = id, .attempt = attempt, .sequence = 5}},
                 .recorded = {attempt}});
  EXPECT_THAT(sent<ToKeeper>(), IsEmpty());
  deliver(FromKeeper{attempt, Result{}});
  EXPECT_THAT(sent<Report>(), IsEmpty());
}

TEST_F(WorkerSession, ANewSessionBeginsWithAllThatTheCacheHas) {
  deliver(FromKeeper{.event = CacheNews{.inputs = {{1, 10}, {2, 20}}, .bytes = 30}});
  deliver(FromKeeper{.event = CacheNews{.inputs = {{1, 0}}, .bytes = 20}});
  deliver(Connected{});
  welcome(2);
  const auto news = sent<Report>().at(0).cache.value_or(CacheNews{});
  EXPECT_TRUE(news.is_all);
  EXPECT_EQ(news.bytes, 20);
  EXPECT_THAT(news.inputs, ElementsAre(Pair(2, 20)));
}

}  // namespace
}  // namespace rota::test
