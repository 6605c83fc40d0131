// Tests the placement options and `mem-overcommit`, under every plugin.
#include "core/resource/allocator.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/scenario.hpp"

namespace rota::test {
namespace {

JobSketch placed(const std::string& words, Duration limit = 1h, std::int64_t cpus = 1_cpus) {
  return JobSketch{cpus, limit}.place(words);
}

/// Starts three workers: w1 and w2 in rack a, and w3 in rack b.
class Place : public testing::TestWithParam<const char*> {
 protected:
  Place() {
    for (const char* rack : {"a", "a", "b"}) cluster.worker({4_cpus, 8_gb}, Labels{{"rack", rack}});
  }
  Scenario cluster{GetParam()};
};
INSTANTIATE_TEST_SUITE_P(Presets, Place,
                         testing::Values("fcfs", "easy", "conservative", "gpu", "multilevel",
                                         "flow"));

TEST_P(Place, RequireTakesOnlyWorkersWithTheLabelAndBlocksNobodyMeanwhile) {
  cluster.submit("nowhere", placed("--require rack=c|d")).submit("b", placed("--require rack=b"));
  cluster.submit("not", placed("--require name!=w1 --require rack=a"));
  EXPECT_EQ(cluster.workers_of("b") + cluster.workers_of("not"), "w3w2");
  EXPECT_EQ(cluster.why("nowhere").reason, Reason::no_worker_fits);
  EXPECT_EQ(cluster.why("nowhere").objection.constraint, "--require rack=c|d");
  EXPECT_EQ(cluster.worker({1_cpus}, Labels{{"rack", "d"}}).workers_of("nowhere"), "w4");

  const auto why = cluster.submit("large", placed("--require rack=b", 1h, 4_cpus)).why("large");
  EXPECT_EQ(std::tuple(why.reason, why.worker, why.objection.constraint, why.objection.worker),
            std::tuple(Reason::resources, "w3", "--require rack=b", "w1"));
}

TEST_P(Place, PreferFillsTheBestLikedWorkersFirstAndNeverWaitsForThem) {
  cluster.submit("a", placed("--prefer rack=a --prefer name=w2", 1h, 3_cpus).array(3));
  EXPECT_THAT((std::vector{cluster.workers_of("a_1"), cluster.workers_of("a_2"),
                           cluster.workers_of("a_3")}),
              UnorderedElementsAre("w1", "w2", "w3"));
  EXPECT_EQ(cluster.submit("b", placed("--prefer rack=b")).workers_of("b"), "w3");
  cluster.finish("a_1").finish("a_2").finish("a_3");
  EXPECT_EQ(cluster.submit("c", placed("--prefer rack=a --prefer name=w2")).workers_of("c"), "w2");
  EXPECT_EQ(cluster.submit("d", placed("--prefer name!=w1").nodes(2)).workers_of("d").find("w1"),
            std::string::npos);
}

TEST_P(Place, ATaintKeepsOffAllThatDoNotTolerateIt) {
  cluster.worker({8_cpus}, {}, {"slow", "old"}).submit("plain", 8_cpus);
  cluster.submit("half", placed("--tolerate old", 1h, 8_cpus));
  EXPECT_THAT(cluster.running(), IsEmpty());
  EXPECT_EQ(cluster.why("half").objection.constraint, "the taint slow");
  EXPECT_EQ(cluster.submit("both", placed("--tolerate slow --tolerate old", 1h, 8_cpus))
                .workers_of("both"),
            "w4");
}

TEST_P(Place, ApartSpreadsAnArrayOverWorkersOrRacks) {
  cluster.submit("w", placed("--tag x=1 --apart x=1").array(4));
  EXPECT_THAT(cluster.running(), ElementsAre("w_1", "w_2", "w_3"));
  const auto why = cluster.why("w");
  EXPECT_EQ(std::tuple(why.reason, why.objection.constraint, why.blocked_by.size()),
            std::tuple(Reason::constraint, "--apart x=1", 3U));
  const auto freed = cluster.workers_of("w_2");
  EXPECT_EQ(cluster.finish("w_2").workers_of("w_4"), freed);

  cluster.control(Verb::cancel, "w").submit("r", placed("--tag x=1 --apart x=1@rack").array(3));
  ASSERT_THAT(cluster.running(), ElementsAre("r_1", "r_2"));
  EXPECT_NE(cluster.workers_of("r_1") == "w3", cluster.workers_of("r_2") == "w3");
}

TEST_P(Place, ApartAlsoKeepsLaterJobsAway) {
  cluster.submit("shy", placed("--require name=w1 --apart app=noisy@rack"));
  EXPECT_EQ(cluster.submit("noisy", placed("--tag app=noisy")).workers_of("noisy"), "w3");
  cluster.submit("near", placed("--tag app=noisy --require name=w2"));
  const auto why = cluster.why("near");
  EXPECT_EQ(
      std::tuple(why.objection.constraint, why.objection.is_shunned, why.blocked_by.at(0).text()),
      std::tuple("--apart app=noisy@rack", true, "1"));
  EXPECT_EQ(cluster.finish("shy").workers_of("near"), "w2");
}

TEST_P(Place, WithWaitsForTheTaggedTaskAndThenKeepsItsPlaceInTheOrder) {
  cluster.submit("client", placed("--with app=db", 1h, 2_cpus))
      .submit("racked", placed("--with app=db@rack", 1h, 4_cpus));
  EXPECT_EQ(cluster.why("client").reason, Reason::constraint);
  EXPECT_EQ(cluster.why("client").objection.constraint, "--with app=db");
  cluster.drain("w2").submit("db", placed("--tag app=db --require name=w2", 1h, 2_cpus));
  if (const std::string preset = GetParam();
      preset == "fcfs" || preset == "easy" || preset == "conservative")
    cluster.submit("later", placed("--require name=w2", 1h, 2_cpus));  // The others keep no order.
  cluster.drain("w2", false);
  EXPECT_EQ(cluster.workers_of("client") + cluster.workers_of("racked"), "w2w1");
  EXPECT_EQ(cluster.finish("db").workers_of("client"), "w2") << "it holds only at the start";
  cluster.submit("too-late", placed("--with app=db@rack")).submit("free", 1_cpus);
  EXPECT_THAT(cluster.running(), AllOf(Contains("free"), Not(Contains("too-late"))));
}

TEST_P(Place, AGroupThatKeepsTogetherStartsAnywhere) {
  cluster.submit("g", placed("--tag g=1 --with g=1").array(6));
  ASSERT_EQ(cluster.running().size(), 4U);
  for (const auto& task : cluster.running())
    EXPECT_EQ(cluster.workers_of(task), cluster.workers_of("g_1"));
  for (const auto& task : cluster.running()) cluster.finish(task);
  EXPECT_THAT(cluster.running(), ElementsAre("g_5", "g_6"));
}

TEST_P(Place, ALostWorkersTasksKeepNobodyOffItsRack) {
  cluster.submit("wide", placed("--tag x=1 --require name=w3|w1").nodes(2)).kill_worker("w1");
  EXPECT_EQ(cluster.submit("shy", placed("--apart x=1@rack --require name=w2")).workers_of("shy"),
            "w2");
}

TEST_P(Place, MemOvercommitScalesEachWorkersMemoryAndCanChangeLive) {
  cluster.drain("w2").drain("w3").submit("huge", JobSketch{1_cpus}.mem(10));
  EXPECT_THAT(cluster.use(GetParam(), {{"mem-overcommit", "1.5"}}).running(), ElementsAre("huge"));
  cluster.submit("fills", JobSketch{1_cpus}.mem(2)).submit("over", JobSketch{1_cpus}.mem(1));
  EXPECT_THAT(cluster.running(), ElementsAre("huge", "fills"));
  cluster.control(Verb::cancel, "over").use(GetParam()).submit("none", 1_cpus);
  cluster.submit("some", JobSketch{1_cpus}.mem(6)).finish("fills");
  EXPECT_THAT(cluster.running(), ElementsAre("huge", "none")) << "what runs goes on";
  EXPECT_THAT(cluster.finish("huge").running(), ElementsAre("none", "some"));
}

/// Has the same workers, and gives the first waiting job a reservation at once. `running` has all
/// of w1 but one CPU, for 10 minutes.
class PlaceAndReservations : public Place {
 protected:
  PlaceAndReservations() {
    const std::string preset = GetParam();
    if (preset != "easy" && preset != "conservative") cluster.use(preset, {{"max-wait", "0"}});
    cluster.submit("running", placed("--require name=w1 --tag app=db", 10min, 3_cpus));
  }

