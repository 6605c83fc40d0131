// These tests play the root, one child and the keepers for a worker that has a lease.
#include "core/worker/host.hpp"

#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

using namespace std::chrono_literals;

class HostWithALease : public testing::Test {
 protected:
  static constexpr WorkerId machine{1U << sibling_bits};
  static constexpr WorkerId slice{raw(machine) + 1};
  static constexpr InstanceId child{77};
  static constexpr AttemptId lease = attempt_id(1, 1);
  static constexpr AttemptId task = attempt_id(1, 2);

  HostWithALease() {
    from_root(Connected{});
    from_root(Welcome{.session = 1, .now = now_, .worker_settings = {.heartbeat = 2s}});
    from_root(Orders{.session = 1,
                     .sequence = 1,
                     .grants = {{lease, Slice{{whole}}}},
                     .launches = {launch({.id = lease,
                                          .request = {.each = {}},
                                          .parts = {{.worker = machine}},
                                          .lease = LeaseKind::elastic,
                                          .child = child},
                                         {.child = share(Nesting{.name = "a"})})}});
  }

  static Launch launch(Attempt attempt, JobOptions options = {}) {
    return {.attempt = std::move(attempt),
            .program = {.command = join_words({"true"}),
                        .options = share(std::move(options)),
                        .environment = share(Words{})},
            .hosts = {"host"}};
  }

  void from_root(Message message) { deliver({Role::resource}, machine, std::move(message)); }
  void from_child(Message message) {
    deliver(Address::of(Role::resource, child), slice, std::move(message));
  }
  void welcome_slice() {
    from_child(Welcome{.session = 1, .now = now_, .worker_settings = {.heartbeat = 2s}});
  }
  void finish_a_task_and_end_the_lease() {
    welcome_slice();
    from_child(Orders{.session = 1,
                      .sequence = 1,
                      .launches = {launch({.id = task, .parts = {{.worker = slice}}})}});
    from_root(FromKeeper{sent_by<ToKeeper>(machine).at(0).attempt, Result{}});
    from_root(Orders{.session = 1, .sequence = 2, .stops = {lease}});
  }
  void pass(Duration time) {
    out_.envelopes().clear();
    host_.on_idle(now_ += time, out_);
  }

  template <class Kind>
  std::vector<Kind> sent_by(WorkerId sender) {
    std::vector<Kind> messages;
    for (const auto& envelope : out_.envelopes()) {
      const auto* message = std::get_if<Kind>(&envelope.message);
      if (message != nullptr && envelope.from == Address::of(sender)) messages.push_back(*message);
    }
    return messages;
  }

  TimePoint now_{1h};

 private:
  void deliver(Address from, WorkerId to, Message message) {
    out_.envelopes().clear();
    Envelope envelope{.from = from, .to = Address::of(to), .message = std::move(message)};
    host_.on_message(envelope, now_, out_);
    host_.on_idle(now_, out_);
    host_.check_invariants();
  }

  worker::Host host_{{.info = {.id = machine, .capacity = {4 * whole}}},
                     worker::ids_after(machine, 1)};
  Outbox out_{Address::of(machine)};
};

// A new session would drop the child's first launch, and later tasks would then pass that one.
TEST_F(HostWithALease, AGrantThatCrossesTheWelcomeKeepsTheSession) {
  EXPECT_EQ(sent_by<Hello>(slice).at(0).worker.capacity.cpus_milli, whole);
  from_root(Orders{.session = 1, .sequence = 2, .grants = {{lease, Slice{{whole}}}}});
  pass(1s);
  const auto repeated = sent_by<Hello>(slice).at(0);
  EXPECT_EQ(repeated.session, 1U);
  EXPECT_TRUE(repeated.is_repeat);
  EXPECT_EQ(repeated.worker.capacity.cpus_milli, whole);
  welcome_slice();
  EXPECT_EQ(sent_by<Report>(slice).at(0).granted, Slice{{whole}});
}

TEST_F(HostWithALease, AnEndedLeaseKeepsItsResultsWhileTheHeadIsAway) {
  finish_a_task_and_end_the_lease();
  from_root(Disconnected{});
  for (int minute = 0; minute < 10; ++minute) pass(1min);
  from_root(Connected{});
  EXPECT_EQ(sent_by<Hello>(slice).at(0).held.at(0).attempt.id, task);
}

TEST_F(HostWithALease, AnEndedLeaseRepeatsItsGoodbyeUntilItsChildAnswers) {
  welcome_slice();
  from_root(Orders{.session = 1, .sequence = 2, .stops = {lease}});
  EXPECT_EQ(sent_by<Report>(slice).back().presence, Report::Presence::gone);
  from_child(Orders{.session = 1,
                    .sequence = 1,
                    .launches = {launch({.id = task, .parts = {{.worker = slice}}})}});
  EXPECT_THAT(sent_by<ToKeeper>(machine), IsEmpty());
  pass(1s);
  EXPECT_EQ(sent_by<Report>(slice).at(0).presence, Report::Presence::gone);
  EXPECT_THAT(sent_by<Report>(machine), IsEmpty());
  from_child(Rejected{.session = 1, .kind = Rejected::Kind::refused});
  EXPECT_EQ(sent_by<Report>(machine).at(0).exits.at(0).attempt, lease);
}

TEST_F(HostWithALease, ALeaseEndsAtOnceIfItsChildHasNoScheduler) {
  from_root(Orders{.session = 1, .sequence = 2, .stops = {lease}, .orphans = {lease}});
  EXPECT_EQ(sent_by<Report>(machine).at(0).exits.at(0).attempt, lease);
}

TEST_F(HostWithALease, AnEndedLeaseKeepsItsResultsForAsLongAsItsChildHasAScheduler) {
  finish_a_task_and_end_the_lease();
  for (int minute = 0; minute < 600; ++minute) pass(1min);
  from_child(Rejected{.session = 1, .kind = Rejected::Kind::rejoin});
  EXPECT_EQ(sent_by<Hello>(slice).at(0).held.at(0).attempt.id, task);
  from_root(Orders{.session = 1, .sequence = 3, .orphans = {lease}});
  EXPECT_EQ(sent_by<Report>(machine).at(0).exits.at(0).attempt, lease);
}

TEST_F(HostWithALease, AWorkerThatLeavesDoesNotWaitLongForASilentChild) {
  finish_a_task_and_end_the_lease();
  pass(1min);
  from_root(Orders{.session = 1, .sequence = 3, .dismissed = true});
  pass(worker::Lifetime::usual_patience);
  EXPECT_EQ(sent_by<Report>(machine).at(0).exits.at(0).attempt, lease);
}

TEST_F(HostWithALease, AWorkerThatIsGivenUpDoesNotWaitLongForASilentChild) {
  finish_a_task_and_end_the_lease();
  from_root(Connected{});
  from_root(Rejected{.session = 2, .kind = Rejected::Kind::disowned});
  pass(1s);
  EXPECT_THAT(sent_by<Hello>(machine).at(0).held, IsEmpty());
}

}  // namespace
}  // namespace rota::test
