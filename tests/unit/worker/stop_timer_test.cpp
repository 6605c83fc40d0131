#include "actors/files/stopping.hpp"
#include "os/system.hpp"
#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

using namespace std::chrono_literals;

void await_stop(const std::stop_source& source) {
  EXPECT_THROW(actors::sleep_unless_stopped(2min, source.get_token()), actors::TransferStopped);
}

TEST(StopTimer, StopsEachSourceWhenItsOwnTimeHasCome) {
  actors::StopTimer timer;
  ASSERT_TRUE(timer.start());
  const std::stop_source late;
  const std::stop_source soon;
  const auto began = os::awake_time();
  timer.stop_after(late, 1h);
  timer.stop_after(soon, 20ms);
  await_stop(soon);
  EXPECT_GE(os::awake_time() - began, 20ms);
  EXPECT_FALSE(late.stop_requested());
}

TEST(StopTimer, SparesATransferForAsLongAsItMakesProgress) {
  actors::StopTimer timer;
  ASSERT_TRUE(timer.start());
  const std::stop_source busy;
  const std::stop_source idle;
  // A time in the future stands for progress at every moment until then.
  const auto progress = std::make_shared<actors::LastProgress>(os::awake_time() + 1h);
  timer.stop_after(busy, 10ms, progress);
  timer.stop_after(idle, 50ms, std::make_shared<actors::LastProgress>());
  await_stop(idle);
  EXPECT_FALSE(busy.stop_requested());
  *progress = os::awake_time();
  await_stop(busy);
}

}  // namespace
}  // namespace rota::test