  /// Of two such jobs, only the one that ends before the reservation of `head` may start.
  void expect_backfill_only_if_short(const std::string& words) {
    ASSERT_TRUE(cluster.why("head").reserved);
    EXPECT_EQ(cluster.submit("long", placed(words, 11min)).why("long").blocked_by.at(0).text(),
              "2");
    EXPECT_THAT(cluster.submit("short", placed(words, 10min)).running(),
                ElementsAre("running", "short"));
    EXPECT_THAT(cluster.finish("short").finish("running").running(), Contains("head"));
  }
};
INSTANTIATE_TEST_SUITE_P(Presets, PlaceAndReservations,
                         testing::Values("easy", "conservative", "gpu", "multilevel", "flow"));

TEST_P(PlaceAndReservations, AReservationIsMadeOnAWorkerThatTheJobMayUse) {
  cluster.drain("w2").drain("w3").worker({4_cpus}, {}, {"slow"}).worker(4_cpus);
  cluster.submit("head", placed("--require name!=w5 --prefer name=w4", 1h, 4_cpus));
  expect_backfill_only_if_short("--require name=w1");
}

TEST_P(PlaceAndReservations, ATagDoesNotBackfillIntoTheRackOfOneThatShunsIt) {
  cluster.submit("head", placed("--require name=w1 --apart app=noisy@rack", 1h, 4_cpus));
  expect_backfill_only_if_short("--require name=w2 --tag app=noisy");
}

TEST_P(PlaceAndReservations, AJobDoesNotBackfillIntoTheRackOfOneWhoseTagItShuns) {
  cluster.submit("head", placed("--require name=w1 --tag app=noisy", 1h, 4_cpus));
  expect_backfill_only_if_short("--require name=w2 --apart app=noisy@rack");
}

TEST_P(PlaceAndReservations, AReservationBeginsWhenTheShunnedTaskEnds) {
  cluster.submit("head", placed("--require name=w2 --apart app=db@rack", 1h, 4_cpus));
  EXPECT_EQ(cluster.why("head").start, WallTime{1h + 10min});
  expect_backfill_only_if_short("--require name=w2");
}

TEST_P(PlaceAndReservations, AReservationEndsWithTheTaskThatItsJobMustBeWith) {
  cluster.submit("busy", placed("--require name=w2", 5min, 3_cpus))
      .submit("head", placed("--with app=db@rack", 1h, 4_cpus));
  EXPECT_EQ(cluster.why("head").start, WallTime{1h + 5min});
  EXPECT_EQ(cluster.submit("long", placed("--require name=w2")).workers_of("long"), "");
  EXPECT_THAT(cluster.finish("running").running(), ElementsAre("busy", "long"));
}

TEST(Constraints, TheResourceActorRefusesWhatBreaksAConstraint) {
  const auto is_refused = [](const std::string& first, const std::string& second,
                             const Taints& taints = {}) {
    resource::Allocator allocator;
    Outbox out{{Role::resource}};
    const auto tell = [&](Message message) {
      Envelope envelope{{Role::queue}, {Role::resource}, 0, std::move(message)};
      allocator.on_message(envelope, {}, out);
    };
    tell(Begin{1});
    for (const auto id : {1U, 2U})
      tell(Hello{1,
                 {.id = WorkerId{id},
                  .name = "w" + std::to_string(id),
                  .capacity = {4_cpus},
                  .labels = {{"rack", "a"}},
                  .taints = taints}});
    tell(Verdicts{.admitted = {WorkerId{1}, WorkerId{2}}});
    for (std::uint64_t id = 1; const auto& words : {first, second}) {
      tell(Offer{id,
                 {{JobId{id}, Program{.options = share(placed(words).options)}, TaskSet::of(0)}}});
      tell(Proposal{id, {{AttemptId{id}, {JobId{id}, 0}, {{WorkerId{id}}}}}});
      ++id;
    }
    Activity counts;
    allocator.give_counts(counts);
    EXPECT_EQ(counts.placements[0] + counts.placements[raw(Refusal::constraint) + 1U], 2);
    return counts.placements[0] == 1;
  };
  EXPECT_FALSE(is_refused("--tag x=1", "--apart x=1 --with x=1@rack --require name=w2"));
  EXPECT_TRUE(is_refused("--tag x=1", "--require name=w1"));
  EXPECT_TRUE(is_refused("--tolerate slow", "--tag x=1", {"slow"}));
  EXPECT_TRUE(is_refused("--tag x=1", "--apart x=1@rack"));
  EXPECT_TRUE(is_refused("--apart x=1@rack", "--tag x=1"));
  EXPECT_TRUE(is_refused("--tag x=1", "--with x=1"));
}

}  // namespace
}  // namespace rota::test
