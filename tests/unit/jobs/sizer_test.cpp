#include "core/jobs/sizer.hpp"

#include "tests/unit/jobs/job_parts.hpp"

namespace rota::test {
namespace {

class SizerTest : public JobParts {
 protected:
  SizerTest() { add_worker({4_cpus, 6_gb}); }

  jobs::Job& job = add_job(JobSketch{1_cpus}.array(3).sized(SizeMode::learn, "c"));
};

TEST_F(SizerTest, OfferedTasksAreTakenBackWhenTheirCategoryLearns) {
  offer_all(job);
  table.set_offered_request(job.id, sizer.request_of(job));
  sizer.on_capacity_changed();
  sizer.review(out);
  EXPECT_EQ(job.offered.size(), 3U);
  sizer.learn_from(job, 0, {.peak_mem_bytes = 4_gb}, now);
  sizer.review(out);
  EXPECT_TRUE(job.offered.empty());
  EXPECT_EQ(sizer.request_of(job).each.mem_bytes, 5_gb);
}

TEST_F(SizerTest, AGuessDoublesUntilNoWorkerHasMore) {
  const Result killed{.outcome = Outcome::out_of_memory};
  EXPECT_TRUE(sizer.raise_guess(job, 0, {.each = {1_cpus, 2_gb}}, killed));
  EXPECT_EQ(sizer.request_of(job).each.mem_bytes, 4_gb);
  EXPECT_TRUE(sizer.raise_guess(job, 0, {.each = {1_cpus, 4_gb}}, killed));
  EXPECT_EQ(sizer.request_of(job).each.mem_bytes, 6_gb);
  EXPECT_FALSE(sizer.raise_guess(job, 0, {.each = {1_cpus, 6_gb}}, killed));
}

TEST_F(SizerTest, AGuessSuitsTheWorkersOfARetriedTask) {
  add_worker({8_cpus, 2_gb});
  sizer.learn_from(job, 0, {.peak_mem_bytes = 4_gb}, now);
  auto options = job.options();
  Amendments amendments;
  amendments.add(job.all_tasks(), {.cpus_milli = 8_cpus});
  options.amendments = share(std::move(amendments));
  job.program.options = share(std::move(options));
  EXPECT_EQ(sizer.request_of(job).each.mem_bytes, 2_gb);
  EXPECT_FALSE(
      sizer.raise_guess(job, 1, {.each = {8_cpus, 2_gb}}, {.outcome = Outcome::out_of_memory}));
}

TEST(Categories, AnInterpretersCategoryNamesItsScript) {
  EXPECT_EQ(usual_category("python3.11", join_words({"python3.11", "-u", "fit.py", "7"})),
            "python3.11 fit.py");
  EXPECT_EQ(usual_category("fit", join_words({"python3", "fit.py"})), "fit");
}

TEST(Categories, ForgetAnOutlierAfterTwoWindowsAndTheLeastUsedOfTooMany) {
  jobs::Categories known;
  known.observe("c", {8_gb}, {});
  for (std::uint32_t nth = 1; nth < 2 * jobs::Categories::window; ++nth)
    known.observe("c", {4_gb}, {});
  EXPECT_EQ(known.need_of("c").mem_bytes, 10_gb);
  EXPECT_EQ(known.observe("c", {4_gb}, {}).size(), 1U);
  EXPECT_EQ(known.need_of("c").mem_bytes, 5_gb);
  for (std::size_t nth = 0; nth < jobs::Categories::most_categories; ++nth)
    known.observe(std::to_string(nth), {1}, TimePoint{1s});
  EXPECT_EQ(known.need_of("c"), Footprint{});
  EXPECT_EQ(known.need_of("0").mem_bytes, jobs::Categories::smallest.mem_bytes);
}

}  // namespace
}  // namespace rota::test
