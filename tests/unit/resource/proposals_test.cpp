#include "core/resource/proposals.hpp"

#include "core/resource/tenancy.hpp"
#include "tests/unit/resource/fixture.hpp"

namespace rota::resource {
namespace {

class ResourceProposals : public ResourceParts {
 protected:
  ResourceProposals() { add_worker(w1, cpus(2)); }

  Proposal::Placement placement(Position position, const std::vector<WorkerId>& on = {w1}) {
    return {.attempt = AttemptId{++placements},
            .task = {.job = the_job, .position = position},
            .parts = attempt_on(0, on).parts};
  }
  /// Proposes the placements of a pass that has seen the first offer, and returns the refusals.
  std::vector<Refusal> propose(std::vector<Proposal::Placement> all, TimePoint since = never) {
    Proposal proposal{.seen = 1, .placements = std::move(all), .since = since};
    proposals.place(proposal, now);
    std::vector<Refusal> reasons;
    for (const auto& refused : take_events<Refused>(news)) reasons.push_back(refused.why);
    return reasons;
  }

  Successors successors{ready, sessions, allocations, attempts, health, news};
  Slices slices{sessions, workers, allocations, resizer};
  Preemptions preemptions{ready, workers, allocations, attempts, news};
  Tenancy tenancy{ready,    sessions,    workers, allocations,
                  attempts, preemptions, slices,  resizer.missing_parts(),
                  news};
  Proposals proposals{ready,       workers,          allocations, attempts, successors,
                      preemptions, tenancy.lender(), health,      news};
  std::uint64_t placements = 0;
};

TEST_F(ResourceProposals, OneRefusalTakesTheRestOfThePassWithIt) {
  offer();
  EXPECT_THAT(propose({placement(0), placement(0), placement(1)}),
              ElementsAre(Refusal::not_ready, Refusal::after_refusal));
  EXPECT_THAT(propose({placement(1, {w2})}), ElementsAre(Refusal::worker_closed));
  EXPECT_THAT(propose({placement(1), placement(2)}), ElementsAre(Refusal::no_room));
  EXPECT_EQ(orders(w1).launches.size(), 2U);
}

TEST_F(ResourceProposals, APlacementThatWasPlannedBeforeItsJobChangedIsStale) {
  offer({}, /*serial=*/2);
  EXPECT_THAT(propose({placement(0)}), ElementsAre(Refusal::stale));
}

TEST_F(ResourceProposals, ATaskOfTwoNodesNeedsTwoDifferentWorkers) {
  add_worker(w2, cpus(2));
  offer({.request = {.nodes = 2}});
  EXPECT_THAT(propose({placement(0, {w1})}), ElementsAre(Refusal::no_room));
  EXPECT_THAT(propose({placement(0, {w1, w1})}), ElementsAre(Refusal::no_room));
  EXPECT_THAT(propose({placement(0, {w1, w2})}), IsEmpty());
}

TEST_F(ResourceProposals, ASuccessorNeedsNoRoomButMustBeAbleToRunTwice) {
  const auto successor = [&](Position position) {
    auto queued = placement(position);
    queued.successor = true;
    return queued;
  };
  offer();
  EXPECT_THAT(propose({placement(0), placement(1), successor(2)}), IsEmpty());
  EXPECT_EQ(orders(w1).successors.size(), 1U);
  offer({.requeue = false});
  EXPECT_THAT(propose({successor(3)}), ElementsAre(Refusal::no_room));
}

TEST_F(ResourceProposals, WaitsThatOverlapCountOnceInTheElapsedTime) {
  offer();
  propose({placement(0)}, /*since=*/now - 3s);
  now += 1s;
  propose({placement(1)}, /*since=*/now - 2s);
  const auto delays = proposals.take_delays();
  EXPECT_EQ(delays.of_tasks, 5s);
  EXPECT_EQ(delays.elapsed, 4s);
}

}  // namespace
}  // namespace rota::resource
