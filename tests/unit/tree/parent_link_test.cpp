#include "core/tree/parent_link.hpp"

#include "tests/unit/jobs/job_parts.hpp"

namespace rota::test {
namespace {

/// The instance is a child that has 2 CPUs.
class ParentLinkTest : public JobParts {
 protected:
  jobs::Job& add_portion(std::int64_t cpus_milli) {
    auto sketch = JobSketch{cpus_milli}.array(2);
    sketch.options.origin = share(Origin{.portion = AttemptId{50}});
    return add_job(sketch);
  }

  tree::ParentLink parent{
      {.path = "/c", .size = ChildSize{{.each = {2_cpus}}}}, table, workers, withdrawals, phase};
};

TEST_F(ParentLinkTest, OnlyALaterSizeCounts) {
  const Request large{.each = {4_cpus}};
  EXPECT_FALSE(parent.has_room_for(large));
  parent.on_set_slices(client, {.serial = 5, .size = {large}}, out);
  parent.on_set_slices(client, {.serial = 4}, out);
  EXPECT_TRUE(parent.has_room_for(large));
}

TEST_F(ParentLinkTest, ARecoveredPortionWaitsForTheParentAndGoesBackUnlessThatCountsOnIt) {
  const auto& portion = add_portion(1_cpus);
  parent.on_job_recovered(portion);
  parent.give_back_unwanted(now, out);
  EXPECT_EQ(parent.withheld(portion), portion.idle);
  parent.on_set_slices(client, {.serial = 1, .portions = {AttemptId{49}}}, out);
  parent.give_back_unwanted(now, out);
  EXPECT_TRUE(portion.is_finished());
}

TEST_F(ParentLinkTest, TasksThatAreHeldOrTooLargeGoBackToTheParent) {
  auto& fitting = add_portion(1_cpus);
  const auto& large = add_portion(4_cpus);
  fitting.flags.held = TaskSet::of(1);
  parent.give_back_unwanted(now, out);
  EXPECT_EQ(fitting.idle, TaskSet::of(0));
  EXPECT_TRUE(large.is_finished());
}

TEST_F(ParentLinkTest, TheNewsOfAPortionNamesThisInstance) {
  run(add_portion(1_cpus), 1, {.exit_code = 1});
  parent.record_news();
  const auto& news = std::get<PortionNews>(table.records().back());
  EXPECT_EQ(news.portion, AttemptId{50});
  EXPECT_EQ(news.attempts.at(0).second.instance, "/c");
  EXPECT_EQ(news.ends.at(0).state, State::failed);
}

}  // namespace
}  // namespace rota::test
