#include "core/resource/successors.hpp"

#include "tests/unit/resource/fixture.hpp"

namespace rota::resource {
namespace {

class ResourceSuccessors : public ResourceParts {
 protected:
  /// Attempt 1 runs on `w1`, and attempt 2 is queued behind it.
  ResourceSuccessors() {
    add_worker(w1, cpus(1));
    offer();
    auto first = attempt_on(1, {w1});
    first.request.pin = true;
    start(first);
    ready.find(the_job)->take(2);
    queued = &allocations.add(attempt_on(2, {w1}), Allocation::Phase::queued);
    successors.queue(*queued, {queued->attempt, program_with(), {"host"}});
  }
  void TearDown() override {
    successors.check_invariants();
    ResourceParts::TearDown();
  }

  void hand_over(WorkerId worker, AttemptId ended) {
    const Report::Exit exit{.attempt = ended, .result = {.end = now + 5ms}, .successor = id};
    successors.take_over(*attempts.on_exit(worker, exit, now), worker, exit, now);
  }

  Successors successors{ready, sessions, allocations, attempts, health, news};
  AttemptId id{2};
  Allocation* queued = nullptr;
};

TEST_F(ResourceSuccessors, OneStartsInTheRoomAndAtTheEndOfTheTaskBeforeIt) {
  EXPECT_EQ(orders(w1).successors.size(), 1U);
  EXPECT_EQ(free_cpus(w1), 0);
  hand_over(w1, AttemptId{1});
  EXPECT_EQ(free_cpus(w1), 0);
  const auto started = take_progress().started.at(1).attempt;
  EXPECT_EQ(started.start, now + 5ms);
  EXPECT_THAT(started.parts[0].cores, ElementsAre(0));
}

TEST_F(ResourceSuccessors, OneThatComesBackIsReadyAgain) {
  successors.take_back(id);
  successors.take_back(AttemptId{1});
  EXPECT_TRUE(ready.find(the_job)->tasks().contains(2));
  EXPECT_EQ(take_events<Refused>(news).size(), 1U);
  EXPECT_EQ(allocations.find(id), nullptr);
}

TEST_F(ResourceSuccessors, AWithdrawalIsAnsweredOnceItsSuccessorsAreBack) {
  successors.withdraw(*queued);
  successors.await_recall(Serial{2}, {id}, now);
  successors.await_recall(Caller{}, {}, now);
  EXPECT_TRUE(orders(w1).recall);
  EXPECT_EQ(successors.answer_waiters(now, out), now + Successors::recall_patience);
  EXPECT_THAT(out.envelopes(), IsEmpty());
  successors.take_back(id);
  EXPECT_EQ(successors.answer_waiters(now, out), never);
  EXPECT_EQ(take_sent<Withdrawn>(out).at(0).serial, 2U);
  EXPECT_EQ(take_sent<Done>(out).size(), 1U);
  EXPECT_FALSE(ready.find(the_job)->tasks().contains(2));
}

TEST_F(ResourceSuccessors, AFrozenWorkerDoesNotHoldUpAWithdrawalAndItsLateStartIsStopped) {
  attempts.stop(*queued, now);
  successors.await_recall(Serial{2}, {id}, now);
  successors.answer_waiters(now + Successors::recall_patience, out);
  EXPECT_THAT(take_sent<Withdrawn>(out).at(0).unsettled, ElementsAre(queued->attempt.task));
  EXPECT_THAT(orders(w1).stops, IsEmpty());
  hand_over(w1, AttemptId{1});
  successors.answer_waiters(now + Successors::recall_patience, out);
  EXPECT_THAT(take_sent<Withdrawn>(out).at(0).unsettled, IsEmpty());
  EXPECT_THAT(orders(w1).stops, ElementsAre(id));
}

TEST_F(ResourceSuccessors, AWorkerCannotStartOneThatIsQueuedOnAnother) {
  add_worker(w2, cpus(1));
  start(attempt_on(3, {w2}));
  hand_over(w2, AttemptId{3});
  EXPECT_EQ(queued->phase, Allocation::Phase::queued);
  EXPECT_EQ(free_cpus(w2), 1);
}

}  // namespace
}  // namespace rota::resource
