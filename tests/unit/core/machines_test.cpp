// These tests run the queue, the policy, the resource actor and the workers together.
#include <algorithm>
#include <random>

#include "core/resource/allocator.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/scenario.hpp"

namespace rota::test {
namespace {

int lose_all(const Envelope& /*envelope*/) { return 0; }

TEST(Durability, AJobIsNeitherConfirmedNorStartedUntilItIsDurable) {
  Scenario cluster{"easy"};
  cluster.worker(1_cpus).stall_journal(true).submit("job", 1_cpus);
  EXPECT_EQ(cluster.replies(), 0U);
  EXPECT_THAT(cluster.running(), IsEmpty());
  EXPECT_THAT(cluster.stall_journal(false).running(), ElementsAre("job"));
  EXPECT_EQ(cluster.replies(), 1U);
}

TEST(Durability, AWorkerGetsNoTaskUntilItsRegistrationIsDurable) {
  Scenario cluster{"easy"};
  EXPECT_THAT(cluster.submit("job", 1_cpus).stall_journal(true).worker(1_cpus).running(),
              IsEmpty());
  EXPECT_THAT(cluster.stall_journal(false).running(), ElementsAre("job"));
}

TEST(Durability, NoCommitStandsBetweenOneTaskAndTheNext) {
  Scenario cluster{"easy"};
  JobSketch one_at_a_time = JobSketch{1_cpus}.array(3);
  one_at_a_time.options.max_running = 1;
  cluster.worker(4_cpus).submit("a", one_at_a_time).stall_journal(true);
  EXPECT_THAT(cluster.finish("a_1").running(), ElementsAre("a_2"));
}

TEST(Durability, ADependantWaitsForTheResultToBeDurable) {
  Scenario cluster{"easy"};
  cluster.worker(2_cpus)
      .submit("first", 1_cpus)
      .submit("second", JobSketch{1_cpus}.after(After::ok, 1));
  EXPECT_THAT(cluster.stall_journal(true).finish("first").running(), IsEmpty());
  EXPECT_THAT(cluster.stall_journal(false).running(), ElementsAre("second"));
}

TEST(Durability, ANoRequeueAttemptIsDurableBeforeItsLaunch) {
  Scenario cluster{"easy"};
  JobSketch once{1_cpus};
  once.options.requeue = false;
  cluster.worker(1_cpus).submit("first", 1_cpus).submit("once", once).stall_journal(true);
  EXPECT_THAT(cluster.finish("first").running(), IsEmpty());
  EXPECT_THAT(cluster.stall_journal(false).running(), ElementsAre("once"));
  EXPECT_THAT(cluster.kill_worker("w1").worker(1_cpus).running(), IsEmpty());
  EXPECT_EQ(cluster.state_of("once"), State::failed);
}

TEST(Dependencies, EachKindWaitsForItsOwnOutcome) {
  for (const int exit_code : {0, 1}) {
    Scenario cluster{"easy"};
    cluster.worker(8_cpus)
        .submit("first", 1_cpus)
        .submit("ok", JobSketch{1_cpus}.after(After::ok, 1));
    cluster.submit("any", JobSketch{1_cpus}.after(After::any, 1))
        .submit("fail", JobSketch{1_cpus}.after(After::fail, 1));
    cluster.submit("after-ok", JobSketch{1_cpus}.after(After::ok, 2)).finish("first", exit_code);
    EXPECT_THAT(cluster.running(), UnorderedElementsAre("any", exit_code == 0 ? "ok" : "fail"));
    EXPECT_EQ(cluster.state_of(exit_code == 0 ? "fail" : "ok"), State::cancelled);
    EXPECT_EQ(cluster.state_of("after-ok"), exit_code == 0 ? State::pending : State::cancelled);
  }
}

TEST(Dependencies, AfterEachPairsTasksAndMixesWithOtherKinds) {
  Scenario cluster{"easy"};
  cluster.worker(8_cpus).submit("a", JobSketch{1_cpus}.array(4)).submit("gate", 1_cpus);
  cluster.submit("b", JobSketch{1_cpus}.array(3).after(After::each, 1).after(After::ok, 2));
  EXPECT_THAT(cluster.finish("a_2").finish("a_1", 1).running(), ElementsAre("a_3", "a_4", "gate"));
  EXPECT_EQ(cluster.state_of("b_1"), State::cancelled);
  EXPECT_THAT(cluster.finish("gate").running(), ElementsAre("a_3", "a_4", "b_2"));
  EXPECT_THAT(cluster.finish("a_3").running(), ElementsAre("a_4", "b_2", "b_3"));
}

TEST(Losses, ATaskOutlastsThreeWorkersAndNoMore) {
  Scenario cluster{"easy"};
  cluster.submit("job", 1_cpus);
  for (int nth = 1; nth <= 4; ++nth) {
    EXPECT_EQ(cluster.worker(1_cpus).variable("job", "ROTA_ATTEMPT"), std::to_string(nth));
    cluster.kill_worker("w" + std::to_string(nth));
  }
  EXPECT_EQ(cluster.state_of("job"), State::failed);
}

TEST(Losses, ASilentWorkersTaskRunsElsewhereAndItsStaleAttemptIsStopped) {
  Scenario cluster{"easy", {{"worker-timeout", "10s"}}};
  cluster.worker(1_cpus).worker(1_cpus).submit("job", 1_cpus);
  cluster.set_network(
      [](const Envelope& one) { return one.from.id == 1 || one.to.id == 1 ? 0 : 1; });
  EXPECT_EQ(cluster.advance(9s).workers_of("job"), "w1");
  EXPECT_EQ(cluster.advance(4s).workers_of("job"), "w1+w2");
  cluster.set_network({});
  EXPECT_EQ(cluster.advance(3s).workers_of("job"), "w2");
  EXPECT_EQ(cluster.submit("next", 1_cpus).workers_of("next"), "w1");
  EXPECT_EQ(cluster.finish("job").state_of("job"), State::completed);
}

TEST(Losses, ALaunchThatCrossesItsWorkersFarewellIsNoAttempt) {
  Scenario cluster{"easy"};
  JobSketch once{1_cpus};
  once.options.requeue = false;
  cluster.worker(Resources{1_cpus}, 10s).set_network([](const Envelope& one) {
    return one.to.role == Role::worker ? 0 : 1;
  });
  cluster.submit("once", once).advance(10s).set_network({});
  EXPECT_EQ(cluster.worker(1_cpus).variable("once", "ROTA_ATTEMPT"), "1");
}

TEST(Nodes, OneRanksFailureStopsTheRest) {
  Scenario cluster{"easy"};
  cluster.worker(1_cpus).worker(1_cpus).worker(1_cpus).submit("job", JobSketch{1_cpus}.nodes(3));
  EXPECT_EQ(cluster.finish("job", 0, "w1").workers_of("job"), "w2+w3");
  EXPECT_THAT(cluster.finish("job", 7, "w3").running(), IsEmpty());
  EXPECT_EQ(cluster.state_of("job"), State::failed);
}

TEST(Nodes, LosingOneWorkerRestartsEveryRank) {
  Scenario cluster{"easy"};
  cluster.worker(1_cpus).worker(1_cpus).worker(1_cpus).submit("job", JobSketch{1_cpus}.nodes(2));
  EXPECT_EQ(cluster.kill_worker("w1").workers_of("job"), "w2+w3");
  EXPECT_EQ(cluster.variable("job", "ROTA_ATTEMPT"), "2");
}

TEST(Gpus, AFractionLivesOnOneDeviceAndAWholeOneIsNotShared) {
  Scenario cluster{"easy"};
  cluster.worker(Resources{8_cpus, 0, 2 * whole})
      .submit("part", JobSketch{1_cpus}.gpus(600).array(3));
  EXPECT_THAT(cluster.running(), ElementsAre("part_1", "part_2"));
  EXPECT_EQ(cluster.variable("part_2", "CUDA_VISIBLE_DEVICES"), "1");
  cluster.finish("part_1").submit("whole", JobSketch{1_cpus}.gpus(whole));
  EXPECT_THAT(cluster.running(), ElementsAre("part_2", "part_3"));
  EXPECT_EQ(cluster.finish("part_2").variable("whole", "CUDA_VISIBLE_DEVICES"), "1");
}

/// One short task has ended, so the worker has successors queued.
class Successors : public testing::Test {
 protected:
  Successors() { cluster.worker(1_cpus).submit("a", JobSketch{1_cpus}.array(50)).finish("a_1"); }
  Scenario cluster{"easy"};
};

TEST_F(Successors, StartWithoutARoundTrip) {
  cluster.set_network(lose_all);
  EXPECT_THAT(cluster.finish("a_2").finish("a_3").running(), ElementsAre("a_4"));
}

TEST_F(Successors, GiveWayToAHigherPriority) {
  EXPECT_THAT(cluster.submit("urgent", JobSketch{1_cpus}.priority(1)).finish("a_2").running(),
              ElementsAre("urgent"));
  EXPECT_THAT(cluster.finish("urgent").running(), ElementsAre("a_3"));
}

TEST_F(Successors, AreTakenBackByHoldAndByDrain) {
  EXPECT_THAT(cluster.control(Verb::hold, "a").finish("a_2").running(), IsEmpty());
  EXPECT_THAT(cluster.control(Verb::release, "a").finish("a_3").drain("w1").finish("a_4").running(),
              IsEmpty());
  EXPECT_THAT(cluster.drain("w1", false).running(), ElementsAre("a_5"));
}

TEST(SuccessorsOnOneWorker, KeepAnArraysOrderWhenOtherRoomAppears) {
  Scenario cluster{"easy"};
  cluster.worker(2_cpus).submit("other", 1_cpus, 1h).submit("a", JobSketch{1_cpus}.array(50));
  // The other job's end frees a CPU that no successor inherits.
  EXPECT_THAT(cluster.finish("a_1").finish("other").running(), ElementsAre("a_2", "a_3"));
}

TEST_F(Successors, MoveToAWorkerThatHasRoom) {
  EXPECT_EQ(cluster.worker(100_cpus).running().size(), 49U);
}

TEST(UnlikeSuccessors, StartWithoutARoundTripWhateverTheirMemoryAndLimit) {
  Scenario cluster{"easy"};
  cluster.worker({.cpus_milli = 1_cpus, .mem_bytes = 9_gb});
  for (int nth = 1; nth <= 9; ++nth)
    cluster.submit("j" + std::to_string(nth), JobSketch{1_cpus, nth * 1min}.mem(nth));
  cluster.finish("j1").set_network(lose_all);
  EXPECT_THAT(cluster.finish("j2").finish("j3").finish("j4").running(), ElementsAre("j5"));
  EXPECT_EQ(cluster.granted_to("j5").mem_bytes, 5_gb);
}

TEST(UnlikeSuccessors, NeverOvercommitTheMemoryAndAllRun) {
  for (unsigned seed = 1; seed <= 60; ++seed) {
    std::minstd_rand random{seed};
    Scenario cluster{std::array{"easy", "fcfs", "conservative", "gpu"}.at(seed % 4)};
    const auto gigabytes = 8 + static_cast<std::int64_t>(random() % 24);
    cluster.worker({.cpus_milli = 3_cpus, .mem_bytes = gigabytes << 30U});
    constexpr std::size_t jobs = 60;
    for (std::size_t nth = 0; nth < jobs; ++nth) {
      cluster.submit(
          "j" + std::to_string(nth),
          JobSketch{random() % 15 == 0 ? 2_cpus : 1_cpus, 1min * (1 + random() % 13)}.mem(
              1 + static_cast<std::int64_t>(random() % 8)));
    }
    for (auto running = cluster.running(); !running.empty(); running = cluster.running()) {
      Resources used;
      for (const auto& task : running) used.add(cluster.granted_to(task), 1);
      ASSERT_LE(used.mem_bytes, gigabytes << 30U) << "seed " << seed;
      ASSERT_LE(used.cpus_milli, 3_cpus) << "seed " << seed;
      cluster.finish(running[random() % running.size()]).advance(1ms * (random() % 15));
    }
    EXPECT_EQ(cluster.started().size(), jobs) << "seed " << seed;
  }
}

TEST(UnlikeSuccessors, DoNotFollowATaskWhoseGuessedSizeLeavesThemNoRoom) {
  Scenario cluster{"easy"};
  cluster.worker({.cpus_milli = 4_cpus, .mem_bytes = 10_gb});
  cluster.submit("sweep", JobSketch{1_cpus, 1h}.mem(4).array(50)).finish("sweep_1");
  cluster.submit("guessed", JobSketch{1_cpus, 1min}.sized(SizeMode::proportional));
  ASSERT_THAT(cluster.running(), ElementsAre("sweep_2", "sweep_3", "guessed"));
  EXPECT_THAT(cluster.finish("guessed").running(), ElementsAre("sweep_2", "sweep_3"));
}

TEST(UnlikeSuccessors, LeaveAPromisedReservationItsRoomOnAnotherWorker) {
  Scenario cluster{"hybrid", {{"reservation-depth", "3"}, {"batch-window", "10ms"}}};
  cluster.worker(1_cpus).worker(1_cpus).worker(1_cpus).advance(1s);
  cluster.submit("a", 1_cpus, 1min).submit("b", 1_cpus, 1min).submit("other", 1_cpus, 70s);
  cluster.submit("c", 1_cpus, 1h).submit("d", 1_cpus, 1min).submit("promised", 1_cpus, 1h);
  cluster.submit("long", 1_cpus, 24h).advance(10ms);
  ASSERT_TRUE(cluster.why("promised").reserved);
  // One pass hears of two tasks of 90 ms, so each of their workers could get one successor.
  cluster.advance(85ms).submit("last", 1_cpus, 24h).advance(5ms);
  cluster.finish("a").finish("b").advance(20ms);
  ASSERT_THAT(cluster.running(), ElementsAre("other", "c", "d"));
  EXPECT_THAT(cluster.finish("d").advance(50ms).running(), ElementsAre("other", "c", "promised"));
}

TEST(UnlikeSuccessors, GiveTheirHeadroomUpToAnUrgentJob) {
  Scenario cluster{"easy"};
  cluster.worker({.cpus_milli = 3_cpus, .mem_bytes = 8_gb});
  for (int nth = 1; nth <= 5; ++nth)
    cluster.submit("j" + std::to_string(nth), JobSketch{2_cpus, 1h}.mem(nth <= 2 ? 1 : 8));
  cluster.finish("j1").submit("urgent", JobSketch{1_cpus, 1h}.mem(7).priority(1));
  EXPECT_THAT(cluster.running(), ElementsAre("j2", "urgent"));
  EXPECT_THAT(cluster.finish("j2").running(), ElementsAre("urgent"));
}

TEST(Hold, KeepsARunningTaskFromRunningAgain) {
  Scenario cluster{"easy"};
  JobSketch job{1_cpus};
  job.options.retries = 5;
  cluster.worker(1_cpus).submit("job", job).control(Verb::hold, "job");
  EXPECT_THAT(cluster.finish("job", 1).running(), IsEmpty());
  EXPECT_THAT(cluster.control(Verb::release, "job").running(), ElementsAre("job"));
}

TEST(MaxRunning, HoldsWhenAWorkerJoinsInMidSweep) {
  Scenario cluster{"easy"};
  JobSketch two_at_once = JobSketch{1_cpus}.array(50);
  two_at_once.options.max_running = 2;
  cluster.worker(2_cpus).submit("a", two_at_once).finish("a_1").worker(8_cpus);
  EXPECT_THAT(cluster.running(), ElementsAre("a_2", "a_3"));
  EXPECT_THAT(cluster.finish("a_2").finish("a_3").running(), ElementsAre("a_4", "a_5"));
}

TEST(FailFast, StartsNothingAfterTheFirstFailure) {
  Scenario cluster{"easy"};
  JobSketch sweep = JobSketch{1_cpus}.array(50);
  sweep.options.fail_fast = true;
  cluster.worker(2_cpus).submit("a", sweep).finish("a_1").finish("a_2", 1);
  EXPECT_THAT(cluster.started(), ElementsAre("a_1", "a_2", "a_3"));
  EXPECT_EQ(cluster.state_of("a_3"), State::cancelled);
  EXPECT_EQ(cluster.state_of("a_50"), State::cancelled);
}

TEST(StrictOrder, HoldsForShortTasksWhicheverEndsFirst) {
  for (unsigned seed = 1; seed <= 20; ++seed) {
    std::minstd_rand random{seed};
    Scenario cluster{"fcfs"};
    std::vector<std::string> order;
    for (unsigned nth = 0; nth <= seed % 2; ++nth) cluster.worker(3_cpus);
    for (int nth = 0; nth < 60; ++nth)
      cluster.submit(order.emplace_back("j" + std::to_string(nth)),
                     random() % 9 == 0 ? 2_cpus : 1_cpus);
    for (auto running = cluster.running(); !running.empty(); running = cluster.running()) {
      cluster.finish(running[random() % running.size()]).advance(1ms * (random() % 15));
      // Two workers may be told at one instant, so the started tasks need only be the first ones.
      const auto& started = cluster.started();
      ASSERT_TRUE(std::is_permutation(started.begin(), started.end(), order.begin()))
          << "seed " << seed;
    }
    EXPECT_EQ(cluster.started().size(), order.size()) << "seed " << seed;
  }
}

TEST(Sessions, EveryTaskRunsOnceThoughMessagesAreLostAndRepeated) {
  for (unsigned seed = 1; seed <= 40; ++seed) {
    std::minstd_rand random{seed};
    Scenario cluster{"easy"};
    cluster.worker(2_cpus).worker(3_cpus);
    cluster.set_network(
        [&](const Envelope&) { return std::array{0, 2, 1, 1, 1, 1, 1, 1}[random() % 8]; });
    cluster.submit("a", JobSketch{1_cpus}.array(200));
    std::vector<std::string> all;
    for (int index = 1; index <= 200; ++index) all.push_back("a_" + std::to_string(index));
    const auto is_done = [&](const auto& task) {
      return cluster.state_of(task) == State::completed;
    };
    for (int step = 0; step < 100'000 && !std::ranges::all_of(all, is_done); ++step) {
      const auto running = cluster.running();
      ASSERT_LE(running.size(), 5U) << "seed " << seed;
      if (running.empty()) {
        cluster.advance(100ms);
      } else {
        cluster.finish(running[random() % running.size()]).advance(1ms);
      }
    }
    auto started = cluster.started();
    std::ranges::sort(started);
    std::ranges::sort(all);
    ASSERT_EQ(started, all) << "seed " << seed;
    ASSERT_TRUE(std::ranges::all_of(all, is_done)) << "seed " << seed;
  }
}

TEST(Allocator, RefusesWhatAPolicyMustNotDo) {
  resource::Allocator allocator;
  Outbox out{{Role::resource}};
  const auto send = [&](Message message) {
    Envelope envelope{.message = std::move(message)};
    allocator.on_message(envelope, {}, out);
    allocator.on_idle({}, out);
  };
  const auto refusals = [&](std::vector<Proposal::Placement> placements) {
    out.envelopes().clear();
    send(Proposal{.seen = 1, .placements = std::move(placements)});
    std::vector<Refusal> reasons;
    for (const auto& envelope : out.envelopes()) {
      if (const auto* changes = std::get_if<Changes>(&envelope.message)) {
        for (const auto& event : changes->events) reasons.push_back(std::get<Refused>(event).why);
      }
    }
    return reasons;
  };
  std::uint64_t attempts = 0;
  const auto place = [&](Position position, std::uint64_t worker = 1) {
    return Proposal::Placement{.attempt = AttemptId{++attempts},
                               .task = {JobId{1}, position},
                               .parts = {{.worker = WorkerId{worker}}}};
  };
  send(Begin{});
  send(Hello{1, {.id = WorkerId{1}, .name = "w", .capacity = {2_cpus}}, {}});
  send(Verdicts{.admitted = {WorkerId{1}}});
  const Program program{.options = share(JobSketch{1_cpus}.array(9).options),
                        .environment = share(Words{})};
  send(Offer{.serial = 1, .jobs = {{.id = JobId{1}, .program = program, .tasks = {0, 4}}}});

  EXPECT_THAT(refusals({place(0)}), IsEmpty());
  EXPECT_THAT(refusals({place(0)}), ElementsAre(Refusal::not_ready));
  EXPECT_THAT(refusals({place(8)}), ElementsAre(Refusal::not_ready));
  EXPECT_THAT(refusals({place(1, 2), place(2)}),
              ElementsAre(Refusal::worker_closed, Refusal::after_refusal));
  EXPECT_THAT(refusals({place(1), place(2)}), ElementsAre(Refusal::no_room));
}

TEST(Backpressure, AStalledJournalHoldsBackNewStartsOnceManyResultsAwaitIt) {
  constexpr auto bound = resource::Allocator::usual_most_unrecorded;
  Scenario cluster{"easy"};
  cluster.worker(1_cpus).submit("sweep", JobSketch{1_cpus}.array(2 * bound)).stall_journal(true);
  while (!cluster.running().empty()) cluster.finish(cluster.running().front());
  EXPECT_GT(cluster.started().size(), bound);
  // The successors that were queued by then still start.
  constexpr std::size_t most_successors = 1024;
  EXPECT_LE(cluster.started().size(), bound + most_successors + 1);
  EXPECT_THAT(cluster.stall_journal(false).advance(1s).running(), Not(IsEmpty()));
}

}  // namespace
}  // namespace rota::test
