#include "tests/unit/policy/fixture.hpp"

namespace rota::policy::test {
namespace {

using PolicyWorkerTable = ViewFixture;

TEST_F(PolicyWorkerTable, EqualWorkersShareAClassAndOnlyOpenOnesAreCandidates) {
  add_workers({4_cpus, 2_cpus, 4_cpus});
  EXPECT_EQ(workers.classes().size(), 2U);
  const auto& shape = *offer(1, request_for(3_cpus)).shape;
  EXPECT_EQ(workers.count_candidates(shape), 2U);

  auto drained = joined(w1, 4_cpus);
  drained.open = false;
  view.on_event(drained);
  EXPECT_EQ(workers.count_candidates(shape), 1U);
  view.on_event(WorkerGone{w3});
  EXPECT_EQ(workers.count_candidates(shape), 0U);
  EXPECT_EQ(workers.find(w3), nullptr);
}

TEST_F(PolicyWorkerTable, AWorkerThatEndsHoldsOnlyWhatWouldEndBeforeIt) {
  auto worker = joined(w1, 1_cpus);
  worker.ends = TimePoint{10min};
  view.on_event(worker);
  const auto& shape = *offer(1, request_for(1_cpus, 4min)).shape;
  EXPECT_TRUE(workers.could_hold(workers.at(w1), shape, TimePoint{6min}));
  EXPECT_FALSE(workers.could_hold(workers.at(w1), shape, TimePoint{6min + 1s}));
}

TEST_F(PolicyWorkerTable, ShortlistsAndFavouritesAreInTheOrderOfJoining) {
  view.on_event(joined(w3, 1_cpus, {{"rack", "a"}}));
  view.on_event(joined(w2, 1_cpus, {{"rack", "b"}}));
  view.on_event(joined(w1, 1_cpus, {{"rack", "a"}}));
  const auto request = request_for(1_cpus, 1h, "--require rack=a --prefer name!=w3");
  EXPECT_THAT(workers.shortlist(*request.rules).value(), ElementsAre(w3, w1));
  EXPECT_THAT(workers.favourites(*request.rules), ElementsAre(w2, w1));
}

TEST_F(PolicyWorkerTable, OnlyTheWorkersThatHaveOpenedSinceASearchAreTriedAgain) {
  add_workers({1_cpus, 1_cpus, 1_cpus});
  const auto& changes = workers.changes();
  const auto then = changes.openings();
  run(1, request_for(1_cpus), w2);
  finish(1);
  std::vector<WorkerId> tried;
  const auto note = [&](const WorkerView* worker) {
    tried.push_back(worker->id);
    return false;
  };
  EXPECT_TRUE(changes.none_opened_since(then, workers.size(), note));
  EXPECT_THAT(tried, ElementsAre(w2));

  view.on_event(WorkerGone{w1});
  EXPECT_FALSE(changes.none_opened_since(then, workers.size(), note)) << "nothing is known now";
}

}  // namespace
}  // namespace rota::policy::test
