#include "core/resource/shutdown.hpp"

#include "tests/unit/resource/fixture.hpp"

namespace rota::resource {
namespace {

class ResourceShutdown : public ResourceParts {
 protected:
  ResourceShutdown() {
    add_worker(w1, cpus(1));
    start(attempt_on(1, {w1}));
  }
  bool halts() {
    shutdown.advance(out);
    return !take_sent<Halted>(out).empty();
  }

  Shutdown shutdown{sessions, workers, allocations, attempts};
  AttemptId id{1};
};

TEST_F(ResourceShutdown, IsCompleteAtOnceIfTheTasksAreToKeepRunning) {
  EXPECT_FALSE(halts());
  shutdown.begin(StopMode::keep_running, now);
  EXPECT_FALSE(workers.at(w1).is_open);
  EXPECT_TRUE(halts());
  EXPECT_FALSE(halts());
  EXPECT_FALSE(orders(w1).dismissed);
}

TEST_F(ResourceShutdown, OtherwiseWaitsForTheResultsAndThenForTheWorkers) {
  shutdown.begin(StopMode::drain, now);
  EXPECT_THAT(orders(w1).stops, IsEmpty());
  shutdown.begin(StopMode::requeue, now);
  EXPECT_THAT(orders(w1).stops, ElementsAre(id));
  attempts.on_exit(w1, {.attempt = id}, now);
  EXPECT_FALSE(halts());
  EXPECT_FALSE(orders(w1).dismissed);
  attempts.on_verdicts({.recorded = {id}}, now);
  EXPECT_FALSE(halts());
  EXPECT_TRUE(orders(w1).dismissed);
  workers.remove(w1);
  EXPECT_TRUE(halts());
}

}  // namespace
}  // namespace rota::resource
