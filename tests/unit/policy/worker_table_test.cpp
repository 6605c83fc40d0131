#include "tests/unit/policy/fixture.hpp"

#include "tests/support/dice.hpp"

namespace rota::policy::test {
namespace {

using PolicyWorkerTable = ViewFixture;

TEST_F(PolicyWorkerTable, EqualWorkersShareAKindAndOnlyOpenOnesAreCandidates) {
  add_workers({4_cpus, 2_cpus, 4_cpus});
  EXPECT_EQ(workers.at(w1).kind, workers.at(w3).kind);
  EXPECT_NE(workers.at(w1).kind, workers.at(w2).kind);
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
  EXPECT_THAT(*workers.shortlist(request.rules->require), ElementsAre(w3, w1));
  EXPECT_THAT(workers.favourites(*request.rules), ElementsAre(w2, w1));
}

TEST_F(PolicyWorkerTable, OnlyTheWorkersThatHaveOpenedSinceASearchAreTriedAgain) {
  add_workers({1_cpus, 1_cpus, 1_cpus});
  const auto& changes = workers.changes();
  const auto then = changes.openings();
  run(1, request_for(1_cpus), w2);
  finish(1);
  std::vector<WorkerId> tried;
  const auto note = [&](const WorkerView& worker) { tried.push_back(worker.id); };
  changes.for_each_opened_since(then, note);
  EXPECT_THAT(tried, ElementsAre(w2));

  view.on_event(WorkerGone{w2});
  changes.for_each_opened_since(then, note);
  EXPECT_THAT(tried, ElementsAre(w2)) << "nothing is kept of a worker that has left";
}

TEST(PolicyWorkerIndex, FindsWhatAWalkOfTheWorkersFinds) {
  Dice dice{1};
  WorkerIndex index;
  std::vector<std::optional<Resources>> plain;
  const auto amounts = [&] {
    return Resources{dice.from(0, 9), dice.from(0, 9), dice.from(0, 2), dice.from(0, 9)};
  };
  for (int step = 0; step < 5000; ++step) {
    if (plain.empty() || dice.one_in(10)) {
      index.push_back();
      plain.emplace_back();
    }
    const auto place = dice.from(0, std::ssize(plain) - 1);
    auto& changed = plain[static_cast<std::size_t>(place)];
    if (dice.one_in(15)) {
      index.erase(static_cast<std::size_t>(place));
      plain.erase(plain.begin() + place);
    } else {
      changed = dice.one_in(5) ? std::nullopt : std::optional{amounts()};
      index.set(static_cast<std::size_t>(place), changed ? &*changed : nullptr);
    }
    const auto need = amounts();
    const auto from = dice.from(0, std::ssize(plain));
    const auto found = std::find_if(plain.begin() + from, plain.end(),
                                    [&](const auto& has) { return has && has->covers(need); });
    ASSERT_EQ(index.next(static_cast<std::size_t>(from), need), found - plain.begin()) << step;
  }
}

}  // namespace
}  // namespace rota::policy::test
