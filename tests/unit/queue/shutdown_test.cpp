#include "core/queue/shutdown.hpp"

#include "tests/unit/queue/queue_parts.hpp"

namespace rota::test {
namespace {

class ShutdownTest : public QueueParts {
 protected:
  queue::Shutdown shutdown{table, commits, withdrawals, phase, root};
};

TEST_F(ShutdownTest, TheProcessQuitsOnlyAfterTheHaltAndTheLastCommit) {
  shutdown.on_stop(client, {.mode = StopMode::keep_running}, out);
  EXPECT_FALSE(shutdown.advance(out));
  shutdown.on_halted(/*keeps_state=*/false, now, out);
  EXPECT_TRUE(shutdown.advance(out));
  EXPECT_THAT(sent<Quit>(), IsEmpty());
  commit();
  EXPECT_TRUE(sent<Quit>().at(0).keep_workers);
}

TEST_F(ShutdownTest, AStopWaitsOnlyBrieflyForThePluginsState) {
  shutdown.on_stop(client, {.mode = StopMode::keep_running}, out);
  shutdown.on_halted(/*keeps_state=*/true, now, out);
  const auto deadline = shutdown.give_up_on_state(now);
  EXPECT_FALSE(shutdown.advance(out));
  shutdown.give_up_on_state(deadline);
  EXPECT_TRUE(shutdown.advance(out));
}

TEST_F(ShutdownTest, AStopWhenEmptyWaitsForTheLastTask) {
  auto& job = add_job(1_cpus);
  shutdown.on_stop(client, {.when_empty = true}, out);
  shutdown.advance(out);
  EXPECT_THAT(sent<Halt>(), IsEmpty());
  run(job, 0, {});
  commit();
  shutdown.advance(out);
  EXPECT_EQ(sent<Halt>().at(0).mode, StopMode::drain);
}

TEST_F(ShutdownTest, ADrainedChildStays) {
  shutdown.on_stop(client, {.mode = StopMode::drain, .stays = true}, out);
  shutdown.on_halted(/*keeps_state=*/false, now, out);
  shutdown.advance(out);
  commit();
  EXPECT_EQ(sent<Done>().size(), 1U);
  EXPECT_THAT(sent<Quit>(), IsEmpty());
}

}  // namespace
}  // namespace rota::test
