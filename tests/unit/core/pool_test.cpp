// These tests drive the decisions of `rota provision`, without a batch system.
#include "core/provision/pool.hpp"

#include "actors/worker/slurm_end.hpp"
#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

using namespace std::chrono_literals;
using Phase = provision::Pilot::Phase;

/// The pool has up to 5 workers. Each has 4 CPUs for an hour, and goes after an idle minute.
class ProvisionPool : public testing::Test {
 protected:
  provision::Pool::Moves review() { return pool.review(pilots, workers, demand, now); }
  void want(std::int64_t tasks, std::int64_t cpus = 1, Duration limit = endless,
            std::uint32_t nodes = 1) {
    demand.groups.emplace_back(Request{.each = {cpus * whole}, .nodes = nodes, .limit = limit},
                               tasks);
  }
  void add_worker(const std::string& id, std::uint64_t tasks, Duration idle = {},
                  Duration left = 1h) {
    pilots.push_back({id, Phase::running});
    const WorkerInfo info{.name = "p-" + id,
                          .capacity = {.cpus_milli = 4 * whole, .mem_bytes = 1000},
                          .ends = now + left};
    workers.rows.push_back({.info = info, .state = "up", .tasks = tasks, .idle = idle});
  }

  provision::Pool pool{{.name = "p",
                        .most = 5,
                        .size = {.cpus_milli = 4 * whole, .mem_bytes = unlimited},
                        .lifetime = 1h,
                        .idle = 1min,
                        .first_backoff = 10s}};
  TimePoint now{1000h};
  std::vector<provision::Pilot> pilots;
  WorkerList workers;
  Demand demand;
};

TEST_F(ProvisionPool, AsksForWhatWaitingTasksNeedBeyondWhatIsOnItsWay) {
  EXPECT_EQ(review().requests, 0);
  want(2, 3);
  want(5);
  EXPECT_EQ(review().requests, 4) << "each task of 3 CPUs needs a worker, and the rest need 1.25";
  pilots = {{"1", Phase::queued}, {"2", Phase::running}};
  EXPECT_EQ(review().requests, 2);
  add_worker("3", 4);
  pilots.push_back({"4", Phase::ending});
  want(1'000'000);
  EXPECT_EQ(review().requests, 1) << "the maximum counts every pilot";
}

TEST_F(ProvisionPool, AsksForNothingThatItsWorkersCouldNotRun) {
  want(1, 5);
  want(1, 1, 2h);
  want(1, 1, endless, 6);
  EXPECT_THAT(review().notices, ElementsAre(HasSubstr("5 CPUs")));
  EXPECT_EQ(review().requests, 0);
  demand.groups.emplace_back(Request{.each = {.cpus_milli = whole, .mem_bytes = 2000}}, 1);
  EXPECT_EQ(review().requests, 1);
  add_worker("1", 4);
  EXPECT_EQ(review().requests, 0) << "it has learned how much memory they get";
}

TEST_F(ProvisionPool, LearnsHowLongItsWorkersReallyLast) {
  want(1, 1, 50min);
  EXPECT_EQ(review().requests, 1);
  pool.on_requested("1");
  add_worker("1", 0, {}, 10min);
  const auto moves = review();
  EXPECT_EQ(moves.requests, 0);
  EXPECT_THAT(moves.notices, ElementsAre(HasSubstr("time limit 50m")));
}

TEST_F(ProvisionPool, LetsGoOfWhatIsIdleUnlessAWideJobNeedsIt) {
  add_worker("1", 1);
  add_worker("2", 0, 59s);
  add_worker("3", 0, 60s);
  EXPECT_THAT(review().releases, ElementsAre("3"));
  want(1, 4, 30min, 3);
  EXPECT_THAT(review().releases, IsEmpty());
  EXPECT_EQ(review().requests, 1);
  now += 40min;
  EXPECT_THAT(review().releases, ElementsAre("3")) << "too little of its time is left";
}

TEST_F(ProvisionPool, CancelsTheNewestQueuedPilotsOnceTheyHaveLongBeenNeedless) {
  pilots = {{"1", Phase::queued}, {"2", Phase::queued}, {"3", Phase::queued}};
  want(1);
  EXPECT_THAT(review().cancels, IsEmpty());
  now += 1min;
  EXPECT_THAT(review().cancels, ElementsAre("3", "2"));
  pilots.resize(1);
  EXPECT_THAT(review().notices, IsEmpty()) << "a pilot that the pool has cancelled is no failure";
}

TEST_F(ProvisionPool, BacksOffUntilAWorkerJoins) {
  want(100);
  for (const Duration pause : {10s, 20s, 40s, 80s, 160s, 320s, 600s, 600s}) {
    EXPECT_EQ(pool.on_failure(now), pause);
    now += pause - 1s;
    EXPECT_EQ(review().requests, 0);
    now += 1s;
    EXPECT_EQ(review().requests, 1);
  }
  add_worker("1", 4);
  EXPECT_EQ(review().requests, 4);
}

TEST_F(ProvisionPool, ReplacesAPilotThatVanishesOrBringsNoWorker) {
  want(1);
  pool.on_requested("1");
  EXPECT_THAT(review().notices, ElementsAre(HasSubstr("ended before its worker joined")));
  now += 10s;
  EXPECT_EQ(review().requests, 1);
  pilots = {{"2", Phase::running}};
  EXPECT_THAT(review().cancels, IsEmpty());
  now += 5min;
  EXPECT_THAT(review().cancels, ElementsAre("2"));
}

TEST(SlurmEnd, IsReadAsSqueuePrintsIt) {
  EXPECT_EQ(actors::parse_time_left("0:59\n"), 59s);
  EXPECT_EQ(actors::parse_time_left("59:07\n"), 59min + 7s);
  EXPECT_EQ(actors::parse_time_left("3:00:01\n"), 3h + 1s);
  EXPECT_EQ(actors::parse_time_left("2-01:00:00\n"), 49h);
  EXPECT_EQ(actors::usable_part(actors::parse_time_left("UNLIMITED\n")), endless);
  EXPECT_THROW(actors::parse_time_left(""), Error);
  EXPECT_EQ(actors::usable_part(1min), 50s);
  EXPECT_EQ(actors::usable_part(1h), 1h - 30s);
}

}  // namespace
}  // namespace rota::test
