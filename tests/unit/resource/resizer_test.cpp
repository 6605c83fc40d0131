#include "core/resource/resizer.hpp"

#include "tests/unit/resource/fixture.hpp"

namespace rota::resource {
namespace {

class ResourceResizer : public ResourceParts {
 protected:
  /// The child holds 2 of the 4 CPUs of `w1`, and `w2` is idle.
  ResourceResizer() {
    add_worker(w1, cpus(4));
    add_worker(w2, cpus(3));
    start(attempt_on(1, {w1}, cpus(2)));
    drop_news();
  }
  /// Returns the problem, if there is one.
  std::string resize(std::int64_t each, std::uint32_t nodes) {
    resizer.resize(
        {.number = 9, .attempt = id, .each = cpus(each), .nodes = nodes, .program = program_with()},
        now);
    const auto answer = take_progress().resized.at(0);
    EXPECT_EQ(answer.number, 9U);
    return answer.problem;
  }

  AttemptId id{1};
};

TEST_F(ResourceResizer, GrowthTakesWhatIsFreeAndLaunchesOnlyTheNewParts) {
  EXPECT_EQ(resize(3, 2), "");
  EXPECT_EQ(free_cpus(w1), 1);
  EXPECT_EQ(free_cpus(w2), 0);
  EXPECT_THAT(orders(w1).launches, IsEmpty());
  EXPECT_EQ(orders(w1).resized_attempts.size(), 1U);
  EXPECT_EQ(orders(w2).launches.size(), 1U);
  EXPECT_EQ(take_events<Allocated>(news).size(), 1U);
}

TEST_F(ResourceResizer, ARefusalChangesNothing) {
  EXPECT_THAT(resize(5, 1), HasSubstr("worker w1 has 4 CPUs for it"));
  EXPECT_THAT(resize(4, 2), HasSubstr("it needs 1 more worker"));
  workers.set_drained(w1, true);
  EXPECT_THAT(resize(3, 1), HasSubstr("is drained"));
  EXPECT_EQ(free_cpus(w1), 2);
  EXPECT_THAT(orders(w1).resized_attempts, IsEmpty());
}

TEST_F(ResourceResizer, APartThatIsGivenUpIsHeldUntilItHasStopped) {
  resize(2, 2);
  EXPECT_EQ(resize(1, 1), "");
  EXPECT_THAT(orders(w2).stops, ElementsAre(id));
  EXPECT_EQ(free_cpus(w2), 2);
  resizer.drop_part(allocations.at(id), 1, now);
  EXPECT_EQ(free_cpus(w2), 3);
}

TEST_F(ResourceResizer, AnAttemptThatHasVacatedCannotBeResized) {
  attempts.on_vacated(w1, id, now);
  EXPECT_EQ(resize(3, 1), "it is starting or ending");
  EXPECT_EQ(free_cpus(w1), 4);
}

}  // namespace
}  // namespace rota::resource
