#include "core/policy/input_locations.hpp"

#include "tests/unit/policy/fixture.hpp"

namespace rota::policy::test {
namespace {

class PolicyInputLocations : public testing::Test {
 protected:
  void TearDown() override { locations.check_invariants(); }

  /// Returns a job whose one task stages these inputs.
  static WaitingJob job_that_stages(std::initializer_list<const char*> paths) {
    Staging staging;
    for (const auto* path : paths) staging.inputs.push_back({.path = path});
    JobOptions options;
    options.staging = share(std::move(staging));
    return {.entry = {.inputs = share(Program{.options = share(std::move(options))})},
            .ready = TaskSet::of(0)};
  }
  /// Reports the sizes of these inputs in the worker's cache. A size of 0 says that one has gone.
  void tell(WorkerId worker, const std::map<std::string, std::int64_t>& sizes,
            CacheNews news = {}) {
    for (const auto& [path, bytes] : sizes) news.inputs[key_of_input(path)] = bytes;
    locations.on_news(worker, news);
    locations.check_invariants();
  }
  static bool any_worker(WorkerId /*worker*/) { return true; }

  InputLocations locations;
};

TEST_F(PolicyInputLocations, TheBestWorkerHasTheMostBytesOfTheInputsAmongThoseThatPassTheTest) {
  const auto job = job_that_stages({"/a", "/b", "/c"});
  tell(w1, {{"/unrelated", 1000}});
  tell(w2, {{"/a", 10}, {"/b", 10}});
  tell(w3, {{"/c", 30}});
  EXPECT_EQ(locations.best_for(job, w1, any_worker), w3);
  EXPECT_EQ(locations.best_for(job, w1, [](WorkerId worker) { return worker != w3; }), w2);
}

TEST_F(PolicyInputLocations, TheBestWorkerIsFoundAlsoIfEachOfItsInputsIsOnALesserOne) {
  tell(w1, {{"/a", 10}});
  tell(w2, {{"/b", 5}, {"/c", 10}});
  tell(w3, {{"/a", 10}, {"/c", 10}});
  EXPECT_EQ(locations.best_for(job_that_stages({"/a", "/b", "/c"}), w1, any_worker), w3);
}

TEST_F(PolicyInputLocations, AWorkerMustHaveMoreBytesThanTheRival) {
  const auto job = job_that_stages({"/a", "/b"});
  tell(w1, {{"/a", 10}});
  tell(w2, {{"/b", 10}});
  EXPECT_EQ(locations.best_for(job, w1, any_worker), std::nullopt);
  tell(w2, {{"/a", 10}});
  EXPECT_EQ(locations.best_for(job, w1, any_worker), w2);
}

TEST_F(PolicyInputLocations, NewsChangesOnlyTheInputsThatItNamesUnlessItIsOfTheWholeCache) {
  tell(w1, {{"/a", 10}, {"/b", 20}}, {.bytes = 30});
  tell(w1, {{"/a", 0}}, {.bytes = 20});
  EXPECT_FALSE(locations.has_any_for(job_that_stages({"/a"}), w1));
  EXPECT_TRUE(locations.has_any_for(job_that_stages({"/a", "/b"}), w1));
  EXPECT_EQ(locations.cache_bytes(w1), 20);

  tell(w1, {{"/c", 5}}, {.bytes = 5, .is_all = true});
  EXPECT_FALSE(locations.has_any_for(job_that_stages({"/b"}), w1));
  EXPECT_TRUE(locations.has_any_for(job_that_stages({"/c"}), w1));
  EXPECT_EQ(locations.cache_bytes(w1), 5);
}

TEST_F(PolicyInputLocations, AForgottenWorkerHasNothingAndOtherHoldersStay) {
  const auto job = job_that_stages({"/a"});
  tell(w1, {{"/a", 10}}, {.bytes = 10});
  tell(w2, {{"/a", 10}}, {.bytes = 10});
  locations.forget(w1);
  EXPECT_FALSE(locations.has_any_for(job, w1));
  EXPECT_EQ(locations.cache_bytes(w1), 0);
  EXPECT_EQ(locations.best_for(job, w3, any_worker), w2);
}

}  // namespace
}  // namespace rota::policy::test
