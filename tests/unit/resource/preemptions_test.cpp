#include "core/resource/preemptions.hpp"

#include "tests/unit/resource/fixture.hpp"

namespace rota::resource {
namespace {

/// Each of two workers has two CPUs. Tasks 1 and 2 fill the first, and task 3 runs on the second.
class ResourcePreemptions : public ResourceParts {
 protected:
  ResourcePreemptions() {
    add_worker(w1, cpus(2));
    add_worker(w2, cpus(2));
    for (const std::uint32_t id : {1U, 2U, 3U}) {
      auto attempt = attempt_on(10 + id, {id < 3 ? w1 : w2});
      attempt.id = AttemptId{id};
      attempt.facts = share(JobFacts{.preemptible = id != 2});
      start(attempt);
    }
  }

  /// Proposes to clear the first worker for a job, and returns whether the victim is stopping.
  bool stops(std::uint32_t victim, std::int32_t priority, std::int64_t job_cpus, Serial seen = 1) {
    offer({.request = {.each = cpus(job_cpus)}, .priority = priority});
    preemptions.on_proposed({the_job, {w1}, {cpus(0)}, {AttemptId{victim}}}, seen, now);
    const bool is_stopping = allocations.at(AttemptId{victim}).stopping;
    EXPECT_EQ(take_events<Spared>(news).empty(), is_stopping);
    return is_stopping;
  }

  Preemptions preemptions{ready, workers, allocations, attempts, news};
};

TEST_F(ResourcePreemptions, EachConditionIsCheckedAgain) {
  EXPECT_FALSE(stops(2, 1, 1)) << "the victim is not preemptible";
  EXPECT_FALSE(stops(1, 0, 1)) << "the job has no higher priority";
  EXPECT_FALSE(stops(1, 1, 2)) << "the job would still have no room";
  EXPECT_FALSE(stops(3, 1, 1)) << "the victim is on another worker";
  EXPECT_FALSE(stops(1, 1, 1, /*seen=*/0)) << "the job has changed since the pass";
  EXPECT_TRUE(stops(1, 1, 1));
  EXPECT_TRUE(preemptions.await_room_on(w1));
}

}  // namespace
}  // namespace rota::resource
