#include "core/resource/favour.hpp"

#include <gmock/gmock.h>

namespace rota::resource {
namespace {

using namespace std::chrono_literals;

const std::vector<Favour::Task> passed_tasks{{InstanceId{2}}, {InstanceId{3}}};
constexpr TimePoint favour_begins{1h};

TEST(Favour, TheChildrenTakeTurns) {
  Favour favour;
  for (const std::size_t nth : {0U, 1U, 0U}) {
    EXPECT_TRUE(favour.choose(passed_tasks, favour_begins));
    EXPECT_FALSE(favour.choose(passed_tasks, favour_begins));
    EXPECT_EQ(favour.task(), passed_tasks[nth]);
    favour.end(favour_begins);
  }
}

TEST(Favour, ThePauseFollowsTheWasteUpToABound) {
  for (const auto& [idle_part, next] : {std::pair{0.06, 400s}, {0.9, 1100s}}) {
    Favour favour;
    favour.choose(passed_tasks, favour_begins);
    favour.set_idle_part(idle_part, favour_begins);
    favour.end(favour_begins + 100s);
    EXPECT_FALSE(favour.choose(passed_tasks, favour_begins + next - 1s));
    EXPECT_TRUE(favour.choose(passed_tasks, favour_begins + next + 1s));
  }
}

}  // namespace
}  // namespace rota::resource
